"""Writing and reading chunks.

On disk a chunk is a header followed by its frames: the segments, and then each track's runs and
planes. The header has three int64 per frame: its file offset, its size, and whether it is stored
uncompressed. Frames are compressed separately, so a species is read without reading the others.
"""

import mmap
import struct
from collections.abc import Callable, Hashable, Sequence
from compression import zstd
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from cachetools import LRUCache

from stiri.alignment.store.segment_kernels import (
    CHUNK_BITS,
    KEY,
    LENGTH,
    OFFSET,
    SEGMENT_FIELDS,
    apply_track,
    unpack_bases,
)
from stiri.alignment.store.segments import clip_segments, sort_segments
from stiri.errors import InputError
from stiri.numeric.arrays import (
    Int64Array,
    UInt8Array,
    UInt64Array,
    compute_offsets,
    expand_intervals,
    group_indices,
)
from stiri.numeric.bits import WORD_BITS
from stiri.numeric.intervals import POSITION_BITS, POSITION_MASK

CELL_BITS = 20
MAX_CELL_SEGMENTS = 1 << 22
# The limit on the decoded arrays in the cache and, separately, on the resident pages of a shard.
MAX_CACHE_BYTES = 1 << 27
_HEADER_ENTRY = struct.Struct("3q")
# The kernel maps about this much around each page fault.
_FAULT_AROUND_BYTES = 1 << 16
# The approximate size of an array object, which matters when chunks are tiny.
_ARRAY_OVERHEAD_BYTES = 500


class ChunkIndex(NamedTuple):
    """The index of a store, with one entry for each pair of a cell and a chunk that overlaps it.

    Attributes:
        cells, chunk_ids, column_counts: (entries,) sorted by cell. A column count is approximate.
        shard_indices, file_offsets: (chunks,) each chunk's shard, and its offset in that file.
        chromosome_ids: The store's id for each chromosome of each shard, or -1 if it is not chosen.
        chromosome_offsets: For each shard, the index in `chromosome_ids` of its first chromosome.
    """

    cells: Int64Array
    chunk_ids: Int64Array
    column_counts: Int64Array
    shard_indices: Int64Array
    file_offsets: Int64Array
    chromosome_ids: Int64Array
    chromosome_offsets: Int64Array


def compress_array(array: np.ndarray, level: int = -1) -> bytes:
    return zstd.compress(array.data, level)


def decompress_array(frame: bytes | memoryview) -> Int64Array:
    return np.frombuffer(zstd.ZstdDecompressor().decompress(frame), np.int64)


def write_chunk(
    segments: Int64Array, runs: list[Int64Array], planes: UInt64Array, stream: IO[bytes]
) -> None:
    """Write a chunk, given each track's `runs` and its `planes` of shape (words, 2).

    Track runs are compressed only if they are many, and planes only if the species is often absent.
    """
    arrays: list[tuple[np.ndarray, bool]] = [(segments, False)]
    for track_runs, track_planes in zip(runs, planes, strict=True):
        is_dense = 4 * np.count_nonzero(track_planes[::8]) > 3 * track_planes[::8].size
        arrays += [(track_runs, 2 * track_runs.size < track_planes.size), (track_planes, is_dense)]
    del arrays[-1]  # The reference track has no planes.
    frames = [array.data.cast("B") if is_raw else compress_array(array) for array, is_raw in arrays]
    sizes = np.array(list(map(len, frames)))
    offsets = stream.tell() + _HEADER_ENTRY.size * len(frames) + compute_offsets(sizes)
    header = np.column_stack([offsets, sizes, [is_raw for _, is_raw in arrays]])
    stream.writelines([header.tobytes(), *frames])


class ChunkReader:
    """Reads segments and bases from the chunks of a store, through a shared LRU cache."""

    def __init__(self, shard_paths: list[Path], species_count: int, index: ChunkIndex) -> None:
        self.index, self._shard_paths, self._reference_track = index, shard_paths, species_count
        # LRUCache rejects an item larger than itself. With the size capped, it evicts all others.
        self._cache: LRUCache[Hashable, Int64Array] = LRUCache(
            MAX_CACHE_BYTES,
            lambda array: min(array.nbytes + _ARRAY_OVERHEAD_BYTES, MAX_CACHE_BYTES),
        )
        self._mapping, self._mapped_shard, self._resident_bytes = memoryview(b""), -1, 0

    def get_cached(self, key: Hashable, compute: Callable[[], Int64Array]) -> Int64Array:
        if (array := self._cache.get(key)) is None:
            array = self._cache[key] = compute()
        return array

    def _read_frame(self, chunk_id: int, frame_index: int) -> Int64Array:
        shard_index = self.index.shard_indices.item(chunk_id)
        # Pages count as the memory of this process while they are mapped, so remap to release them.
        if shard_index != self._mapped_shard or self._resident_bytes > MAX_CACHE_BYTES:
            with self._shard_paths[shard_index].open("rb", buffering=0) as stream:
                self._mapping = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
            self._mapped_shard, self._resident_bytes = shard_index, 0
        offset, size, is_raw = _HEADER_ENTRY.unpack_from(
            self._mapping, self.index.file_offsets.item(chunk_id) + _HEADER_ENTRY.size * frame_index
        )
        frame = self._mapping[offset : offset + size]
        self._resident_bytes += size + _FAULT_AROUND_BYTES
        if is_raw:
            return np.frombuffer(frame, np.int64)
        try:
            return self.get_cached((chunk_id, frame_index), lambda: decompress_array(frame))
        except zstd.ZstdError:
            raise InputError(
                f"The shard {self._shard_paths[shard_index]} is damaged: a frame cannot be "
                "decompressed. Delete it and run again."
            ) from None

    def _read_segments(self, chunk_id: int) -> Int64Array:
        """Return a chunk's segments on the chosen chromosomes, with store-wide keys."""
        segments = self._read_frame(chunk_id, 0).reshape(-1, SEGMENT_FIELDS).copy()
        offset = self.index.chromosome_offsets[self.index.shard_indices[chunk_id]]
        chromosome_ids = self.index.chromosome_ids[offset + (segments[:, KEY] >> POSITION_BITS)]
        segments[:, KEY] = chromosome_ids << POSITION_BITS | segments[:, KEY] & POSITION_MASK
        segments[:, OFFSET] += chunk_id << CHUNK_BITS
        return sort_segments(segments[chromosome_ids >= 0])

    def find_copies(
        self, rows: Sequence[int], edges: Int64Array, keep_unusable: bool
    ) -> Int64Array:
        """Return the segments of every copy of the keys in `edges`, for the species in `rows`.

        Columns in which a species has no A, C, G or T are dropped unless `keep_unusable` is set.
        """
        starts = self.index.cells.searchsorted(edges[::2] >> CELL_BITS)
        stops = self.index.cells.searchsorted(edges[1::2] - 1 >> CELL_BITS, side="right")
        starts[1:] = np.maximum(starts[1:], stops[:-1])
        entries = expand_intervals(starts, stops - starts)
        capacity = MAX_CELL_SEGMENTS * len(set(self.index.cells[entries].tolist()))
        tables = [np.empty((0, SEGMENT_FIELDS), np.int64)]
        for chunk_id in dict.fromkeys(self.index.chunk_ids[entries].tolist()):
            segments = clip_segments(
                self.get_cached(chunk_id, partial(self._read_segments, chunk_id)), edges
            )
            for track in (self._reference_track, *rows):
                if len(segments):
                    track_runs = self._read_frame(chunk_id, 2 * track + 1)
                    segments = apply_track(segments, track_runs, keep_unusable)
            tables.append(segments)
            capacity -= len(segments)
            if capacity < 0:
                raise InputError(
                    f"One megabase of the reference is aligned in over {MAX_CELL_SEGMENTS:,} "
                    "overlapping pieces. Filter the alignment to a single copy of the reference."
                )
        return sort_segments(np.concatenate(tables))

    def unpack_into(
        self, segments: Int64Array, start_columns: Int64Array, outputs: list[tuple[int, UInt8Array]]
    ) -> None:
        """Write the segments' bases at `start_columns` of each (species row, output array).

        Each output array needs `WORD_BITS` bytes of padding at its end.
        """
        # Chunks are the outer loop, so that each shard is mapped once for all the species.
        for chunk_id, indices in group_indices(segments[:, OFFSET] >> CHUNK_BITS):
            chunk_segments, chunk_columns = segments[indices], start_columns[indices]
            for row, bases in outputs:
                planes = self._read_frame(chunk_id, 2 * row + 2).view(np.uint64).reshape(-1, 2)
                unpack_bases(planes, chunk_segments, chunk_columns, bases)

    def read_bases(self, rows: Sequence[int], segments: Int64Array) -> UInt8Array:
        """Return the (rows, columns) base codes of the concatenated segments."""
        width = int(segments[:, LENGTH].sum())
        bases = np.empty(len(rows) * width + WORD_BITS, np.uint8)
        outputs = [(row, bases[index * width :]) for index, row in enumerate(rows)]
        self.unpack_into(segments, compute_offsets(segments[:, LENGTH]), outputs)
        return bases[:-WORD_BITS].reshape(len(rows), width)
