"""Parsers for GFF3, GTF, BED, genePred, UCSC table dumps and RepeatMasker output.

The format is detected from the content. The line and field readers also serve the other text
inputs: covariates and alias tables.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from stiri.config.parsing import MAX_POSITION
from stiri.errors import InputError
from stiri.files.streams import FilePath, get_display_name, open_input, report_read_errors

MAX_LINE_LENGTH = 10_000_000
COMMENT_PATTERN = re.compile(r"#|(track|browser)(\s|$)")
NO_PHASE = -1
_STRANDS = {"+": 1, "-": -1, ".": 0, "?": 0}
_PHASES = {"0": 0, "1": 1, "2": 2, "0.0": 0, "1.0": 1, "2.0": 2}
_START_HEADER_PATTERN = re.compile(r"(tx|chrom|geno)?[_ ]?start([_ ]?pos(ition)?)?", re.IGNORECASE)
_SEQUENCE_REGION_PATTERN = re.compile(r"##sequence-region\s+(\S+)\s+1\s+([0-9]{1,15})\s")
_REPEATMASKER_HEADERS = (["perc", "perc"], ["div.", "del."])
_PADDING = " \"'\ufeff\xa0"
_PADDING_PATTERN = re.compile(f"[{_PADDING}]")
_NUMBER_LIST_PATTERN = re.compile(r"\d[\d,.eE+ ]*")
# R writes 100000 as 1e+05 and pandas as 100000.0, both exactly. A spreadsheet's 1.2E+07 is rounded.
_EXACT_NUMBER_PATTERN = re.compile(r"\d+(\.0|(\.\d+)?e\+\d\d)", re.ASCII)
# A position with at most this many digits needs no comparison with `MAX_POSITION`.
_MAX_UNCHECKED_DIGITS = len(str(MAX_POSITION)) - 1


class Record(NamedTuple):
    """One line of an annotation, with 0-based, half-open coordinates.

    Attributes:
        strand: 1 or -1, or 0 for none.
        feature_type: The type of a GFF or GTF feature in lower case; empty in the other formats.
        attributes: The attributes field of a feature, or the name of a BED record.
        phase: The number of coding bases before the first complete codon.
        coding_span: The coding (thick) range of a BED or genePred record, if it has one.
        exons: The blocks of a BED or genePred record, if it has any.
    """

    chrom: str
    start: int
    end: int
    strand: int = 0
    feature_type: str = ""
    attributes: str = ""
    phase: int = NO_PHASE
    coding_span: tuple[int, int] | None = None
    exons: Sequence[tuple[int, int]] = ()

    def find_coding_intervals(self) -> Sequence[tuple[int, int]]:
        """Return the exons clipped to `coding_span`; without that span, the whole record."""
        if self.coding_span is None:
            return ((self.start, self.end),)
        coding_start, coding_end = self.coding_span
        return [
            (max(start, coding_start), min(end, coding_end))
            for start, end in self.exons or ((self.start, self.end),)
            if coding_start < coding_end and start < coding_end and coding_start < end
        ]


type _Parser = Callable[[list[str]], Record]


def read_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """Yield (1-based line number, line). An overlong sequence line comes in truncated pieces."""
    name, line_number = get_display_name(path), 1
    with (
        open_input(path, "rt", encoding="utf-8-sig", errors="replace") as stream,
        report_read_errors(name),
    ):
        while line := stream.readline(MAX_LINE_LENGTH):
            if line_number == 1 and "\0" in line:
                raise InputError(
                    f"{name} is UTF-16, or not text. Save it as plain text (UTF-8); "
                    "bigBedToBed converts a bigBed file."
                )
            if len(line) < MAX_LINE_LENGTH:
                yield line_number, line
                line_number += 1
            elif line.isalpha():
                yield line_number, line[:80]
            else:
                raise InputError(
                    f"{name}, line {line_number}: it has over {MAX_LINE_LENGTH:,} characters. "
                    "Put each record on a separate line."
                )


def split_fields(line: str) -> list[str]:
    """Return a line's fields, without the quotes and padding that spreadsheets and R add."""
    fields = line.strip().split("\t")
    # A BED file may separate its fields by tabs, spaces or both.
    if len(fields) < 3 or (
        not fields[1]
        if fields[2].isdecimal()
        else " " in fields[0].strip() and is_number(fields[1])
    ):
        fields = line.split()
    if _PADDING_PATTERN.search(line):
        fields = [field.strip(_PADDING) for field in fields]
    return fields if any(fields) else []


def is_number(field: str) -> bool:
    return field.isdecimal() or bool(_EXACT_NUMBER_PATTERN.fullmatch(field))


def parse_position(field: str) -> int:
    if len(field) <= _MAX_UNCHECKED_DIGITS and field.isdecimal():
        return int(field)
    if not is_number(field) or (value := float(field)) % 1:
        raise ValueError(f"{field[:40]!r} is not a position; write it as plain digits")
    if value > MAX_POSITION:
        raise ValueError(f"the position {field[:40]} exceeds the limit of {MAX_POSITION:,}")
    return int(value)


def parse_span(start: str, end: str) -> tuple[int, int]:
    span = parse_position(start), parse_position(end)
    if span[0] > span[1]:
        raise ValueError(f"the start, {start}, is after the end, {end}")
    return span


def read_records(
    path: FilePath,
    is_requested_type: Callable[[str], bool],
    sequence_lengths: dict[str, int] | None = None,
) -> Iterator[Record]:
    """Yield a file's records, skipping features whose lower-case type fails `is_requested_type`.

    Args:
        sequence_lengths: Receives the lengths that `##sequence-region` lines declare.
    """
    name = get_display_name(path)
    parse: _Parser | None = None
    # Maps each GFF type as written to its lower case, or to "" if it is not requested.
    feature_types: dict[str, str] = {}
    chrom, min_field_count, has_bin_column, is_in_fasta = "", 0, False, False
    for line_number, line in read_lines(path):
        # A fast path for well-formed GFF lines of a known type, of which a file has millions.
        if feature_types and len(fields := line.split("\t", 8)) == 9 and fields[2] in feature_types:
            if not (feature_type := feature_types[fields[2]]):
                continue
            start, end, _, strand, phase, attributes = fields[3:]
            if (
                fields[0] == chrom
                and strand in _STRANDS
                and len(phase) == 1
                and start.isdecimal()
                and end.isdecimal()
                and len(start) <= len(end) <= _MAX_UNCHECKED_DIGITS
                and 0 < (first_base := int(start)) <= (last_base := int(end))
            ):
                yield Record(
                    chrom,
                    first_base - 1,
                    last_base,
                    _STRANDS[strand],
                    feature_type,
                    attributes,
                    _PHASES.get(phase, NO_PHASE),
                )
                continue
        # Concatenated GFF files have features after a FASTA section too.
        is_in_fasta |= parse in (_parse_gff, None) and line.startswith(("##FASTA", ">"))
        if is_in_fasta and (line.startswith(">") or len(line.split(None, 1)) < 2):
            continue
        if sequence_lengths is not None and (region := _SEQUENCE_REGION_PATTERN.match(line)):
            sequence_lengths[unquote(region[1])] = int(region[2])
        fields = split_fields(line)
        has_bin_column |= parse is None and fields[:1] in (["#bin"], ["bin"])
        if not fields or COMMENT_PATTERN.match(fields[0]) or _is_header(fields):
            continue
        try:
            parse = parse or _choose_parser(fields, has_bin_column)
            if not line.endswith("\n") and len(fields) < min_field_count:
                raise IndexError
            if parse is _parse_gff:
                if fields[6] not in _STRANDS or not fields[7]:
                    raise ValueError(
                        f"{fields[6][:40]!r} is not a strand, so a field is missing or misplaced"
                    )
                feature_type = fields[2].lower()
                feature_types[fields[2]] = feature_type if is_requested_type(feature_type) else ""
                if not feature_types[fields[2]]:
                    continue
            record = parse(fields)
        except (ValueError, IndexError) as error:
            problem = "it has too few fields" if isinstance(error, IndexError) else error
            raise InputError(f"{name}, line {line_number}: {problem}.") from None
        # A BED gene on a truncated last line would otherwise be read as a plain interval.
        min_field_count = min(len(fields), 12) if parse is _parse_bed and len(fields) >= 8 else 0
        chrom = record.chrom
        if not record.feature_type or is_requested_type(record.feature_type):
            yield record
    if parse is None:
        raise InputError(f"{name} holds no intervals.")


def _is_header(fields: list[str]) -> bool:
    return (
        len(fields) > 1
        and not fields[1].isdecimal()
        and not any(map(is_number, fields))
        and (
            any(map(_START_HEADER_PATTERN.fullmatch, fields[1:7]))
            or fields[1:3] in _REPEATMASKER_HEADERS
        )
    )


def _parse_one_based_span(start: str, end: str) -> tuple[int, int]:
    first_base, last_base = parse_span(start, end)
    if not first_base:
        raise ValueError("the start is 0, but GFF, GTF and RepeatMasker count from 1")
    return first_base - 1, last_base


def _parse_position_list(field: str, expected_count: str) -> list[int]:
    positions = [parse_position(item.strip()) for item in field.rstrip(",").split(",")]
    if len(positions) != parse_position(expected_count):
        raise ValueError(f"the list {field[:40]!r} should have {expected_count} items")
    return positions


def _choose_parser(fields: list[str], has_bin_column: bool) -> _Parser:
    """Detect the format from the fields of the first record."""
    is_numeric, count = [is_number(field) for field in fields], len(fields)
    if count >= 11 and fields[8] in ("+", "C") and re.fullmatch(r"\(-?\d+\)", fields[7]):
        return _parse_repeatmasker
    # A table dump has an extra first column, `bin`; so has refFlat, the gene's name.
    for skip in (0, 1):
        if count >= 10 + skip and fields[2 + skip] in _STRANDS and all(is_numeric[3 + skip :][:5]):
            return lambda fields: _parse_gene_pred(fields[skip:])
        if count == 16 + skip and fields[8 + skip] in _STRANDS and all(is_numeric[skip:][:4]):
            return lambda fields: _parse_rmsk(fields[skip:])
    if count >= 8 and fields[6] in _STRANDS and not is_numeric[2]:
        return _parse_gff
    if (
        count >= 4
        and is_numeric[0]
        and all(is_numeric[2:4])
        and (has_bin_column or fields[1][:1].isalpha())
    ):
        return lambda fields: _parse_bed(fields[1:])
    if count >= 3 and any(is_numeric[1:3]):
        return _parse_bed
    raise ValueError(
        f"{' '.join(fields)[:60]!r} is not GFF3, GTF, BED, genePred or a table of repeats. These "
        "have fields separated by tabs, and a title or comment must start with #"
    )


def _parse_gff(fields: list[str]) -> Record:
    chrom, _, feature_type, start, end, _, strand, phase, *attributes = fields
    return Record(
        unquote(chrom),
        *_parse_one_based_span(start, end),
        _STRANDS[strand],
        feature_type.lower(),
        # The attributes are in pieces if the line was split at spaces.
        " ".join(attributes),
        _PHASES.get(phase, NO_PHASE),
    )


def _parse_repeatmasker(fields: list[str]) -> Record:
    return Record(
        fields[4], *_parse_one_based_span(fields[5], fields[6]), -1 if fields[8] == "C" else 1
    )


def _parse_rmsk(fields: list[str]) -> Record:
    return Record(fields[4], *parse_span(fields[5], fields[6]), _STRANDS.get(fields[8], 0))


def _parse_gene_pred(fields: list[str]) -> Record:
    starts, ends = (_parse_position_list(fields[index], fields[7]) for index in (8, 9))
    strand = _STRANDS.get(fields[2], 0)
    # genePredExt gives each exon's frame: the codon position of its first base, or -1.
    frames = re.findall(r"(?<!-)[012]", fields[14]) if len(fields) == 15 else []
    return Record(
        fields[1],
        *parse_span(fields[3], fields[4]),
        strand,
        phase=-int(frames[0 if strand > 0 else -1]) % 3 if frames else NO_PHASE,
        coding_span=parse_span(fields[5], fields[6]),
        exons=list(zip(starts, ends, strict=True)),
    )


def _parse_bed(fields: list[str]) -> Record:
    start, end = parse_span(fields[1], fields[2])
    strand = _STRANDS.get(fields[5], 0) if len(fields) > 5 else 0
    if len(fields) < 8:
        return Record(fields[0], start, end, strand, "", " ".join(fields[3:]))
    # BEDOPS's gff2bed and gtf2bed keep a feature's source, type, phase and attributes.
    if len(fields) >= 9 and fields[7][:1].isalpha() and fields[8] in (".", *_PHASES):
        return Record(
            fields[0],
            start,
            end,
            strand,
            feature_type=fields[7].lower(),
            attributes=" ".join(fields[9:]),
            phase=_PHASES.get(fields[8], NO_PHASE),
        )
    # Fields after the sixth are often specific to a program, so they are used only if they are
    # valid as a thick range and as blocks.
    coding_span = None
    if all(map(is_number, fields[6:8])):
        thick_start, thick_end = map(parse_position, fields[6:8])
        if start <= thick_start <= thick_end <= end or thick_start == thick_end == 0:
            coding_span = thick_start, thick_end
    has_blocks = len(fields) >= 12 and all(map(_NUMBER_LIST_PATTERN.fullmatch, fields[9:12]))
    if not has_blocks or not (coding_span or "," in fields[11] or fields[6:8] == [".", "."]):
        return Record(
            fields[0], start, end, strand, "", " ".join(fields[3:]), coding_span=coding_span
        )
    sizes = _parse_position_list(fields[10], fields[9])
    exons = [
        (start + offset, start + offset + size)
        for offset, size in zip(_parse_position_list(fields[11], fields[9]), sizes, strict=True)
    ]
    if max(exon_end for _, exon_end in exons) > end:
        raise ValueError(f"a block ends after the end of the record, {end}")
    coding_span = (0, 0) if fields[6:8] == [".", "."] else parse_span(*fields[6:8])
    return Record(fields[0], start, end, strand, coding_span=coding_span, exons=exons)
