"""Array type aliases, and helpers for the arrays that describe rows, segments and intervals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type BoolArray = NDArray[np.bool_]
type UInt8Array = NDArray[np.uint8]
type Int64Array = NDArray[np.int64]
type UInt64Array = NDArray[np.uint64]
type RecordArray = NDArray[np.void]
# A view of one element of a RecordArray. Kernels access its fields as attributes, and other code
# by key.
type Record = Any


def create_record_dtype(*field_names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in field_names])


def compute_offsets(sizes: Int64Array) -> Int64Array:
    """Return the exclusive prefix sum of `sizes`: each item's offset in their concatenation."""
    return sizes.cumsum() - sizes


def expand_intervals(starts: Int64Array, sizes: Int64Array) -> Int64Array:
    """Return the concatenation of `range(start, start + size)` over all intervals."""
    return (starts - compute_offsets(sizes)).repeat(sizes) + np.arange(sizes.sum())


def find_run_starts(values: np.ndarray) -> Int64Array:
    """Return the index of the first element of each run of equal values."""
    is_run_start = np.ones(len(values), np.bool_)
    is_run_start[1:] = values[1:] != values[:-1]
    return np.flatnonzero(is_run_start)


def group_indices(values: Int64Array) -> list[tuple[int, slice | Int64Array]]:
    """Return each distinct value, in ascending order, with an indexer of its occurrences.

    If `values` is already sorted, the indexers are slices, so indexing with them copies nothing.
    """
    order = None if (values[1:] >= values[:-1]).all() else values.argsort(kind="stable")
    sorted_values = values if order is None else values[order]
    starts = find_run_starts(sorted_values).tolist()
    runs = map(slice, starts, [*starts[1:], len(values)], strict=False)
    return [(int(sorted_values[run.start]), run if order is None else order[run]) for run in runs]


def split_into_batches(sizes: Int64Array, max_batch_size: int) -> list[slice]:
    """Split items greedily into slices whose sizes sum to at most `max_batch_size`.

    An item that is larger than `max_batch_size` forms a batch of its own.
    """
    ends = np.cumsum(sizes)
    batches, start = [], 0
    while start < len(sizes):
        max_end = ends[start] - sizes[start] + max_batch_size
        stop = max(int(np.searchsorted(ends, max_end, side="right")), start + 1)
        batches.append(slice(start, stop))
        start = stop
    return batches
