"""The reader of Ensembl Compara's EMF, in which each data line is one column of a block."""

import re
from collections.abc import Iterator

import numpy as np

from stiri.alignment.readers import text_kernels as kernels
from stiri.alignment.readers.buffer import TextBuffer, decode_text
from stiri.alignment.readers.names import RowFilter
from stiri.alignment.readers.rows import (
    AMBIGUOUS_REFERENCE_MESSAGE,
    TRUNCATED_BLOCK_MESSAGE,
    Block,
    RowHeader,
    count_bases,
)

COLUMN_BATCH_SIZE = 1 << 16
SOURCE_PATTERN = re.compile(rb"(?:^|[\r\n])[ \t]*SEQ[ \t]+(\S+)[ \t]")

_LINE = re.compile(rb"([^\r\n]*)(?:\r?\n|\r(?=[^\n]))")
_SEQ_LINE = re.compile(
    r"SEQ\s+(?P<species>\S+)\s+(?P<chrom>\S+)"
    r"(?:\s+(?P<start>\d{1,15})\s+(?P<end>\d{1,15})\s+(?P<strand>[+-]?1)(?!\S)"
    r"(?:.*?chr_length=(?P<length>\d{1,15}))?.*)?",
    re.ASCII,
)


class _Parser:
    """Parses the parts of a block, tracking the buffer offset and the last line's number."""

    def __init__(self, buffer: TextBuffer) -> None:
        self._buffer = buffer
        self._offset = self.line_number = 0

    def _fill_buffer(self) -> None:
        """Replace the parsed text with the next batch of the file."""
        self._buffer.discard(0, self._offset)
        self._offset = 0
        self._buffer.read_batch()

    def read_line(self) -> str | None:
        """Return the next line, stripped, or None at the end of the file."""
        while not (match := _LINE.match(self._buffer.data, self._offset, self._buffer.size)):
            if self._buffer.is_at_eof:
                return None
            self._fill_buffer()
        self._offset = match.end()
        self.line_number += 1
        return decode_text(match[1]).lstrip("\ufeff").strip()

    def parse_header(self, line: str, species_index: int) -> RowHeader:
        """Parse a SEQ line. A composite of several scaffolds gets strand 0 and no coordinates."""
        match = _SEQ_LINE.fullmatch(line)
        if not match or (match["start"] and not 0 < int(match["start"]) <= int(match["end"]) + 1):
            raise self._buffer.create_error(
                self.line_number, "this line should read `SEQ species chromosome start end strand`."
            )
        source = f"{match['species']}.{match['chrom']}"
        if not match["start"]:
            return RowHeader(source, species_index, self.line_number, start=0, size=0, strand=0)
        # EMF's coordinates are 1-based, inclusive, and on the forward strand for both strands.
        start, end, strand = int(match["start"]) - 1, int(match["end"]), int(match["strand"])
        return RowHeader(
            source,
            species_index,
            self.line_number,
            start=start if strand > 0 else -end,
            size=end - start,
            strand=strand,
            source_length=int(match["length"] or 0),
        )

    def read_sequences(self, sequence_count: int, requested_indices: list[int]) -> list[bytes]:
        """Read the data lines up to the block's `//`, and return the requested sequences."""
        buffer, indices = self._buffer, np.array(requested_indices, np.int64)
        output = np.empty((len(indices), COLUMN_BATCH_SIZE), np.uint8)
        fragments_by_row: list[list[bytes]] = [[] for _ in indices]
        byte_count, max_byte_count = 0, buffer.capacity // 4
        while True:
            status, self._offset, line_count, column_count = kernels.parse_emf_columns(
                buffer.text, self._offset, buffer.size, sequence_count, indices, output
            )
            self.line_number += line_count
            for fragments, row in zip(fragments_by_row, output, strict=True):
                fragments.append(row[:column_count].tobytes())
            byte_count += column_count * len(indices)
            if status == kernels.MALFORMED_COLUMN:
                raise buffer.create_error(
                    self.line_number + 1,
                    f"expected one base for each of the block's {sequence_count} SEQ lines. "
                    "The file is truncated or damaged.",
                )
            if byte_count > max_byte_count:
                raise buffer.create_error(
                    self.line_number,
                    f"the selected species of this block exceed {max_byte_count >> 20} MB. "
                    "Split it into shorter blocks.",
                )
            if status == kernels.END_OF_BLOCK:
                return [b"".join(fragments) for fragments in fragments_by_row]
            if status == kernels.NEEDS_INPUT:
                if buffer.is_at_eof:
                    raise buffer.create_error(self.line_number, TRUNCATED_BLOCK_MESSAGE)
                self._fill_buffer()


def iter_blocks(buffer: TextBuffer, row_filter: RowFilter) -> Iterator[Block]:
    parser = _Parser(buffer)
    headers: dict[int, RowHeader] = {}  # of the requested rows, by their index in the block
    sequence_count = 0
    while (line := parser.read_line()) is not None:
        if line.startswith("SEQ"):
            species_index = row_filter.match_species(".".join(line.split()[1:3]))
            if not sequence_count and row_filter.leading_species_index not in (-1, species_index):
                raise buffer.create_error(parser.line_number, AMBIGUOUS_REFERENCE_MESSAGE)
            if species_index >= 0 or not row_filter.species:
                headers[sequence_count] = parser.parse_header(line, species_index)
            sequence_count += 1
        elif line == "DATA":
            sequences = parser.read_sequences(sequence_count, list(headers))
            # A composite row declares neither a strand nor a size.
            yield [
                (header if header.strand else header._replace(size=count_bases(sequence)), sequence)
                for header, sequence in zip(headers.values(), sequences, strict=True)
            ]
            headers, sequence_count = {}, 0
        elif line.startswith("##FORMAT") and "compara" not in line.lower():
            raise buffer.create_error(
                parser.line_number, "only the `compara` subformat of EMF is a genome alignment."
            )
        elif line.startswith("//"):
            raise buffer.create_error(
                parser.line_number, "the block that ends here has no DATA line."
            )
    if sequence_count:
        raise buffer.create_error(parser.line_number, TRUNCATED_BLOCK_MESSAGE)
