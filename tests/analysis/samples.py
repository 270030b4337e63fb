"""Samples of runs that several tests share."""

import numpy as np
from hypothesis import strategies as st

from restartlab.analysis import RunLengths

TWO_CENSORED = RunLengths([1, 2, 4, 4], [True, True, False, False])
NINE_GIVE_UP = RunLengths([100] + [10] * 9, [True] + [False] * 9, [False] + [True] * 9)


def cut(cost, limit):
    return RunLengths(np.minimum(cost, limit), cost <= limit)


def _from_rows(rows):
    cost, kind = np.array([row[0] for row in rows]), np.array([row[1] for row in rows])
    return RunLengths(cost, kind == "solved", kind == "ended")


def any_runs(costs=None, kinds=("solved", "solved", "censored", "ended")):
    if costs is None:
        costs = st.integers(0, 30) | st.floats(0, 1e9)
    rows = st.lists(st.tuples(costs, st.sampled_from(kinds)), min_size=1, max_size=40)
    return rows.map(_from_rows)
