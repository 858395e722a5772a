"""Tables that show a run's values beside those of Squartini & Arndt (2008)."""

import math

from markupsafe import Markup

from stiri.models.catalogue import MODELS
from stiri.report.html_tables.cells import HtmlTable, build_html_table
from stiri.report.labels import MISSING_MARK, format_index_html, format_mean_sd, format_number
from stiri.report.paper_comparison import (
    T_TEST_INDEX,
    T_TEST_QUANTITY,
    build_model_ranking,
    compare_with_paper,
    read_published_values,
)
from stiri.report.saved_results import SavedResults
from stiri.statistics.indices import INDICES

_STATISTIC_LABELS = {
    **{index: format_index_html(index) for index in INDICES},
    **{f"{index}_null": format_index_html(index) + " of the null" for index in INDICES},
    "whole_tiles": "Whole tiles",
    "eq8_bonferroni": "Tiles out of equilibrium (eq. 8, Bonferroni)",
    T_TEST_QUANTITY: Markup("p of the t-test, IRI<sub>1</sub> against its null"),
}


def build_model_table(results: SavedResults) -> HtmlTable:
    published = (
        read_published_values(results.name).set_index(["section", "quantity"])["value"].to_dict()
    )
    rows = []
    for record in build_model_ranking(results).to_dict("records"):
        row = {
            "Model": MODELS[record["model"]].label,
            "Parameters": format_number(record["parameters"], 0),
        }
        for column, label in (("log_likelihood", "log L"), ("aic", "AIC")):
            mean, rank = record[f"mean_{column}"], record[f"{column}_rank"]
            row[f"Mean {label} (rank)"] = f"{format_number(mean, 2)} ({rank:.0f})"
            row[f"Published {label}"] = format_number(
                published.get((f"mean_{column}", record["model"])), 2
            )
        rows.append(row | {"Tiles": format_number(record["tiles"], 0)})
    return build_html_table(rows)


def _format_statistic(record: dict, column: str) -> str:
    """Format `column` of a row of comparison.tsv, with its standard deviation if it has one."""
    value = record[column]
    if record["quantity"] == T_TEST_QUANTITY and not math.isnan(value):
        return "below 1e−15" if value < 1e-15 else f"{value:.2g}".replace("-", "−")
    decimals = 3 if record["statistic"] == "mean_of_tiles" else 0
    return format_mean_sd(value, record.get(f"{column}_sd"), decimals)


def build_comparison_table(results: SavedResults) -> HtmlTable:
    """List comparison.tsv, except for the rows of Table 1."""
    t_test_finding = results.get_section("estimate")[T_TEST_INDEX].note or MISSING_MARK
    rows = [
        {
            "Quantity": _STATISTIC_LABELS[record["quantity"]],
            "Published": (
                _format_statistic(record, "published")
                if record["relation"] == "equal"
                else f"{record['relation']} {record['published']:g}".replace("-", "−")
            ),
            "This run": _format_statistic(record, "this_run"),
            "Calibrated": (
                t_test_finding
                if record["quantity"] == T_TEST_QUANTITY
                else _format_statistic(record, "calibrated")
            ),
            "Source": record["source"],
        }
        for record in compare_with_paper(results).to_dict("records")
        if record["quantity"] not in MODELS
    ]
    return build_html_table(rows, text_headers=["Source"])
