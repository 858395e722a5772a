"""The record of an HTML table, and shared cell formats. Templates escape cells of type `str`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from stiri.report.labels import MISSING_MARK, format_estimate_parts
from stiri.report.saved_results import SavedResults, SummaryRow

# Tables with one row per file or chromosome are truncated to this length.
MAX_ROWS = 60


@dataclass(frozen=True)
class HtmlTable:
    """The cells of a table. Columns with `text_headers` are left-aligned; the rest are numeric."""

    headers: list[str]
    rows: list[list[str]]
    text_headers: Collection[str]
    omitted_row_count: int


def build_html_table(
    rows: Sequence[dict[str, str]], text_headers: Collection[str] = (), total_row_count: int = 0
) -> HtmlTable:
    """Build a table from rows of cells by header, and drop the empty columns.

    Args:
        text_headers: The headers of the text columns. The first column always is one.
        total_row_count: The number of rows before truncation.
    """
    headers = [
        header
        for header in (rows[0] if rows else ())
        if any(row[header] not in ("", MISSING_MARK) for row in rows)
    ]
    return HtmlTable(
        headers,
        rows=[[row[header] for header in headers] for row in rows],
        text_headers={*headers[:1], *text_headers},
        omitted_row_count=max(total_row_count - len(rows), 0),
    )


def format_name_cell(name: str, *remarks: str) -> str:
    """Format a row's name, which may wrap after each `+`, above its non-empty `remarks`."""
    wrappable_name = Markup("+<wbr>").join(name.split("+"))
    return add_remark(wrappable_name, "; ".join(filter(None, remarks)))


def format_warning_remark(results: SavedResults, site_class: str, *branches: str) -> str:
    """List the sources of the warnings on any of `branches`. Return "" if there are none."""
    sources = dict.fromkeys(
        source
        for branch in branches
        for source in results.warning_sources.get((branch, site_class), ())
    )
    return f"warning: {', '.join(sources)}" if sources else ""


def add_remark(text: str, remark: str) -> str:
    """Return a cell with `remark`, if there is one, as a smaller second line."""
    return Markup("{} <small>{}</small>").format(text, remark) if remark else text


def format_estimate_cell(
    row: SummaryRow, is_significant: bool = False, decimals: int | None = None
) -> str:
    """Format a value above its interval, starred if `is_significant` or `row.is_significant`."""
    value, low, high = format_estimate_parts(row, decimals)
    if MISSING_MARK in (value, low):
        return value
    value_html = f"<b>{value}*</b>" if is_significant or row.is_significant else value
    return Markup(f"{value_html} <small>{low} to {high}</small>")
