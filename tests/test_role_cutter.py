"""The cutters that give each word a role or the frame."""

import itertools

import numpy as np
import pytest
from helpers import sentences, tiny_config
from scipy.sparse import csr_array

from advae_jax.config import to_settings
from advae_jax.cutting import role_fit
from advae_jax.cutting.automaton import EDGE
from advae_jax.cutting.hmm import likeliest_labels
from advae_jax.cutting.interface import show_cut
from advae_jax.cutting.parsed_roles import ParsedRoleCutter
from advae_jax.cutting.role_cutter import RoleCutter
from advae_jax.cutting.role_grammar import FRAME, role_moves
from advae_jax.cutting.spelling import SIGNS, spell
from advae_jax.data.corpus import load_corpus
from advae_jax.data.sentence import tokenized

SETTINGS = to_settings(tiny_config("advae", {"data.synthetic_size": 1500}))
ODD = sentences("", ".", "b", "? ?", "( a", '" " " , "', "a ( b ) )", "7", " ".join("🙂" * 255))
# Subject | verb | object | prepositional phrase | frame
CUTS = {
    "Last week, the council of Tromsø approved two new bridges because the old ones fell.": (
        "the council of tromsø | approved | two new bridges | - | "
        "last week , because the old ones fell ."
    ),
    "If it rains, we will stay in town.": "we | will stay | - | in town | if it rains , .",
    "Did the children find the map?": "the children | find | the map | - | did ?",
    '"It is late," said Tom.': 'tom | said | - | - | " it is late , " .',
    "There is a problem.": "a problem | is | - | - | there .",
    "The town (a port) was built in 1850": "the town ( a port ) | was built | - | in 1850 | -",
}


def records(*texts):
    return tokenized(texts, SETTINGS.data)


def assert_one_span_for_each_role(cutter, texts):
    for sentence, cut in zip(texts, cutter.cut(texts), strict=True):
        roles = [slot for slot, _ in itertools.groupby(cut) if slot != FRAME]
        assert len(cut) == len(sentence.words)
        assert len(roles) == len(set(roles)) and set(roles) <= set(range(FRAME))


@pytest.fixture(scope="module")
def corpus():
    return load_corpus(SETTINGS.data)


@pytest.fixture(scope="module")
def cutter(corpus):
    return RoleCutter.fit(corpus.splits["train"], SETTINGS)


def test_it_finds_the_true_subjects_and_verbs_in_lower_case(corpus, cutter):
    valid = corpus.splits["valid"]
    pairs = [
        (np.array(c), corpus.true_spans[s]) for s, c in zip(valid, cutter.cut(valid), strict=True)
    ]
    assert np.mean([list(np.flatnonzero(cut == 0)) == list(s["subj"]) for cut, s in pairs]) > 0.8
    assert np.mean([cut[spans["verb"][0]] == 1 for cut, spans in pairs]) > 0.8


def test_it_learns_the_roles_of_prose(shared, monkeypatch):
    monkeypatch.setattr(role_fit, "STEPS", 8)
    with (shared / "data/prose/train.txt").open(encoding="utf-8") as lines:
        train = records(*itertools.islice(lines, 20_000))
    cutter, asked = RoleCutter.fit(train, SETTINGS), records(*CUTS)
    found = [show_cut(one, cut, 5) for one, cut in zip(asked, cutter.cut(asked), strict=True)]
    assert found == list(CUTS.values())
    assert_one_span_for_each_role(cutter, train[:2000])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("train", [[], ODD[:2], ODD])
def test_any_text_can_be_fitted_and_cut(train, cutter):
    for each in RoleCutter.fit(train, SETTINGS), cutter:
        assert each.cut([]) == []
        assert_one_span_for_each_role(each, ODD)


def test_the_fit_is_the_same_every_time(corpus):
    first, second = (RoleCutter.fit(corpus.splits["train"][:50], SETTINGS) for _ in range(2))
    np.testing.assert_equal(first.arrays(), second.arrays())


def test_it_cuts_alike_once_saved(corpus, cutter, tmp_path):
    np.savez(tmp_path / "cutter.npz", **cutter.arrays())
    loaded = RoleCutter.from_arrays(dict(np.load(tmp_path / "cutter.npz")), SETTINGS)
    assert loaded.cut(corpus.splits["valid"] + ODD) == cutter.cut(corpus.splits["valid"] + ODD)


def test_it_forgets_the_words_that_it_may_not_know(corpus, cutter):
    kept = set(corpus.splits["train"][0].words) & set(cutter.lexicon.words)
    smaller = cutter.knowing_only(kept)
    assert smaller.arrays()["lexicon_words"].item().split() == [*SIGNS, *sorted(kept)]
    assert len(smaller.automaton.words) == len(smaller.lexicon)
    assert smaller.cut(corpus.splits["train"][:1]) == cutter.cut(corpus.splits["train"][:1])
    assert_one_span_for_each_role(smaller, corpus.splits["valid"])


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Then I met Ann (a nurse), at gate 7.", "Then i met NAME COMMA at gate NUMBER"),
        ("İlk… we met Ann.", "İlk BREAK we met NAME"),  # normalising changes its length
        ("WE MET ANN", "we met ann"),
        ('Is it "safe"?', "ASKS Is it safe"),
        ('"Why not?" asked Tom.', "QUOTED asked NAME"),
        ('"Jaws" won.', "Jaws won"),
        ("So Acme Corp. fell.", "So NAME NAME fell"),
    ],
)
def test_what_is_read_of_a_sentence(text, read):
    assert " ".join(spell(*records(text)).tokens).lower() == read.lower()
    assert spell(*records(text)).tokens.count("NAME") == read.count("NAME")


def test_no_path_returns_to_a_role_or_comes_to_a_dead_end():
    onward = {}
    for source, target in role_moves():
        onward.setdefault(source, set()).add(target)

    def reached(states):
        found, new = set(), states
        while new:
            found |= new
            new = {state for source in new - {EDGE} for state in onward[source]} - found
        return found

    assert reached(onward[EDGE]) == set(onward)
    for role in range(FRAME):
        own = {state for state in onward if state.phrase == role} - {EDGE}
        assert not reached({state for source in own for state in onward[source]} - own) & own


def test_each_label_is_the_likeliest_given_those_before_it():
    rng, labels = np.random.default_rng(0), np.array([0, 0, 1, 2])
    start, moves, words = (rng.random(shape) ** 3 for shape in [4, (4, 4), (4, 20, 4)])
    paths = np.array(list(itertools.product(range(4), repeat=4)))
    for row, chosen in enumerate(likeliest_labels(start, csr_array(moves), words, labels).T):
        weights = start[paths[:, 0]] * moves[paths[:, :-1], paths[:, 1:]].prod(axis=1)
        weights *= words[range(4), row, paths].prod(axis=1)
        for position, label in enumerate(chosen):
            assert label == np.bincount(labels[paths[:, position]], weights).argmax()
            weights *= labels[paths[:, position]] == label


def test_the_parser_fills_the_same_slots(parser):
    cutter, asked = ParsedRoleCutter.fit([], SETTINGS), records(*CUTS)
    found = [show_cut(one, cut, 5) for one, cut in zip(asked, cutter.cut(asked), strict=True)]
    assert found == list(CUTS.values())
    assert_one_span_for_each_role(cutter, ODD)
