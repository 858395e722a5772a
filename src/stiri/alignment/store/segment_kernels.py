"""The layout of a segment table, and the compiled loops over it.

A segment table has shape (segments, `SEGMENT_FIELDS`) and is sorted by `KEY`. The terms are defined
in `stiri.alignment.store`.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.numeric.arrays import Int64Array, UInt8Array, UInt64Array
from stiri.numeric.bits import WORD_BITS, force_inline, make_low_mask, unpack_base_bits
from stiri.numeric.compilation import compile_kernel

# The fields of a segment. KEY is that of its first column, and OFFSET is
# `chunk_id << CHUNK_BITS | the index of its first column in the chunk`.
SEGMENT_FIELDS = 5
KEY, LENGTH, OFFSET, DIAGONAL, STATE = range(SEGMENT_FIELDS)

# The flags of a state. An ISOLATED column is adjacent to no other. Each flag from NEAR_GAP up is a
# reason to drop a column, and the highest one that is set is reported.
REVERSE_STRAND, ISOLATED = 1, 2
NEAR_GAP, SOFT_MASKED, EXCLUDED, CODING, NOT_INCLUDED, OUTSIDE_QUERY = (4 << n for n in range(6))
CONFLICTING, AMBIGUOUS, GAPPED, DUPLICATED, MISSING = (256 << n for n in range(5))
# A column with one of these flags cannot serve as a flank.
LOW_QUALITY = NEAR_GAP | SOFT_MASKED | CONFLICTING
# Given to `split_segments` in place of a state, it removes the columns.
DROP = -1

CHUNK_BITS = 20
CHUNK_MASK = (1 << CHUNK_BITS) - 1

# A track run is one integer. From the lowest bit up it holds the index of its first column
# (`CHUNK_BITS`), its state as an index into `TRACK_RUN_STATES` (`STATE_BITS`), and its diagonal.
TRACK_RUN_STATES = (0, SOFT_MASKED, AMBIGUOUS, GAPPED, DUPLICATED, MISSING)
STATE_BITS = 3


@force_inline
@compile_kernel
def hash_integer(value: int) -> int:
    """Apply the finaliser of SplitMix64 (Steele, Lea & Flood 2014)."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@force_inline
@compile_kernel
def _append_slice(
    segments: Int64Array, index: int, start: int, length: int, output: Int64Array, row: int
) -> int:
    """Copy columns [start, start + length) of a segment to `output[row]`; return `row + 1`."""
    output[row, KEY], output[row, LENGTH] = segments[index, KEY] + start, length
    output[row, OFFSET] = segments[index, OFFSET] + start
    output[row, DIAGONAL], output[row, STATE] = segments[index, DIAGONAL], segments[index, STATE]
    return row + 1


@force_inline
@compile_kernel
def _search_right(values: Int64Array, mask: int, target: int, hint: int) -> int:
    """Return `bisect_right(values & mask, target)`; in constant time if it is close to `hint`."""
    low = hint if hint and values[hint - 1] & mask <= target else 0
    high = hint + 1 if hint + 1 < len(values) and values[hint + 1] & mask > target else len(values)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] & mask <= target else (low, middle)
    return low


@compile_kernel
def apply_track(segments: Int64Array, track_runs: Int64Array, keep_unusable: bool) -> Int64Array:
    """Split one chunk's segments at the ends of a track's runs, adding its states and diagonals.

    Columns in which the track has no A, C, G or T are dropped unless `keep_unusable` is set.
    """
    output = np.empty((len(segments) + len(track_runs), SEGMENT_FIELDS), np.int64)
    count = run_index = 0
    for index in range(len(segments)):
        offset = start = segments[index, OFFSET] & CHUNK_MASK
        end = start + segments[index, LENGTH]
        run_index = _search_right(track_runs, CHUNK_MASK, start, run_index + 1) - 1
        while start < end:
            while track_runs[run_index + 1] & CHUNK_MASK <= start:
                run_index += 1
            stop = min(end, track_runs[run_index + 1] & CHUNK_MASK)
            value = track_runs[run_index] >> CHUNK_BITS
            state = max(segments[index, STATE], TRACK_RUN_STATES[value & (1 << STATE_BITS) - 1])
            if (
                state >= AMBIGUOUS
                and start > offset
                and count
                and output[count - 1, STATE] == state
            ):
                # Unusable columns are only counted, so their diagonals need not be kept apart.
                output[count - 1, LENGTH] += stop - start
            elif state < AMBIGUOUS or keep_unusable:
                count = _append_slice(segments, index, start - offset, stop - start, output, count)
                output[count - 1, DIAGONAL] = hash_integer(
                    segments[index, DIAGONAL] + (value >> STATE_BITS)
                )
                output[count - 1, STATE] = state
            start = stop
    return output[:count]


@compile_kernel
def split_segments(
    segments: Int64Array, edges: Int64Array, inside_state: int, outside_state: int
) -> Int64Array:
    """Split segments at `edges`, and add a state to each slice or, for `DROP`, remove it."""
    # Segments may overlap, so the output size has no cheap bound. An overflow costs a second pass.
    capacity = 2 * len(segments) + min(len(edges), 1024)
    while True:
        output = np.empty((capacity, SEGMENT_FIELDS), np.int64)
        count = edge_index = 0
        for index in range(len(segments)):
            key = start = segments[index, KEY]
            end = key + segments[index, LENGTH]
            edge_index = _search_right(edges, -1, start, edge_index)
            while start < end:
                while edge_index < len(edges) and edges[edge_index] <= start:
                    edge_index += 1
                stop = min(end, edges[edge_index]) if edge_index < len(edges) else end
                state = inside_state if edge_index & 1 else outside_state
                if state != DROP and count < capacity:
                    _append_slice(segments, index, start - key, stop - start, output, count)
                    output[count, STATE] |= state
                count += state != DROP
                start = stop
        if count <= capacity:
            return output[:count]
        capacity = count


@force_inline
@compile_kernel
def _is_adjacent_to_previous(segments: Int64Array, index: int) -> bool:
    return (
        0 < index < len(segments)
        and segments[index, KEY] == segments[index - 1, KEY] + segments[index - 1, LENGTH]
        and segments[index, DIAGONAL] == segments[index - 1, DIAGONAL]
        and not (segments[index, STATE] | segments[index - 1, STATE]) & ISOLATED
    )


@compile_kernel
def find_runs(segments: Int64Array) -> Int64Array:
    """Return a segment table in which adjacent segments are merged."""
    runs = np.empty_like(segments)
    count = 0
    for index in range(len(segments)):
        if _is_adjacent_to_previous(segments, index):
            runs[count - 1, LENGTH] += segments[index, LENGTH]
        else:
            count = _append_slice(segments, index, 0, segments[index, LENGTH], runs, count)
    return runs[:count]


@compile_kernel
def filter_sites(segments: Int64Array, include_flanks: bool) -> Int64Array:
    """Return the segments that no filter drops and, with `include_flanks`, their flanks."""
    output = np.empty((2 * len(segments), SEGMENT_FIELDS), np.int64)
    count = 0
    for index in range(len(segments)):
        length, state = segments[index, LENGTH], segments[index, STATE]
        if state < NEAR_GAP:
            count = _append_slice(segments, index, 0, length, output, count)
        elif include_flanks and not state & LOW_QUALITY:
            is_after_site = (
                _is_adjacent_to_previous(segments, index) and segments[index - 1, STATE] < NEAR_GAP
            )
            if is_after_site:
                count = _append_slice(segments, index, 0, 1, output, count)
            if (
                _is_adjacent_to_previous(segments, index + 1)
                and segments[index + 1, STATE] < NEAR_GAP
                and not (is_after_site and length == 1)
            ):
                count = _append_slice(segments, index, length - 1, 1, output, count)
    return output[:count]


@compile_kernel
def fill_column_flags(
    segments: Int64Array, is_adjacent: NDArray[np.bool_], strands: NDArray[np.int8]
) -> None:
    """Set `is_adjacent` and `strands` of the segments' columns. Both must start as all ones."""
    column = 0
    for index in range(len(segments)):
        stop, state = column + segments[index, LENGTH], segments[index, STATE]
        is_adjacent[column] = _is_adjacent_to_previous(segments, index)
        if state & ISOLATED:
            is_adjacent[column:stop] = False
        if state & ~ISOLATED:
            strands[column:stop] = -1 if state < NEAR_GAP else 0
        column = stop


@force_inline
@compile_kernel
def _read_plane_word(planes: UInt64Array, plane: int, offset: int) -> np.uint64:
    """Return 64 bits of a plane from any bit `offset`. The planes end with a word of padding."""
    word, shift = offset >> 6, np.uint64(offset & (WORD_BITS - 1))
    high_bits = planes[word + 1, plane] << np.uint64(1) << (np.uint64(WORD_BITS - 1) - shift)
    return planes[word, plane] >> shift | high_bits


@compile_kernel
def unpack_bases(
    planes: UInt64Array, segments: Int64Array, start_columns: Int64Array, bases: UInt8Array
) -> None:
    """Decode one track's bases for some segments of a chunk.

    Args:
        planes: (words, 2) the low and the high bits of 64 base codes per word.
        start_columns: (segments,) the index in `bases` at which to write each segment.
        bases: The output, with 64 bytes of padding at its end.
    """
    for index in range(len(segments)):
        offset, length = segments[index, OFFSET] & CHUNK_MASK, segments[index, LENGTH]
        for step in range(0, length, WORD_BITS):
            low = _read_plane_word(planes, 0, offset + step)
            high = _read_plane_word(planes, 1, offset + step)
            # A full word has its own branch, in which the constant mask compiles to a plain store.
            if length - step >= WORD_BITS:
                unpack_base_bits(
                    bases, start_columns[index] + step, low, high, make_low_mask(WORD_BITS)
                )
            else:
                unpack_base_bits(
                    bases, start_columns[index] + step, low, high, make_low_mask(length - step)
                )


@compile_kernel
def compare_copies(
    bases: UInt8Array,
    diagonals: Int64Array,
    copies: Int64Array,
    copy_bases: UInt8Array,
    start_columns: Int64Array,
    states: Int64Array,
) -> None:
    """Compare further copies of columns with the first copy, and add the outcome to `states`.

    A column gains the flags of each copy (such as `SOFT_MASKED`), `ISOLATED` if a diagonal differs,
    and `CONFLICTING` if a base differs.

    Args:
        bases, diagonals, states: (species, columns), (columns,) and (columns,), of the first copy.
        copies, copy_bases: The segments that repeat some of these columns, and their bases.
        start_columns: (copies,) the column of `bases` at which each of `copies` starts.
    """
    copy_column = 0
    for index in range(len(copies)):
        for column in range(start_columns[index], start_columns[index] + copies[index, LENGTH]):
            states[column] |= copies[index, STATE]
            if diagonals[column] != copies[index, DIAGONAL]:
                states[column] |= ISOLATED
            for row in range(len(bases)):
                if bases[row, column] != copy_bases[row, copy_column]:
                    states[column] |= CONFLICTING | ISOLATED
            copy_column += 1
