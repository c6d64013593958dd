"""Every analysis on small cases worked out on paper."""

import itertools
from collections import Counter

import numpy as np
import pytest
from helpers import parse_of

from advae_jax.data.tokenizer import tokenize
from advae_jax.evaluation.agreement import agreement_cases
from advae_jax.evaluation.decoder import DecoderAnalyses, Pair, realisations, resampled_pairs
from advae_jax.evaluation.encoder import agreement, position_baseline, score_peaks
from advae_jax.evaluation.fluency import fluency
from advae_jax.evaluation.influence import Counts
from advae_jax.evaluation.model import Model
from advae_jax.evaluation.protocol import Options, decoder_scores, score_encoder, score_swaps
from advae_jax.evaluation.scores import rate, score
from advae_jax.evaluation.swaps import judge
from advae_jax.syntax.predicates import predicate_arguments
from advae_jax.syntax.roles import first_sentence, label_spans, root_child_spans, tag_spans


class ToyParser:
    """Reads `subject verb [object [preposition object]]`, a word each."""

    name = "toy"

    def parse(self, sentences):
        slots = ["NOUN/1/nsubj", "VERB/1/ROOT", "NOUN/1/dobj", "ADP/1/prep", "NOUN/3/pobj"]
        return [
            parse_of(" ".join(map("/".join, zip(text.split(), slots, strict=False))))
            for text in sentences
        ]


SPANS = [{"subj": (0,), "verb": (1,), "dobj": (2,), "pobj": (4,)}] * 10
WHOLE = "dogs chase cats in parks"
EACH_CHANGED = [
    "men chase cats in parks",
    "dogs see cats in parks",
    "dogs chase balls in parks",
    "dogs chase cats in towns",
]


@pytest.mark.parametrize(
    ("peaks", "d", "n"),
    [([0, 1, 2, 4], 4, 4), ([0, 0, 0, 0], 0, 1), ([0, 0, 1, 2], 2, 3), ([9, 9, 9, 9], 0, 0)],
    ids=["perfect", "constant", "duplicated", "on the end marker"],
)
def test_encoder_scores(peaks, d, n):
    scores = score_peaks(np.array([peaks] * 10), SPANS)
    assert (scores["D"], scores["N"], scores["D_interval"]) == (d, n, [d, d])


@pytest.mark.parametrize(
    ("altered", "d", "n"),
    [(EACH_CHANGED, 4, 4), ([WHOLE] * 4, 0, 0), ([EACH_CHANGED[0], *EACH_CHANGED[:3]], 2, 3)],
    ids=["perfect", "constant", "duplicated"],
)
def test_decoder_scores(altered, d, n):
    scores = decoder_scores([WHOLE] * 5, [altered] * 5, ToyParser())
    assert (scores["D"], scores["N"]) == (d, n)


def test_encoder_counts_only_sentences_with_the_role():
    spans = [{"subj": (0, 1)}, {"subj": (0,)}, {"subj": (2,)}, {}]
    scores = score_peaks(np.array([[1, 0], [0, 1], [0, 0], [0, 0]]), spans)
    assert scores["influence"]["subj"] == [2 / 3, 1 / 3]
    assert scores["cases"]["subj"] == [3, 3]
    assert scores["influence"]["verb"] == [None, None]
    assert (scores["D"], scores["undefined"]) == (1 / 3, ["verb", "dobj", "pobj"])
    assert score_peaks(np.zeros((1, 2), int), [{}])["D"] is None


def test_position_baseline_pools_all_positions_of_the_spans():
    scores = position_baseline(
        [{"subj": (0, 1, 2), "verb": (3,)}, {"subj": (0, 1)}, {"subj": (2,)}]
    )
    assert scores["positions"] == {"subj": 1, "verb": 3}
    assert scores["influence"]["subj"] == [2 / 3, 0]


def test_layers_are_averaged_before_the_peak_is_found():
    attention = np.array([[[[0.6, 0.4, 0.0]], [[0.0, 0.45, 0.55]]]])
    model = Model((1, 1), decode=None, attend=lambda sentences: attention)
    scores = score_encoder(model, ToyParser().parse(["dogs chase cats"]), Options(full=True))
    first, second = scores["encoder_by_layer"]
    assert scores["encoder"]["variable"] == {"subj": None, "verb": 0, "dobj": None, "pobj": None}
    assert first["influence"]["subj"] == second["influence"]["dobj"] == [1]
    assert scores["encoder_labels"]["influence"] == {"ROOT": [1], "dobj": [0], "nsubj": [0]}
    assert scores["encoder_tags"]["influence"] == {"NOUN": [0], "VERB": [1]}


def test_the_progress_bar_counts_pairs(capsys):
    model = Model((3, 1), decode=lambda z: ["dogs run"] * len(z))
    batches = resampled_pairs(model, 300, 2, seed=0, description="Resampling", progress=True)
    assert len([pair for pairs in batches for pair in pairs]) == 1800
    assert "1800/1800" in capsys.readouterr().err


def test_every_analysis_of_pairs():
    pairs = [
        ("dogs chase cats", "dogs chase balls"),  # dobj changes
        ("dogs chase cats", "men chase cats . more"),  # subj changes
        ("dogs run", "dogs sing"),  # dobj is in neither
        ("dogs run", "men chase cats in parks"),  # dobj and pobj appear
    ]
    analyses = DecoderAnalyses(ToyParser(), samples=4, variables=1, full=True)
    analyses.add([Pair(index, 0, *texts) for index, texts in enumerate(pairs)])
    found = {
        name: {label: row[0] for label, row in scores["influence"].items()}
        for name, scores in analyses.scores(seed=0).items()
    }
    appearing = {"dobj": 1 / 4, "prep": 1 / 4}
    assert found == {
        "decoder": {"subj": 2 / 4, "verb": 2 / 4, "dobj": 1 / 3, "pobj": 0},
        "structure": {"subj": 0, "verb": 0, "dobj": 1 / 4, "pobj": 1 / 4},
        "decoder_labels": {"nsubj": 2 / 4, "ROOT": 2 / 4, "dobj": 1 / 3, "prep": 0, "pobj": 0},
        "decoder_tags": {"NOUN": 2 / 4, "VERB": 2 / 4, "ADP": 0},
        "root_dep_appear": {"nsubj": 0, **appearing},
        "dep_appear": {"nsubj": 0, "ROOT": 0, "pobj": 1 / 4, **appearing},
        "dep_alter": {"nsubj": 1 / 3, "ROOT": 1 / 3, "dobj": 1 / 3},
        "oie_appear": {"ARG0": 0, "V": 0, "ARG1": 1 / 4, "ARGM-LOC": 1 / 4},
        "oie_alter": {"ARG0": 1 / 3, "V": 1 / 3, "ARG1": 1 / 3},
    }


def test_spans_of_a_parse():
    parse = parse_of(
        "men/NOUN/3/nsubj in/ADP/0/prep hats/NOUN/1/pobj sit/VERB/3/ROOT on/ADP/3/prep "
        "the/DET/6/det grass/NOUN/4/pobj"
    )
    assert realisations(parse) == {"subj": "men in hats", "verb": "sit", "pobj": "hats"}
    assert label_spans(parse)["prep"] == (1, 2)
    assert root_child_spans(parse) == {"nsubj": (0, 1, 2), "prep": (4, 5, 6)}
    assert tag_spans(parse) == {"NOUN": (0,), "ADP": (1,), "VERB": (3,), "DET": (5,)}
    assert realisations(parse_of("it/PRON/1/nsubj is/AUX/1/ROOT")) == {"subj": "it"}
    assert first_sentence("dr. no sits ! he runs .") == "dr. no sits"
    assert agreement([{"subj": (0,)}, {"subj": (1,)}], [{"subj": [0]}] * 2)["subj"] == 0.5


def test_universal_dependencies_give_the_same_roles():
    parse = parse_of(
        "men/NOUN/1/nsubj eat/VERB/1/ROOT pie/NOUN/1/obj on/ADP/5/case the/DET/5/det "
        "grass/NOUN/1/obl",
        universal=True,
    )
    assert realisations(parse) == {"subj": "men", "verb": "eat", "dobj": "pie", "pobj": "the grass"}


PASSIVE = {"ARG1": "it", "V": "eaten", "ARG0": "by dogs"}
COPULA = {"ARG1": "she", "V": "is", "ARGM-NEG": "not", "ARG2": "a chef"}


@pytest.mark.parametrize(
    ("parse", "expected"),
    [
        ("it/X/2/nsubjpass is/AUX/2/auxpass eaten/VERB/2/ROOT by/X/2/agent dogs/X/3/pobj", PASSIVE),
        ("it/X/2/nsubj:pass is/AUX/2/aux:pass eaten/VERB/2/ROOT by/X/4/case dogs/X/2/obl", PASSIVE),
        ("she/X/1/nsubj is/AUX/1/ROOT not/X/1/neg a/X/4/det chef/X/1/attr", COPULA),
        ("she/X/4/nsubj is/AUX/4/cop not/X/4/advmod a/X/4/det chef/X/4/ROOT ./X/4/punct", COPULA),
        ("a/DET/1/det dog/NOUN/1/ROOT", {}),
    ],
)
def test_predicate_arguments(parse, expected):
    assert realisations(parse_of(parse), predicate_arguments) == expected


def test_a_swap_is_clean_if_roles_outside_the_span_stay():
    a, b, clean, messy = ToyParser().parse([WHOLE, "men run", EACH_CHANGED[0], "men chase cats"])
    assert judge("subj", a, b, clean) == (True, True)
    assert judge("subj", a, b, messy) == (True, False)
    assert judge("subj", a, b, a) == (False, False)
    nested = parse_of("boys/X/3/nsubj in/X/0/prep hats/X/1/pobj run/VERB/3/ROOT")
    assert judge("subj", nested, b, b) == (True, True)  # pobj lay inside the subject, so may go


def test_swap_rates_of_a_model_that_keeps_a_word_in_each_variable():
    words = ["dogs", "men", "run", "sit"]
    model = Model(
        (2, 1),
        decode=lambda z: [" ".join(words[int(index)] for index in row[:, 0]) for row in z],
        encode=lambda texts: np.array([[[words.index(w)] for w in text.split()] for text in texts]),
    )
    sentences = ["dogs run", "men run", "men sit"] * 400  # across the edge of a chunk
    scores = score_swaps(model, ToyParser(), sentences, {"subj": 0, "verb": 0}, Options())
    found = {role: (r["transfer"], r["clean"], r["cases"]) for role, r in scores["swap"].items()}
    nothing = (None, None, 0)
    drawn = [sentences[row].split() for row in np.random.default_rng(0).permutation(1200)]
    subj, verb = (sum(a[i] != b[i] for a, b in itertools.pairwise(drawn)) for i in range(2))
    assert found == {"subj": (1, 1, subj), "verb": (0, 0, verb), "dobj": nothing, "pobj": nothing}
    assert scores["swap_faithful"] is scores["swap_splice"] is None
    # Neighbours in a sorted file would nearly all be alike.
    in_order = score_swaps(model, ToyParser(), sorted(sentences), {"subj": 0}, Options())
    assert in_order["swap"]["subj"]["cases"] > 400
    assert scores["reconstruction"]["exact"] == 1


PEOPLE = [
    "i am tired",
    "the dog was here",
    "two men carry a box",
    "on monday , the girl who was ill always watches the birds",
    "we thought so",
    "she does n't sing",
    "they can swim",
    "the boy and the cat are running",
]


def test_agreement_has_cases_of_every_kind_and_knows_the_right_verb(parser):
    parses = parser.parse(PEOPLE)
    cases = {(c.a, c.b): c for seed in range(9) for c in agreement_cases(parses, seed)}
    found = {pair: (case.kind, case.expected) for pair, case in cases.items()}
    assert (
        found.items()
        >= {
            (0, 1): ("I", "is"),
            (7, 0): ("I", "am"),
            (1, 2): ("auxiliary", "were"),
            (5, 7): ("auxiliary", "do"),
            (2, 1): ("regular", "carries"),
            (3, 6): ("regular", "watch"),
            (3, 0): ("I", "watch"),
            (4, 1): ("past", "thought"),
        }.items()
    )
    # "I was", "I carry", "they thought", "the dog is" and a modal put nothing at stake.
    assert not found.keys() & {(1, 0), (2, 0), (4, 6), (1, 5), *((6, b) for b in range(8))}
    assert cases[4, 1].is_right("The dog thought so")
    assert not cases[4, 1].is_right("the dog thoughts so")
    assert cases[7, 0].is_right("I am running")
    assert not any(map(cases[7, 0].is_right, ["i are running", "i is running", "i running"]))


def test_a_verb_inside_the_new_subject_is_not_the_one_that_agrees(parser):
    cases = agreement_cases(parser.parse(["the men were here", PEOPLE[3]]), seed=0)
    (case,) = (case for case in cases if case.a == 0)
    assert case.is_right("the girl who was ill was here")
    assert not case.is_right("the girl who was ill were here")


def test_agreement_rests_on_hundreds_of_cases_in_prose(parser, shared):
    lines = (shared / "data/prose/valid.txt").read_text().splitlines()[:500]
    parses = parser.parse([tokenize(line) for line in lines])
    kinds = Counter(case.kind for case in set(agreement_cases(parses, seed=0)))
    assert kinds.pop("past") == 300
    assert kinds.total() == 600
    assert min(kinds.values()) >= 100 and len(kinds) == 3


def test_agreement_of_a_model_that_only_pastes(parser):
    texts = ["she walks", "they walk", "he slept", "i am"]
    words = " ".join(texts).split()
    model = Model(
        (2, 1),
        decode=lambda z: [" ".join(words[int(index)] for index in row[:, 0]) for row in z],
        encode=lambda texts: np.array([[[words.index(w)] for w in text.split()] for text in texts]),
    )
    found = score_swaps(model, parser, texts, {"subj": 0}, Options())["agreement"]
    assert (found["latent"], found["past_unchanged"]["latent"]) == (0, 1)
    assert found["cases"] == sum(of["cases"] for of in found["by_verb"].values()) == 7


def test_fluency_is_the_share_within_the_real_texts_90th_percentile():
    seen = []

    def judge(texts):
        seen.extend(texts)
        return [np.full(3, -float(text.split()[1].rstrip("."))) for text in texts]

    sets = {"real": [f"a {n} ." for n in range(100)], "made": ["a 5 .", "a 5 .", "b 95", ""]}
    found = fluency(sets, judge, lambda texts: np.array([t not in sets["real"] for t in texts]))
    assert found["real"]["fluency"] == 0.9
    made = [found["made"][key] for key in ("fluency", "distinct", "novel", "mean_length")]
    assert made == [0.5, 0.75, 0.5, 2]
    assert seen.count("A 5.") == 1


def test_intervals_cover_at_about_their_stated_rate():
    """Each sentence has five pairs that all agree, so resampling pairs would be overconfident."""
    truth = {"a": [0.7, 0.4, 0.1], "b": [0.2, 0.3, 0.6], "tie": [0.5, 0.5, 0.1]}
    rng, covered = np.random.default_rng(0), []
    for seed in range(300):
        counts = {
            label: Counts(5 * (rng.random((200, 3)) < row), np.full((200, 3), 5))
            for label, row in truth.items()
        }
        scores = score(counts, 3, seed=seed)
        checks = [
            (scores["influence_interval"]["a"][1], 0.4),
            (scores["gap_interval"]["b"], 0.3),
            (scores["gap_interval"]["tie"], 0),
            (scores["D_interval"], 0.6),
            (rate(list(rng.random(200) < 0.3), seed)[1], 0.3),
        ]
        covered.append([low <= value <= high for (low, high), value in checks])
    assert all(0.9 < share < 0.985 for share in np.mean(covered, axis=0))
