"""The reader of the DNA matrix of a NEXUS file. Its other blocks are skipped."""

import re
from collections.abc import Iterator

from stiri.alignment.readers.buffer import TextBuffer, decode_text
from stiri.alignment.readers.matrix import (
    WHITESPACE,
    MatrixRow,
    create_several_alignments_error,
    expand_match_characters,
    iter_line_spans,
)
from stiri.errors import InputError

HEADER_PATTERN = re.compile(rb"(?i)\s*#nexus")
_QUOTED_WORD = rb"'(?:[^'\r\n]|'')*+'"
_NAME = re.compile(rb'%b|"[^"\r\n]*"|\S+' % _QUOTED_WORD)
_BRACKET_OR_QUOTE = re.compile(rb"[][']")
_COMMAND_NAME = re.compile(rb"\s*+(\w*)")
_COMMAND_TEXT = re.compile(rb"(?:[^;']++|(?<!\w)%b|')*+;" % _QUOTED_WORD)
_SETTING = re.compile(r"""(\w+)(?:\s*=\s*("[^"]*"|'[^']*'|\S+))?""")
# An uncertain or polymorphic base: {AG} or (A,G).
_STATE_SET = re.compile(rb"[{(][A-Za-z,/?-]*+[})]")
_STATE_SET_START = re.compile(rb"[{(]")
_BLANKING_TABLE = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))
_DNA_TYPES = ("dna", "rna", "nucleotide")
_REMEDY = "Save its DNA as aligned FASTA."


def read_nexus(buffer: TextBuffer) -> list[MatrixRow]:
    _remove_comments(buffer)
    # `settings` are those of DIMENSIONS and FORMAT. Only NTAX carries over from another block.
    block, matrices = "", []
    settings: dict[str, str] = {}
    for command, start, stop in _iter_commands(buffer):
        if command == "begin":
            block = decode_text(buffer.data[start:stop]).strip().lower()
            settings = {"ntax": settings.get("ntax", "")}
        elif block in ("taxa", "data", "characters") and command in ("dimensions", "format"):
            pairs = _SETTING.findall(decode_text(buffer.data[start:stop]))
            settings |= {key.lower(): value.strip("'\"") for key, value in pairs}
        elif block in ("data", "characters") and command == "matrix":
            matrices.append((settings, start, stop))
    types = [settings.get("datatype", "dna").lower() for settings, _, _ in matrices]
    dna_matrices = [
        matrix for matrix, name in zip(matrices, types, strict=True) if name in _DNA_TYPES
    ]
    if len(dna_matrices) > 1:
        raise create_several_alignments_error(buffer.name, "NEXUS")
    if not dna_matrices:
        trait = f"has the datatype {types[0][:40]!r}, not DNA" if types else "has no MATRIX"
        raise InputError(f"{buffer.name} is NEXUS that {trait}. Give an alignment of DNA alone.")
    return _read_matrix(buffer, *dna_matrices[0])


def _remove_comments(buffer: TextBuffer) -> None:
    """Overwrite the comments, which may be nested, with spaces."""
    data, offset, depth, comment_start = buffer.data, 0, 0, 0
    while match := _BRACKET_OR_QUOTE.search(data, offset, buffer.size):
        start, offset = match.span()
        if match[0] == b"[":
            comment_start, depth = comment_start if depth else start, depth + 1
        elif match[0] == b"]" and depth:
            if not (depth := depth - 1):
                data[comment_start:offset] = data[comment_start:offset].translate(_BLANKING_TABLE)
        elif not depth and not data[start - 1 : start].isalnum():
            word = _NAME.match(data, start, buffer.size)
            offset = word.end() if word and word[0].endswith(b"'") else offset
    if depth:
        raise buffer.create_error_at(comment_start, "this NEXUS comment has no closing ].")


def _iter_commands(buffer: TextBuffer) -> Iterator[tuple[str, int, int]]:
    """Yield each command's name in lower case, and the offsets of its text before the semicolon."""
    header = HEADER_PATTERN.match(buffer.data)
    offset = header.end() if header else 0
    while name := _COMMAND_NAME.match(buffer.data, offset, buffer.size):
        command = name[1].decode().lower()
        if not (text := _COMMAND_TEXT.match(buffer.data, name.end(), buffer.size)):
            if command == "matrix":
                raise InputError(
                    f"{buffer.name} is truncated: its NEXUS MATRIX has no closing semicolon. "
                    "Download or copy it again."
                )
            return
        offset = text.end()
        yield command, name.end(), offset - 1


def _is_enabled(settings: dict[str, str], key: str) -> bool:
    return settings.get(key, "no").lower() != "no"


def _read_matrix(
    buffer: TextBuffer, settings: dict[str, str], start: int, stop: int
) -> list[MatrixRow]:
    for key in ("transpose", "nolabels"):
        if _is_enabled(settings, key):
            raise InputError(f"{buffer.name} is NEXUS in the format {key.upper()}. {_REMEDY}")
    if not re.fullmatch(r"[0-9]{1,15}", settings.get("nchar", "")):
        raise InputError(f"{buffer.name} is NEXUS without a number for NCHAR. {_REMEDY}")
    column_count, is_interleaved = int(settings["nchar"]), _is_enabled(settings, "interleave")
    rows: dict[bytes, MatrixRow] = {}
    row = None
    for offset, line_stop in iter_line_spans(buffer, start, stop):
        # Unless the matrix is interleaved, a row continues over lines until it is complete.
        if row is None or is_interleaved or len(row.sequence) >= column_count:
            name = _NAME.match(buffer.data, offset, line_stop)
            assert name
            if name[0] not in rows:
                rows[name[0]] = MatrixRow(_strip_quotes(decode_text(name[0])))
            row, offset = rows[name[0]], name.end()
        if _STATE_SET_START.search(buffer.data, offset, line_stop):
            text = buffer.data[offset:line_stop].translate(None, WHITESPACE)
            row.sequence += _STATE_SET.sub(b"N", text)
        else:
            row.append_text(buffer, offset, line_stop)

    for row in rows.values():
        if len(row.sequence) != column_count:
            raise InputError(
                f"{buffer.name}: {row.name[:60]!r} has {len(row.sequence):,} columns, but NCHAR is "
                f"{column_count:,}. Check that each name is unique and quoted if it has a space, "
                "and that FORMAT says INTERLEAVE if the rows are."
            )
        for key, replacement in ("gap", b"-"), ("missing", b"?"):
            if len(symbol := settings.get(key, "").encode()) == 1 and symbol != replacement:
                row.sequence = row.sequence.replace(symbol, replacement)
    if not rows or settings["ntax"].lstrip("0") not in ("", str(len(rows))):
        raise InputError(
            f"{buffer.name}: its NEXUS MATRIX has {len(rows):,} rows, but NTAX is "
            f"{settings['ntax'] or 'not given'}. Correct the file."
        )
    matrix = list(rows.values())
    if len(match_character := settings.get("matchchar", "").encode()) == 1:
        expand_match_characters(matrix, match_character, buffer.name)
    return matrix


def _strip_quotes(name: str) -> str:
    is_quoted = len(name) > 1 and name[0] == name[-1] and name[0] in "'\""
    return name[1:-1].replace("''", "'") if is_quoted else name
