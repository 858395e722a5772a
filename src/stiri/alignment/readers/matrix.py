"""What the readers of PHYLIP, NEXUS, Clustal and Stockholm share.

Each of these formats holds one matrix of named rows, and is parsed in memory. Biopython's parsers
are not used, because they take quadratic time on interleaved files and reject common dialects.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stiri.alignment.readers.buffer import TextBuffer
from stiri.errors import InputError
from stiri.files import streams

WHITESPACE = b" \t\r\n\v\f"
_LINE = re.compile(rb"\S[^\r\n]*+")


@dataclass
class MatrixRow:
    name: str
    sequence: bytearray = field(default_factory=bytearray)

    def append_text(
        self, buffer: TextBuffer, start: int, stop: int, ignored: bytes = WHITESPACE
    ) -> None:
        """Append `buffer.data[start:stop]` without the `ignored` bytes, one batch at a time."""
        for offset in range(start, stop, streams.READ_BATCH_SIZE):
            text = buffer.data[offset : min(offset + streams.READ_BATCH_SIZE, stop)]
            self.sequence += text.translate(None, ignored)


def iter_line_spans(buffer: TextBuffer, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each line that is not blank, without its indentation and terminator."""
    return map(re.Match.span, _LINE.finditer(buffer.data, start, stop))


def expand_match_characters(rows: Sequence[MatrixRow], character: bytes, file_name: str) -> None:
    """Replace each `character` by the first row's base. The rows must have equal lengths."""
    if character in rows[0].sequence:
        raise InputError(
            f"{file_name}: {character.decode()!r} stands for the base of the first row, but that "
            f"row, {rows[0].name!r}, has it too. Write - for a gap and N for a missing base."
        )
    first_codes = np.frombuffer(rows[0].sequence, np.uint8)
    for row in rows[1:]:
        if character in row.sequence:
            codes = np.frombuffer(row.sequence, np.uint8)
            np.copyto(codes, first_codes, where=codes == ord(character))


def require_equal_lengths(rows: Sequence[MatrixRow], file_name: str) -> None:
    if not rows:
        raise InputError(f"{file_name} has a header and no sequence. Download or copy it again.")
    for row in rows:
        if len(row.sequence) != len(rows[0].sequence):
            raise InputError(
                f"{file_name}: {rows[0].name[:60]!r} has {len(rows[0].sequence):,} columns and "
                f"{row.name[:60]!r} has {len(row.sequence):,}. The file is truncated or not "
                "aligned, or two sequences have one name."
            )


def create_several_alignments_error(file_name: str, format_name: str) -> InputError:
    return InputError(
        f"{file_name} is {format_name} with several alignments. Save each in a file of its own, "
        "and give all the files."
    )
