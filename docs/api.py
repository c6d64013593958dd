"""Rewrites docs/api.md from the signatures and docstrings of what is public.

python docs/api.py
"""

import ast
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# API reference

What is on this page is public, as are the commands' flags, the config keys, the keys of
`metrics.json` and [what a new model or cutter is written with](extending.md). Later releases
keep all of it working, or give the upgrade step in [the changelog](../CHANGELOG.md). Anything else
may change. `python docs/api.py` makes this page from the docstrings.
"""
PUBLIC = {
    "Loading and editing": [
        "advae_jax:load",
        "advae_jax:pretrained",
        "advae_jax.editing.run:Run",
        "advae_jax.editing.results:Edit",
        "advae_jax.editing.results:FaithfulEdit",
        "advae_jax.editing.results:Change",
        "advae_jax.editing.results:Edits",
        "advae_jax.editing.results:Attention",
        "advae_jax.editing.results:Attentions",
        "advae_jax.editing.results:Posterior",
        "advae_jax:UserError",
    ],
    "Studies": [
        "advae_jax.editing.results:Score",
        "advae_jax.editing.results:Neighbour",
        "advae_jax.editing.results:Similarity",
        "advae_jax.editing.probes:Probes",
        "advae_jax.editing.probes:Probe",
        "advae_jax.editing.probes:Accuracy",
        "advae_jax.report.figures:probe_heatmap",
        "advae_jax.scoring.by_sentence:compare",
        "advae_jax.scoring.by_sentence:Comparison",
        "advae_jax.scoring.by_sentence:Difference",
    ],
    "Training": [
        "advae_jax.config:load_config",
        "advae_jax.train:train_and_evaluate",
        "advae_jax.runtime:prepare_process",
        "advae_jax.extensions:add_loss",
        "advae_jax.extensions:use_family",
        "advae_jax.extensions:use_cutter",
        "advae_jax.extensions:use_optimizer",
    ],
    "The protocol": [
        "advae_jax.evaluation.protocol:evaluate",
        "advae_jax.evaluation.protocol:Options",
        "advae_jax.evaluation.model:Model",
        "advae_jax.evaluation.protocol:encoder_scores",
        "advae_jax.evaluation.protocol:decoder_scores",
        "advae_jax.evaluation.disentanglement:disentanglement",
        "advae_jax.syntax.factors:factors",
        "advae_jax.evaluation.parsers:load_parser",
        "advae_jax.data.tokenizer:tokenize",
        "advae_jax.data.sentence:Sentence",
    ],
}


def _signature(node: ast.FunctionDef) -> str:
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    if any(ast.unparse(decorator).endswith("property") for decorator in node.decorator_list):
        return node.name + returns.replace(" ->", ":").replace("'", '"')
    arguments = ast.unparse(node.args).removeprefix("self").removeprefix(", ")
    return "\n    ".join(textwrap.wrap(f"{node.name}({arguments}){returns}", 92))


def _fields(node: ast.ClassDef, lines: list[str]) -> Iterator[str]:
    """As the source has them, with their comments."""
    for field in node.body:
        if isinstance(field, ast.AnnAssign) and ast.unparse(field.target) != "_":
            first = field.lineno - 1
            while lines[first - 1].lstrip().startswith("#"):
                first -= 1
            text = "\n".join(lines[first : field.end_lineno])
            yield textwrap.dedent(text).partition(" = field(")[0]


def _entry(path: str) -> Iterator[str]:
    source = textwrap.dedent(inspect.getsource(pkgutil.resolve_name(path)))
    (node,) = ast.parse(source).body
    assert isinstance(node, ast.ClassDef | ast.FunctionDef)
    yield f"### `{path.replace(':', '.')}`"
    if isinstance(node, ast.FunctionDef):
        yield f"```python\n{_signature(node)}\n```"
    yield ast.get_docstring(node) or ""
    if isinstance(node, ast.FunctionDef):
        return
    if fields := "\n".join(_fields(node, source.splitlines())):
        yield f"```python\n{fields}\n```"
    for method in node.body:
        if not isinstance(method, ast.FunctionDef) or re.match("_[^_]", method.name):
            continue
        if text := ast.get_docstring(method):
            yield f"```python\n{node.name}.{_signature(method)}\n```\n\n{text}"


def page() -> str:
    parts = [INTRODUCTION.rstrip()]
    for heading, paths in PUBLIC.items():
        parts += [f"## {heading}", *(part for path in paths for part in _entry(path) if part)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
