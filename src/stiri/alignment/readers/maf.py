"""The reader of the Multiple Alignment Format of UCSC multiz, TBA, Cactus and Ensembl."""

import itertools
import re
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from stiri.alignment.readers import text_kernels as kernels
from stiri.alignment.readers.buffer import TextBuffer, decode_text
from stiri.alignment.readers.names import RowFilter
from stiri.alignment.readers.rows import (
    AMBIGUOUS_REFERENCE_MESSAGE,
    ROW_DTYPE,
    TRUNCATED_BLOCK_MESSAGE,
    RowBatch,
)
from stiri.numeric.arrays import RecordArray

MAX_BLOCK_ROWS = 1 << 18
SOURCE_PATTERN = re.compile(rb"[\r\n][ \t]*s[ \t]+(\S+)[ \t]")

_ERROR_MESSAGES = {
    kernels.ROW_OUTSIDE_BLOCK: "this row is outside any block. A block starts with an `a` line "
    "and contains no blank line.",
    kernels.WRONG_LEADING_SPECIES: AMBIGUOUS_REFERENCE_MESSAGE,
    kernels.NULL_BYTE: "null bytes show that the file is damaged. Download or copy it again.",
}
_FIELD_COUNT_BY_LINE_TYPE = {b"s": 7, b"e": 7, b"i": 6, b"q": 3}


def read_batches(buffer: TextBuffer, row_filter: RowFilter) -> Iterator[RowBatch]:
    """Yield the requested rows in batches, which point into the buffer."""
    names = [name.replace(" ", "_").encode(errors="replace") for name in row_filter.species]
    max_name_length = max(map(len, names), default=0)
    name_table = np.full(8 << len(names).bit_length(), -1, kernels.NAME_BUCKET_DTYPE)
    for species_index, name in enumerate(names):
        kernels.insert_name(name_table, np.frombuffer(name, np.uint8), species_index)
    row_storage = np.empty(MAX_BLOCK_ROWS, ROW_DTYPE)
    state = np.zeros(1, kernels.MAF_STATE_DTYPE)[0]
    for batch_index in itertools.count():
        status = kernels.parse_maf_lines(
            buffer.text,
            buffer.size,
            name_table,
            max_name_length,
            row_filter.leading_species_index,
            row_storage,
            state,
        )
        if status in _ERROR_MESSAGES:
            raise buffer.create_error(state["line_count"] + 1, _ERROR_MESSAGES[status])
        rows = row_storage[: state["row_count"]]
        if batch_index == 0 and len(set(rows["species_index"].tolist())) < len(names):
            # A name may be mistyped, and the kernel does not collect `other_species`.
            for source in set(SOURCE_PATTERN.findall(buffer.data, 0, buffer.size)):
                row_filter.match_species(decode_text(source))

        # The last block may continue in the next batch, unless a blank line has closed it.
        closed_count = len(rows)
        if state["context"] != kernels.BETWEEN_BLOCKS:
            closed_count = bisect_left(rows["block_id"], state["block_count"])
        open_rows = rows[closed_count:]
        if buffer.is_at_eof and status == kernels.NEEDS_INPUT:
            if state["context"] == kernels.BEFORE_FIRST_ROW or _is_last_line_truncated(
                buffer, open_rows, row_filter
            ):
                raise buffer.create_error(state["line_count"], TRUNCATED_BLOCK_MESSAGE)
            yield RowBatch(rows, buffer.text)
            return
        if status == kernels.OUTPUT_FULL and not closed_count:
            raise buffer.create_error(
                state["line_count"], f"a block may have at most {MAX_BLOCK_ROWS:,} rows."
            )
        yield RowBatch(rows[:closed_count], buffer.text)

        retained_size = _move_rows_to_front(buffer, open_rows)
        buffer.discard(retained_size, int(state["offset"]))
        row_storage[: len(open_rows)] = open_rows
        state["offset"], state["row_count"] = retained_size, len(open_rows)
        if status == kernels.NEEDS_INPUT:
            buffer.read_batch()


def _move_rows_to_front(buffer: TextBuffer, rows: RecordArray) -> int:
    """Compact the text of `rows` at the start of the buffer, and return its size in bytes.

    The lines between them are overwritten, so unrequested species take no memory in a long block.
    """
    end = 0
    for row in rows:
        start = int(row["source_start"])
        length = int(row["text_start"] + row["width"]) - start
        if start > end:
            buffer.data.move(end, start, length)
            for field in ("source_start", "source_end", "text_start"):
                row[field] -= start - end
        end += length
    return end


def _is_last_line_truncated(
    buffer: TextBuffer, last_block: RecordArray, row_filter: RowFilter
) -> bool:
    """Return whether the file ends in the middle of a line, even a line that is not requested."""
    if not buffer.is_unterminated:
        return False
    stop = buffer.size - 1
    start = max(buffer.data.rfind(terminator, 0, stop) for terminator in (b"\n", b"\r")) + 1
    if len(last_block) and last_block[-1]["source_start"] >= start:
        if row_filter.species and not row_filter.skip_malformed:
            return False  # the caller validates this row's size, and gives a more specific error
        last_block = last_block[:-1]
    fields = buffer.data[start:stop].split()
    if not fields or len(fields) < _FIELD_COUNT_BY_LINE_TYPE.get(fields[0], 0):
        return bool(fields)
    if fields[0] != b"s" or len(fields[6]) in last_block["width"]:
        return False
    size, sequence = fields[3], fields[6]
    return size.isdigit() and len(sequence) - sequence.count(b"-") < float(size)
