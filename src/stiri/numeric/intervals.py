"""Set operations on half-open intervals of reference positions.

A key is `chromosome_id << POSITION_BITS | position`, which puts a whole genome on one axis. An
interval set is represented by its edges, the increasing keys [start, end, start, end, ...].
Intervals that are not flattened, and may overlap, are called spans and have shape (intervals, 2).
"""

import numpy as np

from stiri.numeric.arrays import Int64Array

POSITION_BITS = 40
POSITION_MASK = (1 << POSITION_BITS) - 1
ALL_KEYS = np.array([0, 1 << 62])
NO_KEYS = ALL_KEYS[:0]


def merge_intervals(starts: Int64Array, ends: Int64Array) -> Int64Array:
    """Return the edges of the union of intervals, which may be unsorted, empty or overlapping."""
    is_nonempty = ends > starts
    starts, ends = np.sort(starts[is_nonempty]), np.sort(ends[is_nonempty])
    is_gap = starts[1:] > ends[:-1]
    return np.column_stack(
        [
            np.concatenate([starts[:1], starts[1:][is_gap]]),
            np.concatenate([ends[:-1][is_gap], ends[-1:]]),
        ]
    ).ravel()


def intersect_intervals(edges: Int64Array, other_edges: Int64Array) -> Int64Array:
    """Return the edges of the intersection of two interval sets, by a sweep over their edges.

    The intervals of `other_edges` that lie outside the range of `edges` cost no time.
    """
    if not len(edges):
        return edges
    start, stop = other_edges.searchsorted(edges[[0, -1]]).tolist()
    events = np.concatenate([edges, other_edges[start - start % 2 : stop + stop % 2]])
    order = events.argsort(kind="stable")
    # An even index opens an interval and an odd one closes it; both sets are open at depth 2.
    overlap_starts = np.flatnonzero((1 - 2 * (order & 1)).cumsum() == 2)
    spans = events[order[overlap_starts[:, None] + np.arange(2)]]
    return spans[spans[:, 0] < spans[:, 1]].ravel()


def subtract_intervals(edges: Int64Array, removed_edges: Int64Array) -> Int64Array:
    """Return the edges of the set difference `edges` minus `removed_edges`."""
    return intersect_intervals(edges, np.concatenate([ALL_KEYS[:1], removed_edges, ALL_KEYS[1:]]))
