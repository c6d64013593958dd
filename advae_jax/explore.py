"""A local page for editing sentences by role. It listens on 127.0.0.1 only.

python -m advae_jax.explore --workdir=runs/a
"""

import html
import logging
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from advae_jax import cli, load
from advae_jax.editing.views import attention_shading
from advae_jax.errors import UserError, first_line
from advae_jax.evaluation.roles import variable_names
from advae_jax.runtime import prepare_process
from advae_jax.tables import to_html

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

log = logging.getLogger("advae_jax.explore")

SLIDER_STEPS = 11
_STYLE = """
#result table, #attention table { width: 100%; }
#result mark { background: #ffe28a; color: #000; }
#attention th, #attention td { padding: 2px 8px; text-align: left; }
#attention span { padding: 1px 3px; border-radius: 3px; }
.note, .problem { color: #a05a00; }
"""


def _shown(action: Callable[..., str]) -> Callable[..., str]:
    """Bad input becomes a message on the page."""

    def handler(*inputs: Any) -> str:
        try:
            return action(*inputs)
        except UserError as error:
            return f'<p class="problem" role="alert">{html.escape(str(error))}</p>'

    return handler


def _choices(run: "Run") -> list[tuple[str, str]]:
    """What can be edited, as (label, name): the roles if they can be had, then every variable."""
    try:
        roles = run.roles
    except UserError as error:
        log.warning("%s", error)
        roles = {}
    named = [(f"{role} (z{index})", role) for role, index in roles.items() if index is not None]
    return named + [(name, name) for name in variable_names(run.latent_shape[0], {})]


def build_page(run: "Run") -> Any:
    import gradio as gr

    def attention(a: str, b: str) -> str:
        return "".join(map(attention_shading, run.attention([a, b])))

    def swap(a: str, b: str, chosen: list[str]) -> str:
        return to_html(run.swap([a, b], [b, a], chosen).table())

    def resample(a: str, chosen: list[str], seed: int) -> str:
        return to_html(run.resample([a] * 3, chosen, seed).table())

    def slide(a: str, b: str, chosen: list[str], share: float) -> str:
        edits = run.interpolate(a, b, chosen or None, SLIDER_STEPS)
        return to_html(edits[round(share * (SLIDER_STEPS - 1))].table())

    choices, examples = _choices(run), run.workdir.held_out("valid")
    with gr.Blocks(title="ADVAE", analytics_enabled=False) as page:
        gr.HTML(f"<h1>Edit sentences by role</h1><p>{html.escape(repr(run))}</p>")
        with gr.Row():
            a = gr.Textbox(examples[0], label="Sentence A", max_lines=1)
            b = gr.Textbox(examples[-1], label="Sentence B", max_lines=1)
        chosen = gr.CheckboxGroup(
            choices, value=[choices[0][1]], label="Roles or variables to edit"
        )
        with gr.Row(equal_height=True):
            swap_button = gr.Button("Swap", variant="primary")
            resample_button = gr.Button("Resample A")
            seed = gr.Number(0, label="Seed of the next resampling", precision=0, minimum=0)
        share = gr.Slider(
            0,
            1,
            0,
            step=1 / (SLIDER_STEPS - 1),
            label="From A to B (all variables if none is ticked)",
        )
        result, maps = gr.HTML(elem_id="result"), gr.HTML(elem_id="attention")

        # Without the queue, an edit is one request and one reply.
        direct: dict[str, Any] = {"queue": False, "show_progress": "hidden"}
        latest: dict[str, Any] = direct | {"trigger_mode": "always_last"}
        swap_button.click(_shown(swap), [a, b, chosen], result, **direct)
        resample_button.click(_shown(resample), [a, chosen, seed], result, **direct).then(
            None, seed, seed, js="seed => seed + 1"
        )
        share.change(_shown(slide), [a, b, chosen, share], result, **latest)
        gr.on([page.load, a.change, b.change], _shown(attention), [a, b], maps, **latest)
    resample(examples[0], ["0"], 0)  # compiles now, rather than at the first click
    return page


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("explore", __doc__)
    cli.add_run_flags(flags)
    flags.add_argument("--port", type=cli.at_least(1), help="default: the first free one from 7860")
    args = flags.parse_args(arguments)
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    try:
        import gradio as gr
    except ImportError as error:
        raise UserError("The page needs Gradio. Run `pip install gradio`.") from error
    prepare_process()
    page = build_page(load(args.workdir, args.step))
    try:
        _, address, _ = page.launch(
            server_name="127.0.0.1",
            server_port=args.port,
            share=False,
            ssr_mode=False,
            quiet=True,
            prevent_thread_lock=True,
            theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css=_STYLE,
            footer_links=[],
        )
    except (OSError, OverflowError) as error:
        raise UserError(f"Can't listen ({first_line(error)}). Choose another --port.") from error
    print(f"Open {address} (Ctrl-C stops it)", flush=True)
    page.block_thread()


if __name__ == "__main__":
    cli.run_command(main)
