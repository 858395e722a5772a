"""Finding, counting and loading the sites that a subset of a store's species share."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stiri.alignment.store.chunks import (
    CELL_BITS,
    ChunkIndex,
    ChunkReader,
    compress_array,
    decompress_array,
)
from stiri.alignment.store.segment_kernels import (
    AMBIGUOUS,
    CHUNK_BITS,
    CODING,
    DROP,
    LENGTH,
    MISSING,
    NEAR_GAP,
    OFFSET,
    OUTSIDE_QUERY,
    REVERSE_STRAND,
    STATE,
    fill_column_flags,
    filter_sites,
    split_segments,
)
from stiri.alignment.store.segments import (
    clip_segments,
    find_run_margins,
    get_end_keys,
    mark_intervals,
    resolve_overlaps,
)
from stiri.annotation.class_sites import ClassSites
from stiri.numeric.arrays import Int64Array, find_run_starts, group_indices, split_into_batches
from stiri.numeric.intervals import ALL_KEYS, NO_KEYS, merge_intervals
from stiri.tile import Columns

# The approximate number of aligned reference bases in a window.
WINDOW_SIZE = 1 << 21
_STATE_COUNT = 2 * MISSING


class SiteCounts(NamedTuple):
    """The result of one pass over the store for a subset of species and a site class.

    Attributes:
        window_offsets: (windows + 1,) the number of sites before each window, and the total.
        compressed_intervals: For each window, the delta-encoded, compressed array that
            `Sites._get_intervals` returns.
        bases_by_state: The number of reference bases in each state. A usable key counts once.
        repeated_base_count: The number of further copies of usable keys.
        usable_shards: The indices of the shards that have a column with A, C, G or T in every
            species.
    """

    window_offsets: Int64Array
    compressed_intervals: list[bytes]
    bases_by_state: Int64Array
    repeated_base_count: int
    usable_shards: set[int]


def compute_window_bounds(index: ChunkIndex) -> Int64Array:
    """Return the (windows + 1,) keys that divide the genome into windows."""
    cell_starts = find_run_starts(index.cells)
    batches = split_into_batches(np.add.reduceat(index.column_counts, cell_starts), WINDOW_SIZE)
    first_cells = index.cells[cell_starts[[batch.start for batch in batches[1:]]]]
    return np.concatenate([ALL_KEYS[:1], first_cells << CELL_BITS, ALL_KEYS[1:]])


def count_bases_by_state(segments: Int64Array) -> Int64Array:
    return np.bincount(segments[:, STATE], segments[:, LENGTH], _STATE_COUNT).astype(np.int64)


def load_segments(reader: ChunkReader, rows: Sequence[int], segments: Int64Array) -> Columns:
    bases = reader.read_bases(rows, segments)
    is_adjacent, strands = np.ones(bases.shape[1], np.bool_), np.ones(bases.shape[1], np.int8)
    fill_column_flags(segments, is_adjacent, strands)
    return Columns(bases, is_adjacent, strands)


class Sites:
    """The sites of a subset of species and one site class, indexed from 0 in key order.

    With no species, these are the aligned reference positions that no mask drops.

    Args:
        windows: The bounds from `compute_window_bounds`.
        masks: For each state flag, the edges of the keys that it applies to.
        rows: The indices of the species in the store.
    """

    def __init__(
        self,
        reader: ChunkReader,
        windows: Int64Array,
        masks: dict[int, Int64Array],
        gap_margin: int,
        rows: Sequence[int],
        site_class: ClassSites,
    ) -> None:
        self.reader, self.windows, self.gap_margin = reader, windows, gap_margin
        self.rows, self.site_class = tuple(rows), site_class
        self._masks = masks | {
            CODING: NO_KEYS if site_class.is_coding else masks.get(CODING, NO_KEYS),
            REVERSE_STRAND: site_class.reverse_edges,
        }

    def _find_copies(self, edges: Int64Array, keep_unusable: bool = False) -> Int64Array:
        # The padding covers the flanks of the intervals, and every run end within their gap margin.
        padding = self.gap_margin + 1
        return self.reader.find_copies(
            self.rows, merge_intervals(edges[::2] - padding, edges[1::2] + padding), keep_unusable
        )

    def _apply_filters(
        self, copies: Int64Array, edges: Int64Array, outside_state: int
    ) -> Int64Array:
        """Reduce usable `copies` to one per key, and flag every reason to drop it."""
        segments = resolve_overlaps(copies, partial(self.reader.read_bases, self.rows))
        if self.gap_margin:
            segments = mark_intervals(
                segments, find_run_margins(segments, self.gap_margin), NEAR_GAP
            )
        segments = split_segments(segments, edges, 0, outside_state)
        for state, mask_edges in self._masks.items():
            segments = mark_intervals(segments, mask_edges, state)
        return segments

    def find_segments(self, edges: Int64Array, include_flanks: bool = False) -> Int64Array:
        """Return the segments of the sites in `edges`, which must lie within the site class."""
        return filter_sites(
            self._apply_filters(self._find_copies(edges), edges, OUTSIDE_QUERY), include_flanks
        )

    def load(self, segments: Int64Array) -> Columns:
        return load_segments(self.reader, self.rows, segments)

    @cached_property
    def counts(self) -> SiteCounts:
        window_offsets, compressed_intervals, usable_shards = [0], [], set()
        bases_by_state, repeated_base_count = np.zeros(_STATE_COUNT, np.int64), 0
        for window in pairwise(self.windows):
            edges = self.site_class.intersect(np.array(window))
            copies = self._find_copies(edges, keep_unusable=True)
            usable_copies = copies.compress(copies[:, STATE] < AMBIGUOUS, axis=0)
            segments = self._apply_filters(usable_copies, edges, DROP)

            copy_counts = count_bases_by_state(clip_segments(copies, edges))
            bases_by_state += count_bases_by_state(segments)
            bases_by_state[AMBIGUOUS:] += copy_counts[AMBIGUOUS:]
            repeated_base_count += int(copy_counts[:AMBIGUOUS].sum() - segments[:, LENGTH].sum())
            chunk_ids = usable_copies[:, OFFSET] >> CHUNK_BITS
            usable_shards.update(
                self.reader.index.shard_indices[chunk_ids[find_run_starts(chunk_ids)]].tolist()
            )

            sites = filter_sites(segments, False)
            deltas = np.r_[0, np.diff(get_end_keys(sites), prepend=0), 0, sites[:, LENGTH]]
            compressed_intervals.append(compress_array(deltas, level=1))
            window_offsets.append(window_offsets[-1] + int(sites[:, LENGTH].sum()))
        return SiteCounts(
            np.array(window_offsets),
            compressed_intervals,
            bases_by_state,
            repeated_base_count,
            usable_shards,
        )

    def _get_intervals(self, window_index: int) -> Int64Array:
        """Return the end key of each interval of a window's sites, and its sites up to that key.

        The shape is (2, intervals + 1). The first entry is an empty interval that ends at key 0.
        """
        compressed = self.counts.compressed_intervals[window_index]
        return self.reader.get_cached(
            compressed, lambda: decompress_array(compressed).reshape(2, -1).cumsum(axis=1)
        )

    def __len__(self) -> int:
        return int(self.counts.window_offsets[-1])

    def count_before(self, keys: Int64Array) -> Int64Array:
        """Return the number of sites before each key."""
        window_indices = self.windows[:-1].searchsorted(keys, side="right") - 1
        counts = self.counts.window_offsets[window_indices]
        for window_index, indices in group_indices(window_indices):
            end_keys, totals = self._get_intervals(window_index)
            previous = end_keys.searchsorted(keys[indices], side="right") - 1
            current = np.minimum(previous + 1, len(totals) - 1)
            counts[indices] += np.maximum(
                totals[previous], totals[current] - np.maximum(end_keys[current] - keys[indices], 0)
            )
        return counts

    def count_within(self, edges: Int64Array) -> Int64Array:
        """Return the number of sites in each interval, given as edges or as spans."""
        return np.diff(self.count_before(edges.ravel()).reshape(-1, 2))[:, 0]

    def find_keys(self, site_indices: Int64Array) -> Int64Array:
        window_indices = self.counts.window_offsets.searchsorted(site_indices, side="right") - 1
        # Each entry starts as the site's index within its window.
        keys = site_indices - self.counts.window_offsets[window_indices]
        for window_index, indices in group_indices(window_indices):
            end_keys, totals = self._get_intervals(window_index)
            current = totals.searchsorted(keys[indices], side="right")
            keys[indices] += end_keys[current] - totals[current]
        return keys
