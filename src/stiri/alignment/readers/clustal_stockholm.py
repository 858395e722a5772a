"""The readers of Clustal and Stockholm, in which every line of sequence starts with its name."""

import re

from stiri.alignment.readers.buffer import TextBuffer, decode_text
from stiri.alignment.readers.matrix import (
    WHITESPACE,
    MatrixRow,
    create_several_alignments_error,
    iter_line_spans,
    require_equal_lengths,
)
from stiri.errors import InputError

CLUSTAL_PATTERN = re.compile(rb"\s*(CLUSTAL|MUSCLE|PROBCONS|MSAPROBS|Kalign)[^\r\n]*")
STOCKHOLM_PATTERN = re.compile(rb"\s*# STOCKHOLM[^\r\n]*")
_NAME = re.compile(rb"\S+")
_CONSERVATION_LINE = re.compile(rb"[*:.\s]++\Z")
_STOCKHOLM_END = re.compile(rb"//(?<=[\r\n]//)")


def read_clustal(buffer: TextBuffer) -> list[MatrixRow]:
    header = CLUSTAL_PATTERN.match(buffer.data)
    assert header
    # A line may end with the number of bases so far.
    return _read_rows(
        buffer, header.end(), buffer.size, _CONSERVATION_LINE, WHITESPACE + b"0123456789"
    )


def read_stockholm(buffer: TextBuffer) -> list[MatrixRow]:
    if not (terminator := _STOCKHOLM_END.search(buffer.data, 0, buffer.size)):
        raise InputError(
            f"{buffer.name} is truncated: Stockholm ends with a line //, which it lacks. Download "
            "or copy it again."
        )
    if any(iter_line_spans(buffer, terminator.end(), buffer.size)):
        raise create_several_alignments_error(buffer.name, "Stockholm")
    rows = _read_rows(buffer, 0, terminator.start(), re.compile(rb"#"), WHITESPACE)
    for row in rows:
        row.sequence = row.sequence.translate(bytes.maketrans(b"._", b"--"))
    return rows


def _read_rows(
    buffer: TextBuffer, start: int, stop: int, skipped_line: re.Pattern[bytes], ignored: bytes
) -> list[MatrixRow]:
    """Join by name the lines that do not match `skipped_line`, without the `ignored` bytes."""
    rows: dict[bytes, MatrixRow] = {}
    for line_start, line_stop in iter_line_spans(buffer, start, stop):
        if not skipped_line.match(buffer.data, line_start, line_stop):
            name = _NAME.match(buffer.data, line_start, line_stop)
            assert name
            if name[0] not in rows:
                rows[name[0]] = MatrixRow(decode_text(name[0]))
            rows[name[0]].append_text(buffer, name.end(), line_stop, ignored)
    require_equal_lengths(list(rows.values()), buffer.name)
    return list(rows.values())
