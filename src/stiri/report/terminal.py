"""The summary printed after a successful run. A Snakefile imports it, so it avoids NumPy."""

import csv
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from stiri.files.formulas import unescape_formula
from stiri.inference.status import OK
from stiri.models.catalogue import MODELS
from stiri.report.file_names import ANCESTOR_CALLS_FILE, VARIANT_CALLS_FILE

_MAX_WARNINGS, _MAX_WARNING_LENGTH = 4, 500


def _format_warning_lines(warnings: list[dict[str, str]], focal: str) -> Iterator[str]:
    """Yield the first warnings, then a count of the others by source.

    If there are too many, only those on the whole dataset or on the `focal` branch are printed.
    """
    relevant = [row for row in warnings if row["branch"] in ("", focal)]
    printed = warnings if len(warnings) <= _MAX_WARNINGS else relevant[:_MAX_WARNINGS]
    for row in printed:
        yield f"  Warning: {textwrap.shorten(row['note'], _MAX_WARNING_LENGTH)}"
    omitted = Counter(row["quantity"] for row in warnings)
    omitted -= Counter(row["quantity"] for row in printed)
    if omitted:
        counts = ", ".join(f"{source}: {count:,}" for source, count in omitted.items())
        yield f"  More warnings are in the report and in summary.tsv ({counts})."


def format_call_lines(rows: Iterable[Mapping[Any, Any]]) -> Iterator[str]:
    """Yield how much was called for each branch, from the rows of a table of calls."""
    for (branch, unit), group in groupby(rows, itemgetter("branch", "unit")):
        branch_rows = list(group)
        yield f"{branch}: {sum(int(row['count']) for row in branch_rows):,} {unit}"
        for row in branch_rows:
            yield f"  {int(row['count']):>13,} {float(row['share']):>6.1%}  {row['meaning']}"


def _read_rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(newline="") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            yield {column: unescape_formula(cell) for column, cell in row.items()}


def _format_dataset_lines(summary_path: Path) -> Iterator[str]:
    sections = ("warning", "run", "status", "coverage", "verdict")
    rows = [row for row in _read_rows(summary_path) if row["section"] in sections]
    run = {row["quantity"]: row["note"] for row in rows if row["section"] == "run"}
    focal_rows = [row for row in rows if (row["branch"], row["class"]) == (run["focal"], "all")]
    status_counts = {
        row["quantity"]: int(float(row["value"]))
        for row in focal_rows
        if row["section"] == "status"
    }
    ok_count = status_counts.pop(OK.name, 0)
    excluded = "".join(f", {count:,} {status}" for status, count in status_counts.items() if count)
    coverage = {row["quantity"]: row["value"] for row in focal_rows if row["section"] == "coverage"}
    has_groups = coverage.get("in_ok_fits") != coverage.get("in_ok_tiles")
    outcomes = f"used alone{excluded}, the rest in groups" if has_groups else f"used{excluded}"
    verdicts = "; ".join(
        f"{row['quantity']}: {row['note']}" for row in focal_rows if row["section"] == "verdict"
    )
    yield (
        f"{run['dataset']} ({run['data']} data), branch {run['focal']}: "
        f"{ok_count:,} tiles {outcomes}; {verdicts}"
    )
    if MODELS[run["model"]].richer_model:
        yield f"  This assumes that {run['assumes']}."
    yield from _format_warning_lines(
        [row for row in rows if row["section"] == "warning"], run["focal"]
    )


def format_success_message(targets: Iterable[str]) -> str:
    """Return the verdicts, warnings and calls of the tables in `targets`, and the report's path."""
    paths = [Path(target) for target in targets]
    lines: list[str] = []
    for path in paths:
        if path.name == "summary.tsv":
            lines += _format_dataset_lines(path)
        elif path.name in (ANCESTOR_CALLS_FILE, VARIANT_CALLS_FILE):
            lines += [f"  {line}" for line in format_call_lines(_read_rows(path))]
    lines += [
        f"Open {path}; tables and figures lie beside it."
        for path in paths
        if path.suffix == ".html"
    ]
    return "\n".join(["", *lines])
