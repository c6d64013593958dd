"""Puts results into a folder so that nothing there is lost: neither a user's file nor a result."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from advae_jax.errors import UserError
from advae_jax.files import copy_folder, file_digest, replacing, set_aside


def in_the_way(output: Path, patterns: Sequence[str]) -> list[Path]:
    found = (path for pattern in patterns for path in output.glob(pattern))
    return list(dict.fromkeys(found))


@contextmanager
def staged(output: Path, patterns: Sequence[str], is_ours: bool) -> Iterator[Path]:
    """A scratch folder, whose files go to `output` once all are made.

    `patterns` name every file that such a result may have. The first marks it as whole.
    """
    if not is_ours and (taken := in_the_way(output, patterns)):
        raise UserError(
            f"{taken[0]} is in the way, and isn't part of an evaluation. Give another --output."
        )
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        yield (stage := Path(scratch))
        earlier = in_the_way(output, patterns)
        new = (stage / str(path.relative_to(output)) for path in earlier)
        if not all(
            b.exists() and file_digest(a) == file_digest(b)
            for a, b in zip(earlier, new, strict=True)
        ):
            set_aside(output, earlier)
        mark = (stage / patterns[0]).read_bytes()
        (stage / patterns[0]).unlink()
        copy_folder(stage, output)
        with replacing(output / patterns[0]) as file:
            file.write(mark)
