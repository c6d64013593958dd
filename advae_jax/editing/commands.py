"""What each command of `perturb` makes of some sentences: a table, and records for scripts."""

import dataclasses
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from advae_jax.data.readers import Row
from advae_jax.data.sentence import Sentence
from advae_jax.editing import checks
from advae_jax.editing.draws import Draws
from advae_jax.editing.items import Item, items
from advae_jax.editing.results import Change, Edit, Edits, FaithfulEdit, notes_of
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.studies.reading import notes_on
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Cell, Table, changes, number

LONGEST_WORD = 50  # in `encode`, whose arrays pad every word to the longest
_SUMMED_AT_ONCE = 512  # sentences of the files of `move`


class Output(NamedTuple):
    """Rows and records each name their owner: the place of the item that they answer."""

    table: Table
    row_owners: Sequence[int]
    fields: Sequence[str]
    records: Sequence[tuple[int, Sequence[Any]]]


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(x._asdict() if isinstance(x, Change) else x for x in value)
    return value


def _of_edits(
    owned: Sequence[tuple[int, Edit]], faithful: bool = False, uses_model: bool = False
) -> Output:
    """A text edit's distance would have to encode it, so it is given only if that `uses_model`."""
    kind = FaithfulEdit if faithful else Edit
    left_out = ["row", "z", *["distance"] * (faithful and not uses_model)]
    fields = [field.name for field in dataclasses.fields(kind) if field.name not in left_out]
    records = [(owner, [_plain(getattr(edit, name)) for name in fields]) for owner, edit in owned]
    table = Edits(edit for _, edit in owned).table()
    return Output(table, [owner for owner, _ in owned], fields, records)


def _of_rows(fields: Sequence[str], rows: Sequence[Sequence[Any]]) -> Output:
    cells = [[number(v) if isinstance(v, float) else str(v) for v in row] for row in rows]
    return Output(Table(fields, cells), range(len(rows)), fields, list(enumerate(rows)))


def _wide_table(columns: Sequence[Sequence[Edit]]) -> Table:
    """As the paper's Table 2: a row a sentence, and a column for each edit of it."""
    rows: list[list[Cell]] = [
        [row[0].sentence, row[0].reconstruction, *(edit.marked() for edit in row)]
        for row in zip(*columns, strict=True)
    ]
    headers = ["sentence", "reconstruction", *(column[0].change for column in columns)]
    edits = [edit for column in columns for edit in column]
    flips = [f"A negation was {e.negation} in: {e.text}" for e in edits if e.negation]
    return Table(headers, rows, notes_of(edits) + flips)


class Commands:
    """A method a command. It takes a column of sentences, or two."""

    def __init__(self, run: Run, args: Namespace, rows_in: Callable[[Path], Iterator[Row]]) -> None:
        self.run, self.args, self._rows_in = run, args, rows_in
        self.is_text_edit = args.faithful or args.command in ("edit", "phrases")
        names = ("temperature", "top_p", "ban_unknown", "beam")
        self._decoding = {name: getattr(args, name) for name in names}
        self._text = {"faithful": args.faithful, "inflect": args.inflect is not False}
        self._draws: dict[int, Draws] = defaultdict(lambda: Draws(args.seed))  # for each choice

    def problem(self, item: Item) -> str:
        """Why the command has no answer for it, if it hasn't."""
        if item.problem or self.is_text_edit or self.args.command == "spans":
            return item.problem
        for sentence in item.sentences:
            if why := checks.why_unreadable(sentence, self.run.network):
                return f"{'One of the pair' if item.sentences[1:] else 'It'} {why}"
        has_tokens = self.args.command == "encode" and not self.args.meanings
        if has_tokens and max(map(len, item.sentences[0].words)) > LONGEST_WORD:
            return f"It has a word of over {LONGEST_WORD} characters."
        scored = item.sentences if self.args.command == "score" else ()
        return "".join(note for one in scored for note in notes_on(self.run.network, one))

    def _choices(self) -> list[tuple[Any, Draws]]:
        """The variables of each edit."""
        found: list[Any]
        if self.args.variable:
            found = [[name.strip() for name in one.split(",")] for one in self.args.variable]
        elif self.args.command in ("interpolate", "move", "neighbours") or self.is_text_edit:
            found = list(ROLES) if self.is_text_edit else [None]
        else:
            held = self.run.roles
            variables = dict.fromkeys(v for v in held.values() if v is not None)
            found = [[role for role in held if held[role] == v] for v in variables]
            found = found or list(range(self.run.latent_shape[0]))
        return [(choice, self._draws[place]) for place, choice in enumerate(found)]

    def edit(self, sentences: list[Sentence]) -> Output:
        asked = {name: getattr(self.args, name) for name in (*ROLES, *checks.GRAMMAR)}
        edits = self.run.edit(sentences, inflect=self._text["inflect"], **asked)
        return _of_edits(list(enumerate(edits)), faithful=True)

    def phrases(self, sentences: list[Sentence]) -> Output:
        found = zip(sentences, self.run.phrases(sentences), strict=True)
        return _of_rows(["sentence", *ROLES], [[s.text, *of.values()] for s, of in found])

    def spans(self, sentences: list[Sentence]) -> Output:
        found = list(zip(sentences, self.run.spans(sentences), strict=True))
        fields = ["sentence", *self.run.network.slot_names]
        words = [
            [s.text, *(" … ".join(s.text[a:b] for a, b in runs) for runs in of.values())]
            for s, of in found
        ]
        records = _of_rows(fields, [[s.text, *of.values()] for s, of in found])
        return records._replace(table=Table(fields, words))

    def resample(self, sentences: list[Sentence]) -> Output:
        args = self.args
        if args.samples:
            return self._resample_samples(len(sentences))
        options = {
            name: getattr(args, name) for name in ("redraw_below", "count", "fill", "distance")
        }
        options |= self._decoding | self._text | {"prior": args.prior}
        columns = [self.run.resample(sentences, *choice, **options) for choice in self._choices()]
        owned = [(edit.row or 0, edit) for column in columns for edit in column]
        output = _of_edits(owned, args.faithful, uses_model=True)
        if args.count or args.faithful or args.distance is not None or not sentences:
            return output
        return output._replace(table=_wide_table(columns), row_owners=range(len(sentences)))

    def _resample_samples(self, count: int) -> Output:
        args = self.args
        options = self._decoding | {"prior": args.prior, "redraw_below": args.redraw_below}
        variables = [choice for choice, _ in self._choices()] if args.variable else None
        columns = self.run.resample_samples(count, variables, self._draws[0], **options)
        output = _of_edits([x for column in columns for x in enumerate(column)])
        table = _wide_table(columns).without("reconstruction")
        table = table._replace(headers=["sample", *table.headers[1:]])
        return output._replace(table=table, row_owners=range(count))

    def swap(self, a: list[Sentence], b: list[Sentence]) -> Output:
        options: dict[str, Any] = self._decoding | self._text
        columns = [self.run.swap(a, b, *choice, **options) for choice in self._choices()]
        return _of_edits([x for column in columns for x in enumerate(column)], self.args.faithful)

    def _walks(self, walk: Callable[..., Edits], *line: Any) -> Output:
        """All the steps from one sentence or pair, for each choice, before those from the next."""
        walks = (walk(choice, *line, seed, **self._decoding) for choice, seed in self._choices())
        owned = [(edit.row or 0, edit) for edits in walks for edit in edits]
        return _of_edits(sorted(owned, key=lambda pair: pair[0]))

    def interpolate(self, a: list[Sentence], b: list[Sentence]) -> Output:
        return self._walks(partial(self.run.interpolate, a, b), self.args.steps)

    def traverse(self, sentences: list[Sentence]) -> Output:
        steps = checks.whole_number("steps", self.args.steps, 2, checks.MOST_STEPS)
        values = np.linspace(-3, 3, steps)
        return self._walks(partial(self.run.traverse, sentences), self.args.dimension, values)

    def _sentences_in(self, path: Path) -> Iterator[Sentence]:
        """All but the empty ones. A direction from only some of the others would mislead."""
        rows = (row._replace(texts=tuple(filter(None, row.texts))) for row in self._rows_in(path))
        for item in items(rows, False, False, self.run.network.sentences):
            if problem := self.problem(item):
                raise UserError(f"{path}, row {item.origin['row']}: {problem}")
            yield from item.sentences

    def _mean_of(self, path: Path) -> np.ndarray:
        """The mean z of a file, which is never held whole."""
        sentences, total, count = self._sentences_in(path), np.zeros(self.run.latent_shape), 0
        while part := list(islice(sentences, _SUMMED_AT_ONCE)):
            total += self.run.network.means(part).sum(axis=0, dtype=float)
            count += len(part)
        if not count:
            raise UserError(f"{path} holds no sentences. A direction needs one or more.")
        return total / count

    @cached_property
    def _directions(self) -> list[tuple[np.ndarray, Draws]]:
        """As `Run.direction` gives them."""
        whole, found = self._mean_of(self.args.end) - self._mean_of(self.args.start), []
        for choice, seed in self._choices():
            moved = range(len(whole)) if choice is None else self.run.variables(choice)
            found.append((whole * np.isin(range(len(whole)), moved)[:, None], seed))
        return found

    def move(self, sentences: list[Sentence]) -> Output:
        columns = [
            self.run.move(sentences, direction, self.args.amount, seed, **self._decoding)
            for direction, seed in self._directions
        ]
        return _of_edits([x for column in columns for x in enumerate(column)])

    @cached_property
    def _corpus(self) -> list[tuple[int, str]]:
        return [(row.number, text) for row in self._rows_in(self.args.corpus) for text in row.texts]

    def neighbours(self, sentences: list[Sentence]) -> Output:
        rows, corpus = zip(*self._corpus, strict=True)
        count = self.args.count or 5
        owned = [
            (owner, [sentences[owner].text, one.text, one.phrase, one.distance, rows[one.row]])
            for choice, _ in self._choices()
            for owner, near in enumerate(self.run.neighbours(sentences, corpus, choice, count))
            for one in near
        ]
        fields = ["sentence", "neighbour", "phrase", "distance", "corpus_row"]
        table = _of_rows(fields, [row for _, row in owned]).table
        return Output(table, [owner for owner, _ in owned], fields, owned)

    def search(self) -> Output:
        rows, corpus = zip(*self._corpus, strict=True)
        typed = {role: getattr(self.args, role) for role in ROLES}
        found = self.run.search(corpus, count=self.args.count or 5, **typed)
        fields = ["sentence", "phrase", "distance", "corpus_row"]
        return _of_rows(fields, [[n.text, n.phrase, n.distance, rows[n.row]] for n in found])

    def similarity(self, a: list[Sentence], b: list[Sentence]) -> Output:
        found = self.run.similarity(a, b)
        fields = ["sentence", "other", "total", *ROLES, "frame", "of_roles", "of_whole"]
        rows = [[x.a, x.b, x.total, *x.by_role.values(), x.of_roles, x.of_whole] for x in found]
        return _of_rows(fields, rows)._replace(table=found.table())

    def sample(self, places: list[Sentence]) -> Output:
        prior = self.args.prior
        texts = self.run.sample(len(places), self._draws[0], prior=prior, **self._decoding)
        return _of_rows(["sample"], [[text] for text in texts])._replace(fields=["text"])

    def attention(self, sentences: list[Sentence]) -> Output:
        """A row for each variable, and a record for each variable and token."""
        maps = self.run.attention(sentences)
        records = [
            (owner, [one.sentence, variable, position, token, weight, float(share), one.notes])
            for owner, one in enumerate(maps)
            for variable, share in enumerate(one.to_latents.mean(axis=0))
            for position, (token, weight) in enumerate(
                zip(one.tokens, one.weights[variable].tolist(), strict=True)
            )
        ]
        fields = ["sentence", "variable", "position", "token", "weight", "to_latents", "notes"]
        owners = [owner for owner, one in enumerate(maps) for _ in one.names]
        return Output(maps.table(), owners, fields, records)

    def reconstruct(self, sentences: list[Sentence]) -> Output:
        """An edit that moves nothing, so it has the reconstruction and the notes of any other."""
        anywhere = np.ones(self.run.latent_shape)
        edits = self.run.move(sentences, anywhere, 0, self._draws[0], **self._decoding)
        rows: list[list[Cell]] = [
            [e.sentence, changes(e.sentence, e.reconstruction)] for e in edits
        ]
        records = [
            [e.sentence, e.reconstruction, e.sentence == e.reconstruction, e.notes] for e in edits
        ]
        table = Table(["sentence", "reconstruction"], rows, notes_of(edits))
        return _of_rows(["sentence", "text", "exact", "notes"], records)._replace(table=table)

    def score(self, sentences: list[Sentence]) -> Output:
        rows = [
            [s.sentence, s.total, s.error, s.per_word, list(s.words), s.by_word.tolist()]
            for s in self.run.score_words(sentences, seed=self.args.seed)
        ]
        output = _of_rows(["sentence", "score", "error", "per_word", "words", "by_word"], rows)
        return output._replace(table=output.table.without("words", "by_word"))
