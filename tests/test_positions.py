"""The measure behind the verdict on whether variables attend to roles or to fixed positions."""

import runpy

import numpy as np
from helpers import ROOT

habit = runpy.run_path(str(ROOT / "benchmarks" / "positions.py"))["habit"]

# The role is usually at 2, 3 or 4. One sentence lacks it, and two have it elsewhere.
SPANS = [(2,), (3,), (4,), (4, 5), (), (7, 8), (0,)]


def test_a_variable_that_follows_its_role():
    found = habit(np.array([2, 3, 4, 4, 3, 8, 0]), SPANS)
    assert found == (range(2, 5), 5 / 7, 2, 0, 2)


def test_a_variable_that_stays_where_the_role_usually_is():
    found = habit(np.array([2, 3, 4, 4, 3, 3, 2]), SPANS)
    assert found == (range(2, 5), 1, 2, 2, 0)
