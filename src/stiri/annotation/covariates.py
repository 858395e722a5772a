"""Reading numeric values along the reference from bedGraph, bigWig or a genetic map."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
lazy from figwig import BigWigReader

from stiri.annotation.chromosome_names import ChromosomeNames
from stiri.annotation.formats import (
    COMMENT_PATTERN,
    is_number,
    parse_position,
    parse_span,
    read_lines,
    split_fields,
)
from stiri.annotation.masks import describe_unmatched_names
from stiri.errors import InputError
from stiri.files.streams import FilePath, get_display_name, open_input, report_read_errors
from stiri.numeric.arrays import Int64Array, find_run_starts

_MISSING_VALUES = ("na", "nan", "n/a", "#n/a", "null", ".")
_BIGWIG_MAGIC_NUMBERS = (b"\x26\xfc\x8f\x88", b"\x88\x8f\xfc\x26")
_BIGWIG_WINDOW_SIZE = 4_000_000
# The lower-case column headers of genetic maps, by role. The first match wins.
_MAP_HEADER_PATTERNS = {
    "start": r"(chrom)?_?(start|begin)",
    "end": r"(chrom)?_?(end|stop)",
    "rate": r".*(rate|cm[/._]?(per_?)?mb)",
    "cm": r".*(?<![a-z])(cm|g?map(?![ _]?\(m(organs?)?\)))(?![a-z])",
    "chrom": r"chr",
    "position": r"(phys[a-z]*_?|p)?pos|bp",
}

# (3, intervals): the starts, ends and values of disjoint, 0-based, half-open intervals.
type IntervalBatch = NDArray[np.float64]
# A parsed line: (chromosome, start, end, value), or for a map (chromosome, position, cM, rate).
type _Row = tuple[str, float, float, float]


@dataclass(frozen=True)
class Covariate:
    """An open file of values along the reference.

    Attributes:
        read: Yields the interval batches of one of `chromosomes`, in position order.
    """

    name: str
    chromosomes: list[str]
    read: Callable[[str], Iterator[IntervalBatch]]

    def check_names(self, names: ChromosomeNames, lengths: Int64Array) -> list[str]:
        """Return the warnings of `describe_unmatched_names`, given each chromosome's length."""
        ids = names.match(self.chromosomes, self.name)
        unmatched = sorted(set(self.chromosomes) - ids.keys())
        has_values = np.isin(np.arange(len(lengths)), list(ids.values()))
        return describe_unmatched_names({self.name: unmatched}, names, lengths, has_values)

    def iter_batches(self, names: ChromosomeNames) -> Iterator[tuple[int, IntervalBatch]]:
        """Yield (chromosome id, sorted interval batch) for the chromosomes in `names`."""
        synonyms_by_id = defaultdict(list)
        for name, chromosome_id in names.match(self.chromosomes, self.name).items():
            synonyms_by_id[chromosome_id].append(name)
        for chromosome_id, synonyms in sorted(synonyms_by_id.items()):
            batches = (batch for name in synonyms for batch in self.read(name))
            if len(synonyms) == 1:
                yield from ((chromosome_id, batch) for batch in batches)
            else:
                chrom = names.names[chromosome_id]
                yield chromosome_id, _sort_intervals(np.hstack(list(batches)), self.name, chrom)


def read_covariate(path: FilePath) -> Covariate:
    """Read and validate a text file, or open a bigWig file for reading in batches."""
    name = get_display_name(path)
    with open_input(path) as stream, report_read_errors(name):
        is_bigwig = stream.read(4) in _BIGWIG_MAGIC_NUMBERS
    if is_bigwig:
        return _open_bigwig(name)
    batches = {
        chrom: batch
        for chrom, unsorted in _read_text_file(name).items()
        if (batch := _sort_intervals(unsorted, name, chrom)).size
    }
    if not batches:
        raise InputError(f"{name} holds no values.")
    return Covariate(name, list(batches), lambda chrom: iter([batches[chrom]]))


def _open_bigwig(path: str) -> Covariate:
    with report_read_errors(path):
        reader = BigWigReader(path)

    def read_intervals(chrom: str) -> Iterator[IntervalBatch]:
        length = reader.chrom_sizes[chrom]
        for offset in range(0, length, _BIGWIG_WINDOW_SIZE):
            width = min(_BIGWIG_WINDOW_SIZE, length - offset)
            with report_read_errors(path):
                (values,) = reader.read(chrom, [offset], width, n_jobs=1, missing=np.nan)
            # The library returns one value per base. Run-length encode them by their bit patterns,
            # so that consecutive NaNs form one run.
            bounds = np.append(find_run_starts(values.view(np.uint32)), width)
            runs = np.array([offset + bounds[:-1], offset + bounds[1:], values[bounds[:-1]]])
            yield runs[:, np.isfinite(runs[2])]

    return Covariate(path, list(reader.chrom_sizes), read_intervals)


def _sort_intervals(batch: IntervalBatch, path: str, chrom: str) -> IntervalBatch:
    """Drop missing values, sort by start, and check that no intervals overlap."""
    batch = batch[:, ~np.isnan(batch[2])]
    starts, ends, _ = batch = np.ascontiguousarray(batch[:, batch[0].argsort()])
    if len(overlap_starts := starts[1:][starts[1:] < ends[:-1]]):
        raise InputError(
            f"{path} has overlapping intervals on {chrom} at {overlap_starts[0]:,.0f}. Give one "
            "track per file, with one value per base."
        )
    return batch


def _read_text_file(path: str) -> dict[str, IntervalBatch]:
    rows: dict[str, array] = defaultdict(lambda: array("d"))
    parse: Callable[[list[str]], _Row] = _parse_bedgraph
    has_markers = False
    for line_number, line in read_lines(path):
        fields = split_fields(line)
        try:
            if fields and not any(map(is_number, fields)):
                if fields[0] in ("fixedStep", "variableStep"):
                    raise ValueError("this is the wig format; convert it with wigToBigWig")
                if roles := _parse_map_header(fields):
                    if not rows:
                        parse, has_markers = _build_map_parser(roles), "position" in roles
                    continue
                # Skip the column headers of a bedGraph.
                if not rows and len(fields) >= 4 and (fields[1][:1] + fields[2][:1]).isalpha():
                    continue
            if not fields or COMMENT_PATTERN.match(fields[0]):
                continue
            if not rows and parse is _parse_bedgraph and _is_plink_row(fields):
                parse, has_markers = _parse_plink, True
            chrom, *values = parse(fields)
        except ValueError as error:
            raise InputError(f"{path}, line {line_number}: {error}.") from None
        rows[chrom].extend(values)
    tables = {chrom: np.frombuffer(values).reshape(-1, 3).T for chrom, values in rows.items()}
    return {
        chrom: _compute_map_rates(table, path, chrom) if has_markers else table
        for chrom, table in tables.items()
    }


def _parse_value(field: str) -> float:
    try:
        value = math.nan if field.lower() in _MISSING_VALUES else float(field)
    except ValueError:
        raise ValueError(f"{field[:40]!r} is not a number; write it like -1.5, or NA") from None
    if math.isinf(value):
        raise ValueError(f"{field[:40]!r} is not finite; write NA for a missing value")
    return value


def _check_field_count(fields: list[str], expected_count: int, format_description: str) -> None:
    if len(fields) != expected_count:
        raise ValueError(
            f"it has {len(fields)} {'field' if len(fields) == 1 else 'fields'}, and "
            f"{format_description}. Fields are separated by tabs or spaces, and a title or comment "
            "must start with #"
        )


def _parse_bedgraph(fields: list[str]) -> _Row:
    _check_field_count(fields, 4, "bedGraph has four: chromosome, start, end and value")
    start, end = parse_span(fields[1], fields[2])
    if start == end:
        raise ValueError("the start equals the end, but bedGraph is 0-based and half-open")
    return fields[0], start, end, _parse_value(fields[3])


def _is_plink_row(fields: list[str]) -> bool:
    return (
        len(fields) == 4
        and is_number(fields[3])
        and bool(re.search(r"^\.$|^[A-Za-z]|:", fields[1]))
    )


def _parse_plink(fields: list[str]) -> _Row:
    _check_field_count(fields, 4, "a PLINK map has four: chromosome, marker, cM and position")
    return fields[0], parse_position(fields[3]), _parse_value(fields[2]), math.nan


def _parse_map_header(header: list[str]) -> list[str]:
    """Return the role of each column of a genetic map; none if `header` is not that of a map.

    A map lists markers with a position, or, like deCODE's, intervals with a start and an end.
    """
    roles = [
        next((role for role, form in _MAP_HEADER_PATTERNS.items() if re.match(form, title)), "")
        for title in (field.lstrip("#").lower() for field in header if field != "#")
    ]
    is_comment = header[0].startswith("#") and not (all(roles) and "chrom" in roles)
    has_markers = "position" in roles and "end" not in roles and {"rate", "cm"} & set(roles)
    has_intervals = {"chrom", "start", "end", "rate"} <= set(roles) and "position" not in roles
    if is_comment or not (has_markers or has_intervals):
        return []
    if "chrom" not in roles:
        raise ValueError("this genetic map names no chromosome; add a column headed `chr`")
    if any(roles.count(role) > 1 for role in ("rate", "cm", "position", "start", "end")):
        raise ValueError("this genetic map has several columns of rate, cM or position; keep one")
    return roles


def _build_map_parser(roles: list[str]) -> Callable[[list[str]], _Row]:
    columns = {role: index for index, role in enumerate(roles)}

    def parse_interval(fields: list[str]) -> _Row:
        _check_field_count(fields, len(roles), f"the header has {len(roles)}")
        return _parse_bedgraph(
            [fields[columns[role]] for role in ("chrom", "start", "end", "rate")]
        )

    def parse_marker(fields: list[str]) -> _Row:
        _check_field_count(fields, len(roles), f"the header has {len(roles)}")
        centimorgans, rate = (
            _parse_value(fields[columns[role]]) if role in columns else math.nan
            for role in ("cm", "rate")
        )
        return (
            fields[columns["chrom"]],
            parse_position(fields[columns["position"]]),
            centimorgans,
            rate,
        )

    return parse_marker if "position" in roles else parse_interval


def _compute_map_rates(markers: NDArray[np.float64], path: str, chrom: str) -> IntervalBatch:
    """Return the recombination rate in cM/Mb between consecutive markers.

    `markers` is (3, markers): the 1-based position, cM and stated rate. A stated rate is for the
    interval after its marker in HapMap's maps, and for the one before it in Eagle's. So it is used,
    in HapMap's way, only if the cM are missing or constant.
    """
    markers = markers[:, np.lexsort(markers[1::-1])]
    mapped_markers = markers[:, ~np.isnan(markers[1])]
    uses_stated_rates = len(np.unique(mapped_markers[1])) < 2 and not np.isnan(markers[2]).all()
    positions, centimorgans, rates = markers if uses_stated_rates else mapped_markers
    starts, ends = np.maximum(positions[:-1] - 1, 0), positions[1:] - 1
    # Rounding removes the error of the subtraction, which would part equal rates into two bins.
    distances = np.rint(1e12 * np.diff(centimorgans))
    rates = rates[:-1] if uses_stated_rates else distances / (1e6 * np.maximum(ends - starts, 1))
    if not uses_stated_rates and len(rates) and not rates.any():
        raise InputError(f"{path} gives every marker of {chrom} the same position in cM.")
    if (rates < 0).any():
        raise InputError(
            f"{path} runs backward on {chrom} after position "
            f"{positions[np.argmax(rates < 0)]:,.0f}. Remove the markers that are out of order."
        )
    return np.array([starts, ends, rates])[:, starts < ends]
