"""Kernels that parse the text of MAF, EMF and FASTA.

`text` is always a byte array with at least 64 bytes of padding after the last valid byte. A row is
a record of `rows.ROW_DTYPE`.
"""

import numpy as np

from stiri.numeric.arrays import Int64Array, Record, RecordArray, UInt8Array, create_record_dtype
from stiri.numeric.bits import (
    WORD_BITS,
    copy_bytes,
    count_bits,
    count_trailing_zeros,
    force_inline,
    make_low_mask,
    match_bytes,
)
from stiri.numeric.compilation import compile_kernel

# A bucket of the hash table of species names. It is empty if `species_index` is -1.
NAME_BUCKET_DTYPE = create_record_dtype("name_hash", "species_index")

MAF_STATE_DTYPE = create_record_dtype(
    "offset",  # of the first line that has not been parsed
    "line_count",
    "block_count",
    "row_count",  # the records in use
    "context",  # one of the three constants below
)
BETWEEN_BLOCKS, BEFORE_FIRST_ROW, AFTER_FIRST_ROW = range(3)

# The status with which a parser returns. The values from MALFORMED_COLUMN on are errors.
(
    NEEDS_INPUT,
    OUTPUT_FULL,
    END_OF_BLOCK,
    MALFORMED_COLUMN,
    ROW_OUTSIDE_BLOCK,
    WRONG_LEADING_SPECIES,
    NULL_BYTE,
) = range(7)

# The entries of a FASTA translation table for bytes that are not sequence characters.
INVALID_BYTE, IGNORED_BYTE = range(2)

# Masks for `match_bytes`.
MATCH_EXACT, CASE_BIT = 0xFF, 0x20
MATCH_ANY_CASE = MATCH_EXACT - CASE_BIT
_LETTER_MASK, _LETTER_RANGE = 0xC0, 0x40  # 0x40 to 0x7F, which includes the letters and the tilde

BASE_LETTERS = tuple(b"ACGT")
TAB, LF, CR, SPACE, HASH_SIGN, PLUS, DASH, DOT, SLASH, QUESTION_MARK, TILDE = b"\t\n\r #+-./?~"
ZERO, NINE, LOWER_A, LOWER_S, PIPE = b"09as|"
FNV_OFFSET_BASIS = 0xCBF29CE484222325 - (1 << 64)  # as a signed integer
_MAX_DIGITS = 15


@force_inline
@compile_kernel
def _find_line_end(text: UInt8Array, offset: int, stop: int) -> tuple[int, int]:
    """Return the end of the line at `offset`, and the start of the next line.

    Lines end with LF, CRLF or CR. If the line may be incomplete, the second value exceeds `stop`.
    """
    while offset < stop:
        terminators = match_bytes(text, offset, MATCH_EXACT, LF) | match_bytes(
            text, offset, MATCH_EXACT, CR
        )
        if terminators:
            end = offset + count_trailing_zeros(terminators)
            may_be_crlf = (
                end < stop and text[end] == CR and (end + 1 == stop or text[end + 1] == LF)
            )
            return end, end + (2 if may_be_crlf else 1)
        offset += WORD_BITS
    return stop, stop + 1


@force_inline
@compile_kernel
def _is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


@force_inline
@compile_kernel
def _skip_blanks(text: UInt8Array, offset: int) -> int:
    """Return the first offset from `offset` on with neither a space nor a tab.

    The line's terminator bounds the search.
    """
    while True:
        non_blanks = ~(
            match_bytes(text, offset, MATCH_EXACT, SPACE)
            | match_bytes(text, offset, MATCH_EXACT, TAB)
        )
        if non_blanks:
            return offset + count_trailing_zeros(non_blanks)
        offset += WORD_BITS


@force_inline
@compile_kernel
def _parse_integer(text: UInt8Array, offset: int) -> tuple[int, int]:
    """Return the next field as a non-negative integer, or -1, and the offset after its digits."""
    offset = field_start = _skip_blanks(text, offset)
    value = 0
    while ZERO <= text[offset] <= NINE and offset - field_start < _MAX_DIGITS:
        value = 10 * value + text[offset] - ZERO
        offset += 1
    return (value if _is_blank(text[offset]) else -1), offset


@force_inline
@compile_kernel
def is_separator(byte: int) -> bool:
    """Return whether `byte` can separate the species from the chromosome in a source."""
    return (byte == DOT) | (byte == HASH_SIGN) | (byte == PIPE)


@force_inline
@compile_kernel
def update_hash(value: int, byte: int) -> int:
    """Add one byte to a 64-bit FNV-1a hash."""
    return np.int64(np.uint64(value ^ byte) * np.uint64(0x100000001B3))  # type: ignore[return-value]


@force_inline
@compile_kernel
def _find_bucket(name_table: RecordArray, name_hash: int) -> int:
    """Return the index of the bucket that holds `name_hash`, or of the empty one that would.

    The table uses linear probing, and its length is a power of two.
    """
    index = (name_hash >> 32) & (len(name_table) - 1)
    while name_table[index].species_index >= 0 and name_table[index].name_hash != name_hash:
        index = (index + 1) & (len(name_table) - 1)
    return index


@compile_kernel
def insert_name(name_table: RecordArray, name: UInt8Array, species_index: int) -> None:
    """Add a species to a hash table of NAME_BUCKET_DTYPE, unless its name is already there."""
    name_hash = FNV_OFFSET_BASIS
    for byte in name:
        name_hash = update_hash(name_hash, byte)
    bucket = name_table[_find_bucket(name_table, name_hash)]
    if bucket.species_index < 0:
        bucket.name_hash, bucket.species_index = name_hash, species_index


@force_inline
@compile_kernel
def _match_species(
    text: UInt8Array, source_start: int, name_table: RecordArray, max_name_length: int
) -> int:
    """Return the species of the source at `source_start`, as `RowFilter.match_species` does."""
    longest_match, prefix_hash = -1, FNV_OFFSET_BASIS
    for offset in range(source_start, source_start + max_name_length + 1):
        if text[offset] <= SPACE or is_separator(text[offset]):
            species_index = name_table[_find_bucket(name_table, prefix_hash)].species_index
            longest_match = species_index if species_index >= 0 else longest_match
            if text[offset] <= SPACE:
                break
        prefix_hash = update_hash(prefix_hash, text[offset])
    return longest_match


@force_inline
@compile_kernel
def _parse_sequence_line(text: UInt8Array, offset: int, line_end: int, row: Record) -> bool:
    """Fill `row` from the `s` line whose source is at `offset`; return False if it is malformed."""
    row.source_start = offset
    while text[offset] > SPACE:
        offset += 1
    row.source_end = offset
    start, offset = _parse_integer(text, offset)
    row.size, offset = _parse_integer(text, offset)
    offset = _skip_blanks(text, offset)
    row.strand = int(text[offset] == PLUS) - int(text[offset] == DASH)
    if (row.strand == 0 and text[offset] != QUESTION_MARK) or not _is_blank(text[offset + 1]):
        return False
    row.source_length, offset = _parse_integer(text, offset + 1)
    row.start = start - row.source_length if row.strand < 0 else start
    row.text_start = offset = _skip_blanks(text, offset)
    while line_end > offset and _is_blank(text[line_end - 1]):
        line_end -= 1
    row.width = line_end - offset
    return start >= 0 and row.size >= 0 and row.source_length >= 0 and row.width > 0


@compile_kernel
def parse_maf_lines(
    text: UInt8Array,
    stop: int,
    name_table: RecordArray,
    max_name_length: int,
    leading_species_index: int,
    rows: RecordArray,
    state: Record,
) -> int:
    """Parse the complete lines before `stop`, appending the requested `s` lines to `rows`.

    Args:
        name_table: The requested species, added with `insert_name`.
        max_name_length: The length of the longest name in bytes. If 0, every row is appended.
        leading_species_index: The species required in the first row of every block, or -1.
        state: A record of MAF_STATE_DTYPE, updated in place so that another call can resume.

    Returns:
        The status. It refers to the line at `state.offset`.
    """
    while True:
        offset = state.offset
        line_end, next_line_start = _find_line_end(text, offset, stop)
        if next_line_start > stop:
            return NEEDS_INPUT
        # Non-ASCII bytes are skipped because concatenated files have byte-order marks inside.
        while _is_blank(text[offset]) or text[offset] > TILDE:
            offset += 1
        if offset == line_end:
            state.context = BETWEEN_BLOCKS
        elif text[offset] == LOWER_S and text[offset + 1] <= SPACE:
            if state.context == BETWEEN_BLOCKS:
                return ROW_OUTSIDE_BLOCK
            offset = _skip_blanks(text, offset + 1)
            species_index = _match_species(text, offset, name_table, max_name_length)
            if state.context == BEFORE_FIRST_ROW and 0 <= leading_species_index != species_index:
                return WRONG_LEADING_SPECIES
            if species_index >= 0 or max_name_length == 0:
                if state.row_count == len(rows):
                    return OUTPUT_FULL
                row = rows[state.row_count]
                if not _parse_sequence_line(text, offset, line_end, row):
                    row.size, row.text_start, row.width = -1, line_end, 0
                row.block_id, row.line_number = state.block_count, state.line_count + 1
                row.species_index = species_index
                state.row_count += 1
            state.context = AFTER_FIRST_ROW
        elif text[offset] == LOWER_A and (
            text[offset + 1] <= SPACE or text[offset + 1] == HASH_SIGN
        ):
            state.block_count += 1
            state.context = BEFORE_FIRST_ROW
        elif text[offset] == 0:
            return NULL_BYTE
        state.offset = next_line_start
        state.line_count += 1


@force_inline
@compile_kernel
def _count_sequence_characters(text: UInt8Array, start: int) -> int:
    """Return the length of the run of letters and gap characters at `start`."""
    offset = start
    while True:
        run_length = count_trailing_zeros(
            ~(
                match_bytes(text, offset, MATCH_EXACT, DASH)
                | match_bytes(text, offset, MATCH_EXACT, DOT)
                | match_bytes(text, offset, _LETTER_MASK, _LETTER_RANGE)
            )
        )
        offset += run_length
        if run_length < WORD_BITS:
            return offset - start


@compile_kernel
def parse_emf_columns(
    text: UInt8Array,
    line_start: int,
    stop: int,
    sequence_count: int,
    requested_indices: Int64Array,
    output: UInt8Array,
) -> tuple[int, int, int, int]:
    """Transpose EMF data lines, each of `sequence_count` bases and optional scores, into rows.

    Args:
        requested_indices: The indices within a column of the sequences to keep.
        output: (requested sequences, capacity), which receives their aligned text.

    Returns:
        The status, the start of the first unparsed line, and the numbers of lines and columns read.
    """
    column = np.empty(sequence_count, np.uint8)
    line_count = column_count = 0
    while column_count < output.shape[1]:
        line_end, next_line_start = _find_line_end(text, line_start, stop)
        if next_line_start > stop:
            return NEEDS_INPUT, line_start, line_count, column_count
        # The fast path, for bases that are not separated by blanks.
        if sequence_count and _count_sequence_characters(text, line_start) == sequence_count:
            for row_index in range(len(requested_indices)):
                output[row_index, column_count] = text[line_start + requested_indices[row_index]]
            column_count += 1
        else:
            offset = _skip_blanks(text, line_start)
            if text[offset] == SLASH:
                return END_OF_BLOCK, next_line_start, line_count + 1, column_count
            if offset < line_end and text[offset] != HASH_SIGN:
                for sequence_index in range(sequence_count):
                    offset = _skip_blanks(text, offset)
                    if not _count_sequence_characters(text, offset):
                        return MALFORMED_COLUMN, line_start, line_count, column_count
                    column[sequence_index] = text[offset]
                    offset += 1
                # Only a letter is an extra base: a score may follow without a blank, and may be
                # a dot or start with a minus sign.
                if text[offset] & _LETTER_MASK == _LETTER_RANGE:
                    return MALFORMED_COLUMN, line_start, line_count, column_count
                for row_index in range(len(requested_indices)):
                    output[row_index, column_count] = column[requested_indices[row_index]]
                column_count += 1
        line_start = next_line_start
        line_count += 1
    return OUTPUT_FULL, line_start, line_count, column_count


@compile_kernel
def normalise_fasta_text(
    text: UInt8Array, translation: UInt8Array, output: UInt8Array
) -> tuple[int, int, int, int]:
    """Translate part of a FASTA sequence into `output`, stopping at the first invalid byte.

    Args:
        text: The part, followed by exactly 64 bytes of padding.
        translation: (256,), each byte's output character, IGNORED_BYTE or INVALID_BYTE.
        output: At least as long as `text`.

    Returns:
        The numbers of bytes read, of columns written, and of dashes and of dots among those.
    """
    stop = len(text) - WORD_BITS
    offset = column_count = dash_count = dot_count = 0
    while offset < stop:
        # Runs of ACGT and dashes need no translation, and are copied a word at a time.
        dashes = verbatim = match_bytes(text, offset, MATCH_EXACT, DASH)
        for letter in BASE_LETTERS:
            verbatim |= match_bytes(text, offset, MATCH_ANY_CASE, letter)
        run_length = min(count_trailing_zeros(~verbatim), stop - offset)
        copy_bytes(text, offset, output, column_count)
        dash_count += count_bits(dashes & make_low_mask(run_length))
        column_count += run_length
        offset += run_length
        if run_length < WORD_BITS and offset < stop:
            character = translation[text[offset]]
            if character == INVALID_BYTE:
                break
            output[column_count] = character
            column_count += character != IGNORED_BYTE
            dash_count += character == DASH
            dot_count += character == DOT
            offset += 1
    return offset, column_count, dash_count, dot_count


def compile_text_kernels() -> None:
    """Compile the EMF and FASTA kernels, which reading a MAF file does not call."""
    text = np.zeros(1, np.uint8)
    normalise_fasta_text(text, text, text)
    parse_emf_columns(text, 0, 0, 0, np.empty(0, np.int64), np.empty((0, 0), np.uint8))
