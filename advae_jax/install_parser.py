"""Install spaCy's English parser, en_core_web_sm, which is not on PyPI.

It comes from conda-forge if micromamba, mamba or conda is on PATH, and otherwise through
spaCy's own download.
"""

import importlib.util
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

from advae_jax import cli
from advae_jax.errors import UserError

NAME, VERSION = "en_core_web_sm", "3.8.0"


def _from_conda_forge(program: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder) / "parser"
        command = [program, "create", "--yes", "--quiet", "--prefix", str(prefix), "--no-deps"]
        command += ["--override-channels", "-c", "conda-forge", f"spacy-model-{NAME}={VERSION}"]
        if subprocess.run(command, check=False).returncode:
            return False
        marker = next(prefix.rglob(f"{NAME}-{VERSION}.dist-info"), None)
        if marker is None:
            return False
        packages = Path(sysconfig.get_path("purelib"))
        shutil.copytree(marker, packages / marker.name, dirs_exist_ok=True)
        # Under another name until it is whole, since its presence is taken for success.
        shutil.copytree(marker.parent / NAME, packages / f"{NAME}.partial", dirs_exist_ok=True)
        (packages / f"{NAME}.partial").rename(packages / NAME)
    return True


def _from_spacy() -> bool:
    command = [sys.executable, "-m", "spacy", "download", NAME]
    return subprocess.run(command, check=False).returncode == 0


def main(arguments: Sequence[str] | None = None) -> None:
    cli.ArgumentParser("install_parser", __doc__).parse_args(arguments)
    if importlib.util.find_spec(NAME):
        return
    program = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not ((program and _from_conda_forge(program)) or _from_spacy()):
        raise UserError(
            f"Couldn't download {NAME}. Check the connection, or install micromamba and try again."
        )
    print(f"Installed {NAME}.")


if __name__ == "__main__":
    cli.run_command(main)
