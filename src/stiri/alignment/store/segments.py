"""Operations on segment tables: sorting, flagging intervals and resolving overlaps."""

from collections.abc import Callable

import numpy as np

from stiri.alignment.store.segment_kernels import (
    CONFLICTING,
    DIAGONAL,
    DROP,
    ISOLATED,
    KEY,
    LENGTH,
    OFFSET,
    SOFT_MASKED,
    STATE,
    compare_copies,
    find_runs,
    split_segments,
)
from stiri.numeric.arrays import (
    Int64Array,
    UInt8Array,
    expand_intervals,
    split_into_batches,
)
from stiri.numeric.intervals import merge_intervals

# The number of columns whose copies are compared in one batch.
OVERLAP_BATCH_SIZE = 1 << 18
# The flags that a further copy can add to the first copy of a key.
_OVERLAP_FLAGS = (CONFLICTING, ISOLATED, SOFT_MASKED)


def get_end_keys(segments: Int64Array) -> Int64Array:
    return segments[:, KEY] + segments[:, LENGTH]


def mark_intervals(segments: Int64Array, edges: Int64Array, state: int) -> Int64Array:
    """Return the segments, split at `edges`, with `state` added inside the intervals."""
    return split_segments(segments, edges, state, 0) if len(edges) else segments


def clip_segments(segments: Int64Array, edges: Int64Array) -> Int64Array:
    return split_segments(segments, edges, 0, DROP)


def sort_segments(segments: Int64Array) -> Int64Array:
    keys = segments[:, KEY]
    if (keys[1:] >= keys[:-1]).all():
        return segments
    return segments.take(np.argsort(keys, kind="stable"), axis=0)


def find_run_margins(segments: Int64Array, margin: int) -> Int64Array:
    """Return the edges of the columns within `margin` columns of either end of a run."""
    runs = find_runs(segments)
    starts, ends, lengths = runs[:, KEY], get_end_keys(runs), runs[:, LENGTH]
    widths = np.where(runs[:, STATE] & ISOLATED, lengths, np.minimum(lengths, margin))
    return merge_intervals(
        np.concatenate([starts, ends - widths]), np.concatenate([starts + widths, ends])
    )


def resolve_overlaps(
    segments: Int64Array, read_bases: Callable[[Int64Array], UInt8Array]
) -> Int64Array:
    """Keep the first copy of each key, flagged as `compare_copies` describes.

    Args:
        read_bases: Returns the (species, columns) bases of a segment table.
    """
    starts, ends = segments[:, KEY], get_end_keys(segments)
    if (starts[1:] >= ends[:-1]).all():
        return segments
    covered_ends = np.concatenate([[0], np.maximum.accumulate(ends)[:-1]])
    overlap_lengths = np.clip(covered_ends - starts, 0, segments[:, LENGTH])
    copies = segments[overlap_lengths > 0]
    copies[:, LENGTH] = overlap_lengths[overlap_lengths > 0]
    unique = segments.copy()
    unique[:, KEY] += overlap_lengths
    unique[:, OFFSET] += overlap_lengths
    unique[:, LENGTH] -= overlap_lengths
    unique = unique[unique[:, LENGTH] > 0]

    overlapped = clip_segments(unique, merge_intervals(copies[:, KEY], get_end_keys(copies)))
    edges_by_batch = [
        _find_flagged_edges(overlapped[batch], copies, read_bases)
        for batch in split_into_batches(overlapped[:, LENGTH], OVERLAP_BATCH_SIZE)
    ]
    for flag in _OVERLAP_FLAGS:
        edges = np.concatenate([edges_by_flag[flag] for edges_by_flag in edges_by_batch])
        unique = mark_intervals(unique, merge_intervals(edges[::2], edges[1::2]), flag)
    return unique


def _find_flagged_edges(
    overlapped: Int64Array, copies: Int64Array, read_bases: Callable[[Int64Array], UInt8Array]
) -> dict[int, Int64Array]:
    """For each of `_OVERLAP_FLAGS`, return the edges of the keys of `overlapped` that gain it."""
    copies = clip_segments(copies, np.array([overlapped[0, KEY], get_end_keys(overlapped)[-1]]))
    bases, lengths = read_bases(overlapped), overlapped[:, LENGTH]
    keys = expand_intervals(overlapped[:, KEY], lengths)
    diagonals = overlapped[:, DIAGONAL].repeat(lengths)
    states = np.zeros(len(keys), np.int64)
    for batch in split_into_batches(copies[:, LENGTH], OVERLAP_BATCH_SIZE):
        start_columns = keys.searchsorted(copies[batch, KEY])
        compare_copies(
            bases, diagonals, copies[batch], read_bases(copies[batch]), start_columns, states
        )
    flagged_keys = {flag: keys[states & flag != 0] for flag in _OVERLAP_FLAGS}
    return {flag: merge_intervals(starts, starts + 1) for flag, starts in flagged_keys.items()}
