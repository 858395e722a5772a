"""Kernels that validate rows (records of `rows.ROW_DTYPE`) and prepare them for packing."""

import numpy as np

from stiri.alignment.readers.text_kernels import (
    DASH,
    DOT,
    FNV_OFFSET_BASIS,
    MATCH_EXACT,
    NINE,
    TILDE,
    is_separator,
    update_hash,
)
from stiri.numeric.arrays import (
    BoolArray,
    Int64Array,
    Record,
    RecordArray,
    UInt8Array,
    create_record_dtype,
)
from stiri.numeric.bits import WORD_BITS, count_bits, force_inline, make_low_mask, match_bytes
from stiri.numeric.compilation import compile_kernel

# The values of a row's `error_code`. The last three apply only to the reference's rows.
VALID, UNPARSABLE, WRONG_SIZE, WRONG_WIDTH, NO_STRAND, PAST_SOURCE_END, PAST_MAX_POSITION = range(7)

SPECIES_TOTALS_DTYPE = create_record_dtype(
    "row_count",
    "exact_name_row_count",  # rows without a longer genome name, so whose `genome_end` is 0
    "base_count",  # in valid rows
    "dot_base_count",  # likewise
)


@compile_kernel
def hash_sources(text: UInt8Array, rows: RecordArray, name_lengths: Int64Array) -> None:
    """Set `source_hash`, `genome_end` and `genome_hash` in each row.

    A longer genome name ends at the first separator that lies beyond the one after the species'
    name and precedes a letter: `B.alt.chr1` has one, and `B.NC_01.2` does not.

    Args:
        name_lengths: The length in bytes of each requested species' name.
    """
    for row in rows:
        source_hash, end = FNV_OFFSET_BASIS, row.source_end
        name_end = (
            row.source_start + name_lengths[row.species_index] if row.species_index >= 0 else end
        )
        row.genome_end = row.genome_hash = 0
        for offset in range(row.source_start, end):
            if (
                is_separator(text[offset])
                and name_end < offset < end - 1
                and text[offset + 1] > NINE
            ):
                row.genome_end, row.genome_hash = offset, source_hash
                name_end = end
            source_hash = update_hash(source_hash, text[offset])
        row.source_hash = source_hash


@compile_kernel
def validate_rows(
    text: UInt8Array,
    rows: RecordArray,
    reference_index: int,
    max_position: int,
    species_totals: RecordArray,
) -> None:
    """Set `error_code` and `dot_base_count` in each row, and add the row to its species' totals.

    Programs differ on whether a dot is a gap or a base, so the row's declared size decides.

    Args:
        species_totals: One record of SPECIES_TOTALS_DTYPE per requested species.
    """
    for index in range(len(rows)):
        row, previous = rows[index], rows[index - 1]
        text_end, non_gap_count, dot_count = row.text_start + row.width, row.width, 0
        for offset in range(row.text_start, text_end, WORD_BITS):
            in_row = make_low_mask(text_end - offset)
            gaps = match_bytes(text, offset, MATCH_EXACT, DASH) | match_bytes(
                text, offset, MATCH_EXACT, TILDE
            )
            non_gap_count -= count_bits(gaps & in_row)
            dot_count += count_bits(match_bytes(text, offset, MATCH_EXACT, DOT) & in_row)
        row.dot_base_count = row.size - non_gap_count + dot_count
        end, row.error_code = row.start + row.size, VALID
        if row.size < 0:
            row.error_code = UNPARSABLE
        elif row.size != non_gap_count and row.size != non_gap_count - dot_count:
            row.error_code = WRONG_SIZE
        elif index > 0 and previous.block_id == row.block_id and previous.width != row.width:
            row.error_code = WRONG_WIDTH
        elif row.species_index == reference_index:
            if row.strand == 0:
                row.error_code = NO_STRAND
            elif end > 0 if row.strand < 0 else 0 < row.source_length < end:
                row.error_code = PAST_SOURCE_END
            elif max(end, -row.start) > max_position:
                row.error_code = PAST_MAX_POSITION
        totals = species_totals[row.species_index]
        totals.row_count += 1
        totals.exact_name_row_count += row.genome_end == 0
        if row.error_code == VALID:
            totals.base_count += row.size
            totals.dot_base_count += row.dot_base_count


@force_inline
@compile_kernel
def _merge_if_contiguous(text: UInt8Array, target: Record, row: Record) -> bool:
    """Merge `row` into `target` if one continues the other, in both the genome and the block.

    Returns:
        Whether the rows were merged, which overwrites the trailing gaps of the left one's text.
    """
    left, right = (target, row) if target.start < row.start else (row, target)
    if (
        left.start + left.size != right.start
        or left.source_hash != right.source_hash
        or left.strand != right.strand
        or min(left.size, right.size) == 0
        or left.dot_base_count != 0
        or right.dot_base_count != 0
    ):
        return False
    left_start, right_start, split_column = left.text_start, right.text_start, row.width
    while text[left_start + split_column - 1] == DASH:
        split_column -= 1
    for column in range(split_column):
        if text[right_start + column] != DASH:
            return False
    for column in range(split_column, row.width):
        text[left_start + column] = text[right_start + column]
    target.text_start, target.start, target.size = left_start, left.start, left.size + right.size
    return True


@compile_kernel
def merge_split_rows(
    text: UInt8Array, rows: RecordArray, species_count: int, is_retained: BoolArray
) -> None:
    """Merge the rows of a block into which Cactus has split one contiguous sequence.

    Args:
        is_retained: Selects the rows to consider, and is cleared for each row that is merged into
            an earlier one.
    """
    last_indices = np.full(species_count, -1)
    for index in range(len(rows)):
        row = rows[index]
        last_index = last_indices[row.species_index]
        if (
            not is_retained[index]
            or last_index >= 0
            and rows[last_index].block_id == row.block_id
            and _merge_if_contiguous(text, rows[last_index], row)
        ):
            is_retained[index] = False
        else:
            last_indices[row.species_index] = index
