import numpy as np
import pytest

from stiri.numeric.arrays import (
    expand_intervals,
    find_run_starts,
    group_indices,
    split_into_batches,
)


def test_expand_intervals_lists_every_position():
    assert expand_intervals(np.array([7, 3, 1]), np.array([2, 0, 3])).tolist() == [7, 8, 1, 2, 3]


@pytest.mark.parametrize(
    ("values", "expected"),
    [([], []), ([5], [0]), ([5, 5, 2, 5, 5], [0, 2, 3])],
    ids=["empty", "single", "recurring value"],
)
def test_find_run_starts(values, expected):
    assert find_run_starts(np.array(values, np.int64)).tolist() == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [([], []), ([2, 2, 5], [(2, [0, 1]), (5, [2])]), ([5, 2, 5], [(2, [1]), (5, [0, 2])])],
    ids=["empty", "sorted", "unsorted"],
)
def test_group_indices(values, expected):
    indices = np.arange(len(values))
    groups = group_indices(np.array(values, np.int64))
    assert [(value, indices[indexer].tolist()) for value, indexer in groups] == expected


def test_oversized_item_is_a_batch_of_its_own():
    batches = split_into_batches(np.array([2, 3, 9, 1, 1]), 5)
    assert batches == [slice(0, 2), slice(2, 3), slice(3, 5)]
