"""Kernels that project rows onto the reference, and pack them into a chunk.

A chunk has one column per reference base, and one track per species. A track stores two bits per
base, in two bit planes, and a run-length encoding of each column's state and diagonal. A last track
holds the states that the reference gives a column, whether or not it is a selected species.

Rows are records of `rows.ROW_DTYPE`. They are processed 64 columns at a time, as words in which bit
i describes column i. A block whose reference is on the minus strand is reverse-complemented.
"""

from typing import NamedTuple

import numpy as np

from stiri.alignment.readers.text_kernels import (
    BASE_LETTERS,
    CASE_BIT,
    DASH,
    DOT,
    MATCH_ANY_CASE,
    MATCH_EXACT,
    TILDE,
)
from stiri.alignment.store.segment_kernels import (
    CHUNK_BITS,
    KEY,
    LENGTH,
    OFFSET,
    STATE_BITS,
    TRACK_RUN_STATES,
    hash_integer,
)
from stiri.numeric.arrays import (
    Int64Array,
    Record,
    RecordArray,
    UInt8Array,
    UInt64Array,
    create_record_dtype,
)
from stiri.numeric.bits import (
    WORD_BITS,
    count_bits,
    count_trailing_zeros,
    force_inline,
    make_low_mask,
    match_bytes,
    reverse_bits,
)
from stiri.numeric.compilation import compile_kernel
from stiri.numeric.intervals import POSITION_BITS

PACKING_STATE_DTYPE = create_record_dtype(
    "row_index",  # the reference row at which to resume
    "first_column",  # the column of that row's block at which to resume
    "next_key",  # the key of the reference's next base
    "column_count",  # in the chunk
    "segment_count",  # in the chunk
)

_USABLE, _SOFT_MASKED, _AMBIGUOUS, _GAPPED, _DUPLICATED, _MISSING = range(len(TRACK_RUN_STATES))
_A, _C, _G, _T = BASE_LETTERS


class ChunkBuffers(NamedTuple):
    """The preallocated arrays of the chunk that is being packed."""

    planes: UInt64Array  # (tracks, word capacity, 2): the low and the high bit of each base
    runs: Int64Array  # (tracks, run capacity)
    run_counts: Int64Array  # (tracks,)
    segments: Int64Array  # (run capacity, segment fields): the columns' reference positions


@force_inline
@compile_kernel
def _extract_bits(word: np.uint64, width: int, is_reversed: bool) -> np.uint64:
    """Return the lowest `width` bits of `word`, in reverse order if `is_reversed`."""
    return (
        reverse_bits(word) >> np.uint64(WORD_BITS - width)
        if is_reversed
        else word & make_low_mask(width)
    )


@force_inline
@compile_kernel
def _match_residues(
    text: UInt8Array, offset: int, width: int, are_dots_bases: bool, is_reversed: bool
) -> np.uint64:
    """Return the word that marks the non-gap columns of `text[offset : offset + width]`."""
    gaps = match_bytes(text, offset, MATCH_EXACT, DASH) | match_bytes(
        text, offset, MATCH_EXACT, TILDE
    )
    if not are_dots_bases:
        gaps |= match_bytes(text, offset, MATCH_EXACT, DOT)
    return _extract_bits(~gaps, width, is_reversed)


@force_inline
@compile_kernel
def _encode_bases(
    text: UInt8Array, offset: int, width: int, is_reversed: bool
) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """Encode `text[offset : offset + width]`, or its reverse complement, as four words.

    Returns:
        The columns with A, C, G or T; the lower-case columns; and the low and the high bits of the
        base codes (A = 0, C = 1, G = 2, T = 3).
    """
    a = match_bytes(text, offset, MATCH_ANY_CASE, _A)
    c = match_bytes(text, offset, MATCH_ANY_CASE, _C)
    g = match_bytes(text, offset, MATCH_ANY_CASE, _G)
    t = match_bytes(text, offset, MATCH_ANY_CASE, _T)
    return (
        _extract_bits(a | c | g | t, width, is_reversed),
        _extract_bits(match_bytes(text, offset, CASE_BIT, CASE_BIT), width, is_reversed),
        _extract_bits(g | a if is_reversed else c | t, width, is_reversed),
        _extract_bits(c | a if is_reversed else g | t, width, is_reversed),
    )


@force_inline
@compile_kernel
def _append_bases(
    planes: UInt64Array, track: int, offset: int, low_bits: np.uint64, high_bits: np.uint64
) -> None:
    """Write up to 64 bases to a track, from the column `offset`."""
    word, shift = np.uint64(offset >> 6), np.uint64(offset & (WORD_BITS - 1))
    # The carry is shifted in two steps, because a shift by 64 is undefined.
    step, carry_shift = np.uint64(1), np.uint64(WORD_BITS - 1) - shift
    planes[track, word, 0] |= low_bits << shift
    planes[track, word, 1] |= high_bits << shift
    planes[track, word + step, 0] = low_bits >> step >> carry_shift
    planes[track, word + step, 1] = high_bits >> step >> carry_shift


@force_inline
@compile_kernel
def _append_run(chunk: ChunkBuffers, track: int, offset: int, value: int) -> None:
    """Start a run at the column `offset`, unless the track's last run has the same value."""
    count, run = chunk.run_counts[track], value << CHUNK_BITS | offset
    chunk.runs[track, count] = run
    chunk.run_counts[track] += (count == 0) | (
        (chunk.runs[track, count - 1] ^ run) >> CHUNK_BITS != 0
    )


@force_inline
@compile_kernel
def _pack_row(
    text: UInt8Array,
    row: Record,
    text_shift: int,
    column_count: int,
    is_reversed: bool,
    reference_words: UInt64Array,
    mark_soft_masked: bool,
    chunk: ChunkBuffers,
    track: int,
    offset: int,
) -> None:
    """Append the columns of `row` in which the reference has a base to a track.

    This also advances `row.diagonal` by the row's insertions minus its deletions.

    Args:
        text_shift: The offset in the row's text at which to start; the end, if `is_reversed`.
        column_count: The number of alignment columns to process.
        reference_words: Marks those columns in which the reference has a base.
        offset: The track's first free column.
    """
    origin, diagonal = row.text_start + text_shift, row.diagonal
    are_dots_bases, is_reference_track = row.dot_base_count > 0, track == len(chunk.runs) - 1
    soft_filter = make_low_mask(WORD_BITS if mark_soft_masked else 0)
    unit, column = np.uint64(1), 0
    while column < column_count:
        width, in_reference = min(WORD_BITS, column_count - column), reference_words[column >> 6]
        start = origin - column - width if is_reversed else origin + column
        usable, soft, low_bits, high_bits = _encode_bases(text, start, width, is_reversed)
        residues = _match_residues(text, start, width, are_dots_bases, is_reversed)
        # An ambiguous reference base matters only in the reference species' own track.
        usable = residues if is_reference_track else usable
        soft &= usable & soft_filter
        # A run ends wherever one of the four words changes from one column to the next.
        boundaries = ~unit & (
            (residues ^ residues << unit)
            | (usable ^ usable << unit)
            | (soft ^ soft << unit)
            | (in_reference ^ in_reference << unit)
        )
        run_start = 0
        while run_start < width:
            length = min(count_trailing_zeros(boundaries), width) - run_start
            shift = np.uint64(run_start)
            if not in_reference >> shift & unit:
                diagonal += length if residues >> shift & unit else 0
            elif usable >> shift & unit:
                run_state = _SOFT_MASKED if soft >> shift & unit else _USABLE
                _append_run(chunk, track, offset, diagonal << STATE_BITS | run_state)
                in_run = make_low_mask(length)
                low_run, high_run = low_bits >> shift & in_run, high_bits >> shift & in_run
                _append_bases(chunk.planes, track, offset, low_run, high_run)
                offset += length
            else:
                run_state = _AMBIGUOUS if residues >> shift & unit else _GAPPED
                _append_run(chunk, track, offset, run_state)
                diagonal -= length if run_state == _GAPPED else 0
                offset += length
            boundaries &= boundaries - unit
            run_start += length
        column += WORD_BITS
        # The fast path: between close species, most words only extend a final usable run.
        if usable & in_reference & ~soft > make_low_mask(WORD_BITS - 1):
            while column + WORD_BITS <= column_count:
                start = origin - column - WORD_BITS if is_reversed else origin + column
                usable, soft, low_bits, high_bits = _encode_bases(
                    text, start, WORD_BITS, is_reversed
                )
                if ~(usable & reference_words[column >> 6] & ~(soft & soft_filter)):
                    break
                _append_bases(chunk.planes, track, offset, low_bits, high_bits)
                offset, column = offset + WORD_BITS, column + WORD_BITS
    row.diagonal = diagonal


@force_inline
@compile_kernel
def _index_block(
    rows: RecordArray, row_index: int, first_row_indices: Int64Array, copy_counts: Int64Array
) -> None:
    """Find each species' first row and number of rows, in the block of `rows[row_index]`."""
    block_id = rows[row_index].block_id
    copy_counts.fill(0)
    while row_index + 1 < len(rows) and rows[row_index + 1].block_id == block_id:
        row_index += 1
    while row_index >= 0 and rows[row_index].block_id == block_id:
        first_row_indices[rows[row_index].species_index] = row_index
        copy_counts[rows[row_index].species_index] += 1
        row_index -= 1


@compile_kernel
def pack_blocks(
    text: UInt8Array,
    rows: RecordArray,
    reference_index: int,
    keep_first: bool,
    mark_soft_masked: bool,
    batch_size: int,
    chunk: ChunkBuffers,
    state: Record,
) -> bool:
    """Append a column to `chunk` for each reference base, until it is full or the rows end.

    Args:
        reference_index: The reference's species index.
        keep_first: Use the first row of a species that has several in a block, instead of marking
            the block as duplicated.
        mark_soft_masked: Give lower-case bases a state of their own.
        batch_size: The number of alignment columns between two checks of the chunk's capacity.
        state: A record of PACKING_STATE_DTYPE, updated in place.

    Returns:
        Whether all rows are packed. If not, call again with an empty chunk and the same `state`.
    """
    track_count, run_capacity = chunk.runs.shape
    first_row_indices, copy_counts = (
        np.empty(track_count, np.int64),
        np.empty(track_count, np.int64),
    )
    reference_words = np.empty(batch_size // WORD_BITS + 1, np.uint64)
    block_id = -1
    for row_index in range(state.row_index, len(rows)):
        reference = rows[row_index]
        if reference.species_index != reference_index:
            continue
        if reference.block_id != block_id:
            block_id = reference.block_id
            _index_block(rows, row_index, first_row_indices, copy_counts)
        is_reference_duplicated = copy_counts[reference_index] > 1 and not (
            keep_first and row_index == first_row_indices[reference_index]
        )
        is_reversed = reference.strand < 0
        position = -reference.start - reference.size if is_reversed else reference.start
        for first_column in range(state.first_column, reference.width, batch_size):
            offset = state.column_count
            column_count = min(batch_size, reference.width - first_column)
            if (
                offset + column_count + 2 * WORD_BITS > WORD_BITS * chunk.planes.shape[1]
                or max(chunk.run_counts.max(), state.segment_count) + column_count >= run_capacity
            ):
                state.row_index, state.first_column = row_index, first_column
                return False

            text_shift = reference.width - first_column if is_reversed else first_column
            base_count, origin = 0, reference.text_start + text_shift
            for column in range(0, column_count, WORD_BITS):
                width = min(WORD_BITS, column_count - column)
                start = origin - column - width if is_reversed else origin + column
                reference_words[column >> 6] = residues = _match_residues(
                    text, start, width, reference.dot_base_count > 0, is_reversed
                )
                base_count += count_bits(residues)

            for track in range(track_count):
                is_reference_track = track == track_count - 1
                species_index = reference_index if is_reference_track else track
                copy_count = copy_counts[species_index]
                is_duplicated = is_reference_duplicated or (copy_count > 1 and not keep_first)
                run_state = (
                    _MISSING if not copy_count else _DUPLICATED if is_duplicated else _USABLE
                )
                if run_state != _USABLE or (is_reference_track and not mark_soft_masked):
                    if base_count:
                        _append_run(chunk, track, offset, run_state)
                    continue
                row = rows[first_row_indices[species_index]]
                if first_column == 0:
                    row_position = -row.start - row.size if is_reversed else row.start
                    strand_hash = hash_integer(row.source_hash ^ row.strand * reference.strand)
                    row.diagonal = strand_hash + row_position - position
                # A literal direction lets the compiler specialise each inlined copy.
                # fmt: off
                if is_reversed:
                    _pack_row(text, row, text_shift, column_count, True, reference_words,
                              mark_soft_masked, chunk, track, offset)
                else:
                    _pack_row(text, row, text_shift, column_count, False, reference_words,
                              mark_soft_masked, chunk, track, offset)
                # fmt: on

            block_key = reference.chromosome_id << POSITION_BITS | position
            key = state.next_key if first_column else block_key
            segments, count = chunk.segments, state.segment_count
            if count and segments[count - 1, KEY] + segments[count - 1, LENGTH] == key:
                segments[count - 1, LENGTH] += base_count
            elif base_count:
                segments[count, KEY], segments[count, LENGTH] = key, base_count
                segments[count, OFFSET] = offset
                state.segment_count += 1
            state.next_key, state.column_count = key + base_count, offset + base_count
        state.first_column = 0
    state.row_index = 0
    return True
