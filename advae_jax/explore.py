"""A local page for editing sentences by role. It listens on 127.0.0.1 only.

python -m advae_jax.explore --pretrained=snli
"""

from collections.abc import Sequence
from importlib.util import find_spec

from advae_jax import cli
from advae_jax.errors import UserError


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("explore", __doc__)
    cli.add_run_flags(flags)
    flags.add_argument(
        "--port", type=cli.at_least(1, 65_535), help="default: the first free one from 7860"
    )
    args = flags.parse_args(arguments)
    if not all(map(find_spec, ("starlette", "uvicorn"))):
        raise UserError("The page needs a web server. Run `pip install starlette uvicorn`.")
    run = cli.open_run(args)
    from advae_jax.editing.page.server import HOST, listen, page_server  # late: it brings in JAX

    with listen(args.port) as listener:
        server = page_server(run)
        print(f"Open http://{HOST}:{listener.getsockname()[1]} (Ctrl-C stops it)", flush=True)
        server.run([listener])


if __name__ == "__main__":
    cli.run_command(main)
