"""Faithful edits: paste a phrase into the user's own string, then let the network mend it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from advae_jax.data.detokenizer import CLITIC, detokenize
from advae_jax.data.tokenizer import tokenize_as
from advae_jax.editing import capitals
from advae_jax.editing.mending import Draft, mends
from advae_jax.editing.pasting import NewPhrase, paste, taken_from, with_spans
from advae_jax.editing.results import Change, Edits, FaithfulEdit
from advae_jax.editing.roles import Choice
from advae_jax.editing.spans import Phrased, phrased
from advae_jax.errors import UserError
from advae_jax.inference.network import HostLatents, Network


class Request(NamedTuple):
    sentence: Phrased
    new: Mapping[int, NewPhrase]  # by variable
    other: str | None = None


def cut_up(network: Network, texts: Sequence[str]) -> list[Phrased]:
    """The cutter sees all the words, even those past the network's length limit."""
    settings = network.settings
    if not network.cutter:
        raise UserError(
            "Faithful edits need a phrase model, and this model has no phrases. Train with "
            "--config=advae, or use swap and resample without `faithful`."
        )
    tokens = [tokenize_as(text, settings.data) for text in texts]
    distinct = list(filter(None, dict.fromkeys(tokens)))
    cuts = dict(zip(distinct, network.cutter.cut(distinct), strict=True))
    return [
        phrased(text, words.split(), cuts.get(words, ()), settings.model.num_variables)
        for text, words in zip(texts, tokens, strict=True)
    ]


def swap_requests(
    network: Network, firsts: Sequence[str], seconds: Sequence[str], variables: Sequence[int]
) -> list[Request]:
    return [
        Request(a, {variable: taken_from(b, variable) for variable in variables}, b.text)
        for a, b in zip(cut_up(network, firsts), cut_up(network, seconds), strict=True)
    ]


def drawn_requests(
    network: Network,
    texts: Sequence[str],
    z: HostLatents,
    variables: Sequence[int],
    **decoding: Any,
) -> list[Request]:
    """The new phrases are what the decoder writes for those variables of `z`."""
    sentences, count = cut_up(network, texts), network.settings.model.num_variables
    if count > 1 and not network.model.breaks:
        raise UserError("A faithful resample needs a model trained with model.write_phrases.")
    requests = []
    written = network.generate_phrases(z, **decoding | {"ban_unknown": True})
    for sentence, (tokens, cut) in zip(sentences, written, strict=True):
        drawn = phrased(" ".join(tokens), tokens, cut, count)
        new = {v: NewPhrase(detokenize(drawn.phrase(v)), False, drawn) for v in variables}
        requests.append(Request(sentence, new))
    return requests


def spliced(network: Network, request: Request) -> Phrased:
    return paste(request.sentence, request.new, network.vocabulary, network.settings.data)


def _draft(network: Network, request: Request) -> Draft:
    """Words that the user typed stay as they are, and so does a sentence that nothing changed."""
    sentence, pasted = request.sentence, spliced(network, request)
    sources = {
        index: request.new[index].source if index in request.new else sentence
        for index in range(len(sentence.spans))
        if pasted.text != sentence.text
    }
    return Draft(pasted, {index: source for index, source in sources.items() if source})


def _mended(
    network: Network, request: Request, draft: Phrased, words: Mapping[int, str]
) -> tuple[Phrased, list[Change]]:
    text, spans, changes = draft.text, draft.spans, []
    for position, word in sorted(words.items()):
        variable, start = draft.cut[position], draft.starts[position] + len(text) - len(draft.text)
        end = start + len(draft.tokens[position])
        old, new = text[start:end], capitals.like(word, text[start:end])
        if CLITIC.match(old) and not CLITIC.match(new) and text[start - 1 : start].isalnum():
            text, start, end = text[:start] + " " + text[start:], start + 1, end + 1  # I'm → I am
            spans = [(a + (start - 1 <= a < b or a >= start), b + (b >= start)) for a, b in spans]
        text, growth = text[:start] + new + text[end:], len(new) - len(old)
        spans = [(a + growth * (a > start), b + growth * (b > start)) for a, b in spans]
        was = (
            request.sentence.spans[variable][0] + draft.starts[position] - draft.spans[variable][0]
        )
        old_span = None if variable in request.new else (was, was + len(old))
        old = request.sentence.text[slice(*old_span)] if old_span else old  # with its own capital
        changes.append(Change(variable, old, new, (start, start + len(new)), old_span))
    return (with_spans(text, spans, network.settings.data) if words else draft), changes


def pasted_and_mended(
    network: Network, requests: Sequence[Request]
) -> tuple[list[tuple[Phrased, list[Change]]], HostLatents]:
    """Each result with its mended words; and the edited z."""
    drafts = [_draft(network, request) for request in requests]
    words, z = mends(network, drafts)
    together = zip(requests, drafts, words, strict=True)
    return [_mended(network, request, draft.sentence, new) for request, draft, new in together], z


def _warnings(result: Phrased, cut_again: Phrased) -> tuple[str, ...]:
    meant, found = ([s.phrase(i) for i in range(len(s.spans))] for s in (result, cut_again))
    if not any(meant):
        return ("No phrase is left.",)
    return () if meant == found else (f"The result is cut otherwise: {' | '.join(found)}",)


def faithful_edits(
    network: Network, requests: Sequence[Request], change: str, choice: Choice
) -> Edits:
    results, z = pasted_and_mended(network, requests)
    cut_again = cut_up(network, [result.text for result, _ in results])
    edits = Edits()
    for row, ((sentence, new, other), (result, mended)) in enumerate(
        zip(requests, results, strict=True)
    ):
        replaced = [
            Change(v, sentence.phrase(v), result.phrase(v), result.spans[v], sentence.spans[v])
            for v in sorted(new)
            if sentence.phrase(v) != result.phrase(v)
        ]
        edits.append(
            FaithfulEdit(
                text=result.text,
                sentence=sentence.text,
                reconstruction=sentence.text,
                change=change,
                variables=choice.variables,
                other=other,
                notes=_notes(network, result) + choice.notes,
                z=z[row],
                replaced=tuple(replaced),
                mended=tuple(mended),
                warnings=_warnings(result, cut_again[row]),
            )
        )
    return edits


def _notes(network: Network, result: Phrased) -> tuple[str, ...]:
    """Unknown words need no note here, since they are kept."""
    most = network.max_length - 1
    return (f"Words after the first {most} are kept, but never mended.",) * (
        len(result.tokens) > most
    )
