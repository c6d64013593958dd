"""Fit, with a judge whose likes are known, and the phrases that it takes from a run."""

import numpy as np
import pytest

from advae_jax.evaluation.fit import Place, fit, is_new
from advae_jax.scoring.fit import redrawn

TOPICS, COUNT = 40, 301
RNG = np.random.default_rng(0)
TOPIC_OF = RNG.integers(TOPICS, size=COUNT)


def place(topic, row):
    """Sentences differ far more in length, and so in probability, than any phrase gains."""
    before = f"Topic {topic} {'very ' * (row % 50)}needs "
    return Place(f"{before}a{topic}.", (len(before), len(f"{before}a{topic}")))


PLACES = [place(topic, row) for row, topic in enumerate(TOPIC_OF)]


def judge(texts):
    """A word costs 3 nats. The last gains 4 with the number of the topic, and 9 if stock."""

    def of(words):
        bonus = 4 * (words[-1][1:] == words[1]) + 9 * (words[-1] == "thing")
        return np.array([-3.0] * len(words) + [bonus])

    return [of(text.rstrip(".").split()) for text in texts]


def test_the_writers_phrases_score_one_and_so_do_others_as_good():
    own = fit(PLACES, [one.phrase for one in PLACES], judge, counts=lambda *_: True)
    others = fit(PLACES, [f"quite a long b{topic}" for topic in TOPIC_OF], judge)
    for found in (own, others):
        assert [found["fit"], *found["fit_interval"]] == pytest.approx([1, 1, 1])
        assert (found["sentences"], found["no_draw"], found["copied"]) == (COUNT, 0, 0)
        assert found["commonest"] == found["commonest_written"] < 0.4


def test_blind_phrases_score_nothing_however_likely_they_are():
    blind = fit(PLACES, [f"b{topic}" for topic in RNG.permutation(TOPIC_OF)], judge)
    low, high = blind["fit_interval"]
    assert -0.1 < low <= 0 <= high < 0.1
    stock = fit(PLACES, ["the thing"] * COUNT, judge)
    assert (stock["fit"], stock["commonest"]) == (0, 1)


def test_copies_gain_nothing():
    for draws in ([f"that a{t}" for t in TOPIC_OF], [f"topic b{t}" for t in TOPIC_OF]):
        found = fit(PLACES, draws, judge)
        assert (found["fit"], found["copied"], found["no_draw"]) == (0, 1, 0)
    doctor = Place("The doctor saw the boy.", (15, 22))
    assert [is_new(doctor, draw) for draw in ("the saw", "a Doctor", "a BOY", "...")] == [
        1,
        0,
        0,
        0,
    ]


def test_drawing_only_for_short_sentences_earns_just_their_share():
    draws = [f"b{topic}" if row % 50 < 25 else None for row, topic in enumerate(TOPIC_OF)]
    found = fit(PLACES, draws, judge)
    assert found["no_draw"] == 150 / COUNT
    assert found["fit"] == pytest.approx(0.5, abs=0.03)
    assert 0.4 < found["fit_interval"][0] < found["fit"] < found["fit_interval"][1] < 0.6


def test_what_a_kind_of_sentence_shares_earns_nothing():
    draws = [f"b{topic}" for topic in TOPIC_OF]
    alike = [one._replace(kind=str(t)) for one, t in zip(PLACES, TOPIC_OF, strict=True)]
    twice = fit(alike * 2, draws * 2, judge)  # so that each kind has an even number
    assert twice["fit"] is None


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_sentences(count):
    assert fit(PLACES[:count], ["b1"] * count, judge)["fit"] is None


@pytest.mark.parametrize("role", ["subj", "verb", "dobj"])
def test_a_draw_is_what_the_latent_edit_wrote_in_the_role(default_run, run, parser, role):
    for model in (default_run, run):  # with a frame, and with the parser's spans
        held_out = model.workdir.held_out("test")[:60]
        places, draws = redrawn(model, model.priors[0], role, held_out, parser, most=20)
        assert len(places) == 20
        texts = [one.text for one in places]
        edits = model.resample(texts, role, ban_unknown=True)
        phrases = [
            (one.phrase, old[role], draw, new[role])
            for one, draw, old, new in zip(
                places, draws, *map(model.phrases, (texts, [e.text for e in edits])), strict=True
            )
        ]
        assert np.mean([ours == parsed for ours, parsed, _, _ in phrases]) >= 0.7, phrases
        assert np.mean([ours == parsed for _, _, ours, parsed in phrases]) >= 0.7, phrases


def test_a_word_in_a_contractions_place_gets_a_space():
    place = Place("It's fine.", (2, 4))
    assert [place.filled(phrase) for phrase in ("seems", "'s")] == ["It seems fine.", "It's fine."]
