"""Labels as users' tools give them, and the folds of probes."""

from decimal import Decimal

import numpy as np
import pyarrow
import pytest

from advae_jax import UserError
from advae_jax.evaluation.disentanglement import disentanglement
from advae_jax.studies.probes import FOLDS, cross_validated, folds_of, labelled_rows


class NotAvailable:
    """Like `pandas.NA`, which we don't depend on: it is neither equal nor unequal to anything."""

    __hash__ = object.__hash__

    def __eq__(self, other):
        return self

    __ne__ = __eq__

    def __bool__(self):
        raise TypeError("boolean value of NA is ambiguous")

    def __repr__(self):
        return "<NA>"


MISSING = [None, "", " ", np.nan, np.float32("nan"), "NaN", NotAvailable(), np.datetime64("NaT")]
MISSING += [np.ma.masked, pyarrow.scalar(None)]
ZEROS = [0, 0.0, -0.0, "0", " 0.0", np.float32(0), Decimal("0.00"), False, pyarrow.scalar(0)]


def test_equal_numbers_are_one_class_and_missing_values_are_none():
    column = [*ZEROS, *[1, 1.0, True, "1", np.int8(1)], *MISSING * 5]
    rows, classes = labelled_rows("x", column, np.arange(len(column)))
    assert (rows, classes.tolist()) == (list(range(14)), [0] * 9 + [1] * 5)


def test_labels_that_only_look_alike_stay_apart():
    column = ["1.1", "1.10", "01", "1", "10", "none", "None", "NA"] * 5
    assert len(set(labelled_rows("x", column, np.arange(40))[1])) == 8


@pytest.mark.parametrize("missing", MISSING, ids=repr)
def test_a_missing_value_is_no_class_of_a_factor(missing):
    truth = np.arange(60) % 2
    codes = np.stack([truth, np.zeros(60)], axis=1)[:, :, None]
    found = disentanglement(codes, {"x": [*truth[:40], *[missing] * 20]})
    assert found["informativeness"] == 1
    assert found["by_variable"]["mig"] == pytest.approx(1)


def test_codes_that_are_missing_are_refused():
    with pytest.raises(UserError, match="NaN"):
        disentanglement(np.full((40, 2, 1), np.nan), {"x": [0, 1] * 20})


@pytest.mark.parametrize("seed", range(5))
def test_every_fold_has_its_share_of_each_class_and_all_of_a_sentences_copies(seed):
    rng = np.random.default_rng(seed)
    of_sentence = rng.permutation(np.repeat([0, 1, 2], [100, 5, 10]))
    sentences = rng.permutation(np.repeat(np.arange(115), rng.integers(1, 4, 115)))
    folds = folds_of(of_sentence[sentences], sentences * 3, seed)
    assert len(set(zip(sentences, folds, strict=True))) == 115
    for fold in range(FOLDS):
        assert np.bincount(of_sentence[np.unique(sentences[folds == fold])]).tolist() == [20, 1, 2]
    assert (folds != folds_of(of_sentence[sentences], sentences * 3, seed + 1)).any()


def test_a_rare_class_is_spread_even_if_its_sentences_have_another_label_too():
    classes, groups = np.repeat([0, 1], [50, 5]), np.r_[:50, 10:15]
    assert sorted(folds_of(classes, groups, 0)[50:]) == list(range(FOLDS))
    assert cross_validated(classes[:, None] * 1.0, classes, groups, True, 0)[0] == 1
