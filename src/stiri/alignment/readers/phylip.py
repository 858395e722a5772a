"""The reader of PHYLIP: strict, relaxed or as PAML writes it; sequential or interleaved.

A file does not declare its dialect. The first dialect is taken under which every row has the
declared number of columns, and nothing but DNA codes.
"""

import re
from itertools import product

from stiri.alignment.readers.buffer import TextBuffer, decode_text
from stiri.alignment.readers.matrix import (
    WHITESPACE,
    MatrixRow,
    create_several_alignments_error,
    expand_match_characters,
    iter_line_spans,
)
from stiri.errors import InputError

# The numbers of sequences and of columns, and option letters.
HEADER_PATTERN = re.compile(
    rb"\s*(\d{1,15})[ \t]+(\d{1,15})((?:[ \t]+[A-Za-z]{1,4})*)[ \t]*(?=[\r\n])"
)
_NAME_PATTERNS = (
    re.compile(rb"\S{1,500}+(?: \S{1,100}+){0,9}+(?=[ \t]{2}|\t| ?\Z)"),  # PAML's, up to two spaces
    re.compile(rb"\S{1,500}+(?!\S|[ \t]+\d)"),  # relaxed: one word
    re.compile(rb".{1,10}"),  # strict: ten characters
)
# Digits number the columns.
_IGNORED_BYTES = WHITESPACE + b"0123456789"
_DNA_CODES = rb"ACGTUNRYSWKMBDHVXacgtunryswkmbdhvx?*.~\-"
_SEQUENCE_TEXT = re.compile(rb"[%b\s\d]*+" % _DNA_CODES)
# PAML's option G is followed by the number of genes, and their lengths or each column's gene.
_GENE_LINES = re.compile(rb"\s*G[ \t]*\d+(?:(?:[ \t]+\d+)++|(?:[\s\d]*[\r\n])?)")
_SEQUENCE_IN_NOTES = re.compile(rb"(?:[ACGTUacgtu][ \t-]*+){20}")


class _DialectMismatch(Exception):
    """The text does not fit a dialect. The message says why, of the last line that was read."""


class _MatrixParser:
    """Parses the lines from `offset` on, taking a row's name to match `name_pattern`.

    Attributes:
        offset: The end of the last line that was read.
    """

    def __init__(
        self, buffer: TextBuffer, offset: int, name_pattern: re.Pattern[bytes], column_count: int
    ) -> None:
        self._buffer, self._name_pattern, self._column_count = buffer, name_pattern, column_count
        self._lines, self.offset = iter_line_spans(buffer, offset, buffer.size), offset

    def read_sequential(self, row_count: int) -> list[MatrixRow]:
        rows = []
        for _ in range(row_count):
            rows.append(row := self._start_row())
            while len(row.sequence) < self._column_count:
                self._extend_row(row, self._read_line())
        return rows

    def read_interleaved(self, row_count: int) -> list[MatrixRow]:
        rows = [self._start_row() for _ in range(row_count)]
        while True:
            if len({len(row.sequence) for row in rows}) > 1:
                raise _DialectMismatch("the rows up to here differ in length")
            if (length := len(rows[0].sequence)) == self._column_count:
                return rows
            for row in rows:
                while len(row.sequence) == length:
                    self._extend_row(row, self._read_line())

    def _read_line(self) -> int:
        """Advance by one line, and return the offset of its start."""
        if not (span := next(self._lines, None)):
            raise _DialectMismatch("the file ends early, or is truncated")
        start, self.offset = span
        return start

    def _start_row(self) -> MatrixRow:
        start = self._read_line()
        if not (name := self._name_pattern.match(self._buffer.data, start, self.offset)):
            raise _DialectMismatch("this line does not start with a name")
        row = MatrixRow(decode_text(name[0]).strip())
        self._extend_row(row, name.end())
        return row

    def _extend_row(self, row: MatrixRow, start: int) -> None:
        valid_text = _SEQUENCE_TEXT.match(self._buffer.data, start, self.offset)
        assert valid_text
        if (stop := valid_text.end()) < self.offset:
            character = decode_text(self._buffer.data[stop : stop + 1])
            raise _DialectMismatch(
                f"{row.name[:60]!r} has {len(row.sequence):,} columns before this line, in which "
                f"{character!r} is neither a DNA code nor a gap",
            )
        row.append_text(self._buffer, start, stop, _IGNORED_BYTES)
        if len(row.sequence) > self._column_count:
            raise _DialectMismatch(f"{row.name[:60]!r} reaches {len(row.sequence):,} columns")


def read_phylip(buffer: TextBuffer) -> list[MatrixRow]:
    header = HEADER_PATTERN.match(buffer.data)
    assert header
    row_count, column_count, options = int(header[1]), int(header[2]), header[3].upper()
    if not row_count or not column_count:
        raise buffer.create_error_at(
            header.end(), "this PHYLIP header declares an empty alignment."
        )
    if b"P" in options:
        raise InputError(
            f"{buffer.name} is PHYLIP with PAML's option P, so it holds counts of site patterns "
            "and not the order of the sites. Give the alignment from which it was made."
        )
    gene_lines = b"G" in options and _GENE_LINES.match(buffer.data, header.end(), buffer.size)
    start, mismatches = (gene_lines or header).end(), []
    layouts = _MatrixParser.read_interleaved, _MatrixParser.read_sequential
    for name_pattern, read_rows in product(_NAME_PATTERNS, layouts):
        parser = _MatrixParser(buffer, start, name_pattern, column_count)
        try:
            rows = read_rows(parser, row_count)
        except _DialectMismatch as mismatch:
            mismatches.append((parser.offset, read_rows is layouts[1], str(mismatch)))
        else:
            _check_notes(buffer, parser.offset, row_count, column_count)
            expand_match_characters(rows, b".", buffer.name)
            return rows
    # The dialect that reads farthest is the likeliest. In a tie, the sequential one says more.
    offset, _, problem = max(mismatches, key=lambda mismatch: mismatch[:2])
    raise buffer.create_error_at(
        offset,
        f"{problem}. The PHYLIP header declares {row_count:,} sequences of {column_count:,} "
        "columns. Correct the file, or save it as aligned FASTA.",
    )


def _check_notes(buffer: TextBuffer, start: int, row_count: int, column_count: int) -> None:
    """Raise InputError if the text after the matrix, where PAML allows notes, has sequences."""
    terminator = buffer.data.find(b"//", start, buffer.size)
    stop = buffer.size if terminator < 0 else terminator
    if not (sequence := _SEQUENCE_IN_NOTES.search(buffer.data, start, stop)):
        return
    if HEADER_PATTERN.match(buffer.data, start, stop):
        raise create_several_alignments_error(buffer.name, "PHYLIP")
    raise buffer.create_error_at(
        sequence.start(),
        f"there is more sequence than the PHYLIP header declares, {row_count:,} sequences of "
        f"{column_count:,} columns. Correct the header, or remove the rest.",
    )
