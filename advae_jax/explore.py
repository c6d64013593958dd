"""A local page for editing sentences by role. It listens on 127.0.0.1 only.

python -m advae_jax.explore --pretrained=snli
"""

import logging
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from advae_jax import cli
from advae_jax.editing import page_parts as parts
from advae_jax.editing.results import Edit
from advae_jax.errors import UserError, first_line
from advae_jax.syntax.roles import ROLE_NAMES, ROLES

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

log = logging.getLogger("advae_jax.explore")

SLIDER_STEPS, CANDIDATES = 11, 3
EXAMPLES = "A woman is reading a book in the park.", "Two dogs are chasing a ball on the beach."


def _shown(action: Callable[..., str]) -> Callable[..., str]:
    """Bad input becomes a message on the page."""

    def handler(*inputs: Any) -> str:
        try:
            return action(*inputs)
        except UserError as error:
            return parts.problem(str(error))

    return handler


class Actions:
    """What the page's controls do. They are handed whatever was typed, unchecked."""

    def __init__(self, run: "Run") -> None:
        self.run, self.faithful = run, bool(run.network.cutter)
        try:
            roles = run.network.phrase_of or run.roles
        except UserError as error:
            log.warning("%s", error)
            roles = {}
        self.choices = {role: ROLE_NAMES[role] for role, v in roles.items() if v is not None}
        self.typeable = self.faithful and bool(self.choices)
        if not run.network.phrase_of or run.latent_shape[0] > len(ROLES):
            self.choices |= {f"z{v}": f"variable z{v}" for v in range(run.latent_shape[0])}

    def _names(self, chosen: list[str]) -> str:
        if not chosen:
            raise UserError("Tick at least one part of the sentence.")
        return " and ".join(self.choices.get(name, name) for name in chosen)

    def _results(self, title: str, edits: Sequence[Edit], with_decoder: bool) -> str:
        decoded = self.run.decode(np.stack([edit.z for edit in edits])) if with_decoder else []
        return parts.results(title, edits, decoded)

    def coloured(self, sentence: str) -> str:
        return parts.coloured(self.run.phrases(sentence))

    def phrases(self, sentence: str) -> list[str]:
        try:
            return list(self.run.phrases(sentence).values())
        except UserError:  # `coloured` says why
            return [""] * len(ROLES)

    def attention(self, a: str, b: str) -> str:
        return parts.attention(self.run.attention([a, b]))

    def edit(self, a: str, with_decoder: bool, *typed: str) -> str:
        old = self.run.phrases(a)
        new = {role: text for role, text in zip(ROLES, typed, strict=True) if text != old[role]}
        if not new:
            raise UserError("Type over a phrase first, or empty its box to remove it.")
        return self._results("Your edit", [self.run.edit(a, **new)], with_decoder)

    def swap(self, a: str, b: str, chosen: list[str], with_decoder: bool) -> str:
        title = f"A and B, with their {self._names(chosen)} swapped"
        edits = self.run.swap([a, b], [b, a], chosen, faithful=self.faithful)
        return self._results(title, edits, with_decoder)

    def resample(self, a: str, chosen: list[str], with_decoder: bool, seed: Any, prior: Any) -> str:
        title = f"A, with a new {self._names(chosen)}"
        edits = self.run.resample(
            a,
            chosen,
            seed,
            faithful=bool(self.run.network.model.breaks),
            prior=prior,
            count=CANDIDATES,
            fill=prior == "learned",
        )
        return self._results(title, edits, with_decoder)

    def slide(self, a: str, b: str, chosen: list[str], share: Any) -> str:
        if not isinstance(share, int | float) or not 0 <= share <= 1:
            raise UserError("The way from A to B goes from 0 to 1. Give a number between them.")
        edits, at = self.run.interpolate(a, b, chosen or None, SLIDER_STEPS), SLIDER_STEPS - 1
        what = f"the {self._names(chosen)}" if chosen else "the whole sentence"
        title = f"{round(share * at) / at:.0%} of the way from A to B, in {what}"
        return parts.results(title, [edits[round(share * at)]])


def build_page(run: "Run") -> Any:
    import gradio as gr

    do = Actions(run)
    wraps: dict[str, Any] = {"elem_classes": "wraps"}
    with gr.Blocks(title="ADVAE", analytics_enabled=False) as page:
        gr.HTML(parts.introduction(run), **wraps)
        a = gr.Textbox(EXAMPLES[0], label="Sentence A", max_lines=1)
        with gr.Column(visible=do.typeable):
            a_phrases = gr.HTML(elem_id="phrases-a", **wraps)
            with gr.Row():
                boxes = [
                    gr.Textbox(label=name.capitalize(), max_lines=1, elem_id=f"box-{role}")
                    for role, name in ROLE_NAMES.items()
                ]
            edit = gr.Button(
                "Type over a phrase, then press Enter or click here", variant="primary"
            )
        result = gr.HTML(elem_id="result", **wraps)
        with_decoder = gr.Checkbox(
            label="Also show the decoder's own version, which rewrites the whole sentence",
            visible=do.faithful,
        )
        b = gr.Textbox(EXAMPLES[1], label="Sentence B", max_lines=1)
        b_phrases = gr.HTML(elem_id="phrases-b", visible=do.typeable, **wraps)
        choices = [(label, name) for name, label in do.choices.items()]
        chosen = gr.CheckboxGroup(choices, value=[choices[0][1]], label="Parts to swap or redraw")
        with gr.Row():
            swap, resample = gr.Button("Swap A and B"), gr.Button("Resample A")
        with gr.Row():
            priors = [("what fits the sentence (learned prior)", "learned")] * bool(
                run.network.prior
            )
            priors += [("random noise (the papers' prior)", "standard")]
            prior = gr.Radio(priors, value=priors[0][1], label="Redraw from", scale=3)
            seed = gr.Number(0, label="Seed of the next resampling", precision=0)
        step = 1 / (SLIDER_STEPS - 1)
        share = gr.Slider(0, 1, 0, step=step, label="From A to B (all of it, if no part is ticked)")
        maps = gr.HTML(elem_id="attention", **wraps)

        # Without the queue, an edit is one request and one reply. Gradio's own checks of what was
        # typed would fail in silence, so they are off.
        def on(events: list[Any], action: Any, inputs: list[Any], outputs: Any) -> Any:
            quiet: Any = {"queue": False, "show_progress": "hidden", "preprocess": False}
            return gr.on(events, action, inputs, outputs, trigger_mode="always_last", **quiet)

        show = {"js": "() => document.getElementById('result').scrollIntoView({block: 'nearest'})"}
        swaps = [swap.click, b.submit, a.submit]
        on(swaps, _shown(do.swap), [a, b, chosen, with_decoder], result).then(None, **show)
        on(
            [resample.click, seed.submit],
            _shown(do.resample),
            [a, chosen, with_decoder, seed, prior],
            result,
        ).then(None, seed, seed, js="seed => seed + 1").then(None, **show)
        # A result is of the inputs that made it, so it goes when they do. One of the slider's is
        # made again, by the same listener, so that no late reply can overtake it.
        changes = [a.change, b.change, chosen.change]
        gr.on(changes, None, None, result, js="() => ''")

        def slide(a: str, b: str, chosen: list[str], way: Any, event: gr.EventData) -> Any:
            idle = way == 0 and event.target is not share
            return gr.skip() if idle else _shown(do.slide)(a, b, chosen, way)

        on([share.input, *changes], slide, [a, b, chosen, share], result)
        edits = [edit.click, *(box.submit for box in boxes)]
        gr.on([*swaps, resample.click, *edits], None, None, share, js="() => 0")
        if do.typeable:
            on(edits, _shown(do.edit), [a, with_decoder, *boxes], result)
            on([page.load, a.change], do.phrases, [a], boxes)
            on([page.load, a.change], _shown(do.coloured), [a], a_phrases)
            on([page.load, b.change], _shown(do.coloured), [b], b_phrases)
        if run.network.model.has_attention:
            on([page.load, a.change, b.change], _shown(do.attention), [a, b], maps)
    do.swap(*EXAMPLES, [choices[0][1]], True)  # compiles now, rather than at the first click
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
    page = build_page(cli.open_run(args))
    try:
        _, address, _ = page.launch(
            server_name="127.0.0.1",
            server_port=args.port,
            share=False,
            ssr_mode=False,
            quiet=True,
            prevent_thread_lock=True,
            theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css=parts.STYLE,
            footer_links=[],
        )
    except (OSError, OverflowError) as error:
        raise UserError(f"Can't listen ({first_line(error)}). Choose another --port.") from error
    print(f"Open {address} (Ctrl-C stops it)", flush=True)
    page.block_thread()


if __name__ == "__main__":
    cli.run_command(main)
