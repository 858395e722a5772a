"""Operations on interval sets, compared with Python sets of positions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stiri.numeric.intervals import intersect_intervals, merge_intervals, subtract_intervals

POSITIONS = st.sets(st.integers(0, 30))


def to_edges(positions):
    edges = [key for key in range(32) if (key in positions) != (key - 1 in positions)]
    return np.array(edges, np.int64)


@given(POSITIONS, POSITIONS)
def test_merge_equals_set_union(first, second):
    edges = np.append(to_edges(first), to_edges(second))
    assert merge_intervals(edges[::2], edges[1::2]).tolist() == to_edges(first | second).tolist()


@given(POSITIONS, POSITIONS)
def test_intersect_equals_set_intersection(first, second):
    actual = intersect_intervals(to_edges(first), to_edges(second))
    assert actual.tolist() == to_edges(first & second).tolist()


@given(POSITIONS, POSITIONS)
def test_subtract_equals_set_difference(first, second):
    actual = subtract_intervals(to_edges(first), to_edges(second))
    assert actual.tolist() == to_edges(first - second).tolist()
