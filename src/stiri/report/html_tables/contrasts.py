"""Tables of contrasts.tsv, with one row per pair of site classes or of sister branches."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from markupsafe import Markup

from stiri.report.html_tables.cells import (
    HtmlTable,
    add_remark,
    build_html_table,
    format_estimate_cell,
    format_name_cell,
    format_warning_remark,
)
from stiri.report.labels import format_class_name, format_quantity_html, get_display_scale
from stiri.report.saved_results import SavedResults, SummaryRow
from stiri.statistics.significance import SIGNIFICANCE_LEVEL

_OTHER_QUANTITIES_HEADER = "Also differ"
_MAX_PAIRS, _MAX_OTHER_QUANTITIES = 250, 6


def _format_difference_cells(results: SavedResults, contrasts: pd.DataFrame) -> dict[str, str]:
    """Format one pair: a cell per main quantity, then a list of the others that differ."""
    cells = dict.fromkeys(("substitutions", "gc_equilibrium", *results.symmetric_indices), "")
    other_labels = []
    for record in contrasts.sort_values("p_adjusted", kind="stable").to_dict("records"):
        quantity, is_significant = record["quantity"], record["p_adjusted"] <= SIGNIFICANCE_LEVEL
        if quantity in cells:
            difference = SummaryRow.from_record(record, "difference", get_display_scale(quantity))
            cells[quantity] = format_estimate_cell(difference, is_significant)
        elif is_significant:
            arrow = "↑" if record["difference"] > 0 else "↓"
            other_labels.append(
                Markup("<span>{} {}</span>").format(format_quantity_html(quantity), arrow)
            )
    remark = Markup(", ").join(other_labels[:_MAX_OTHER_QUANTITIES])
    if len(other_labels) > _MAX_OTHER_QUANTITIES:
        remark += f" and {len(other_labels) - _MAX_OTHER_QUANTITIES} more"
    return {
        **{format_quantity_html(quantity): cell for quantity, cell in cells.items()},
        _OTHER_QUANTITIES_HEADER: add_remark("", remark),
    }


def _build_pair_table(
    results: SavedResults, contrasts: pd.DataFrame, format_name: Callable[..., str]
) -> HtmlTable:
    """List the focal branch's pairs first. Beyond `_MAX_PAIRS`, keep the smallest adjusted p.

    Args:
        format_name: Names a pair, given its branch, versus_branch, class and versus_class.
    """
    groups = contrasts.groupby(["branch", "versus_branch", "class", "versus_class"], sort=False)
    min_p_values: dict[Any, float] = groups["p_adjusted"].min().to_dict()
    pairs = sorted(min_p_values, key=lambda pair: results.focal not in pair[:2])
    ranked = sorted(
        min_p_values, key=lambda pair: (results.focal not in pair[:2], min_p_values[pair])
    )
    selected = set(ranked[:_MAX_PAIRS])
    rows = [
        {"Difference": format_name(*pair)}
        | _format_difference_cells(results, groups.get_group(pair))
        for pair in pairs
        if pair in selected
    ]
    return build_html_table(rows, [_OTHER_QUANTITIES_HEADER], len(pairs))


def build_class_table(results: SavedResults) -> HtmlTable:
    def format_name(_branch: str, _versus_branch: str, *classes: str) -> str:
        return " − ".join(format_class_name(results, name) for name in classes)

    table = results.get_table("contrasts")
    return _build_pair_table(results, table[table["class"] != table["versus_class"]], format_name)


def build_sister_table(results: SavedResults) -> HtmlTable:
    def format_name(branch: str, versus_branch: str, site_class: str, _versus_class: str) -> str:
        return format_name_cell(
            f"{branch} − {versus_branch}",
            format_class_name(results, site_class) if results.classes else "",
            format_warning_remark(results, site_class, branch, versus_branch),
        )

    table = results.get_table("contrasts")
    return _build_pair_table(results, table[table["class"] == table["versus_class"]], format_name)
