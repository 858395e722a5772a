"""The contents of table1.tsv and comparison.tsv: a run compared with Squartini & Arndt (2008)."""

from math import nan

import pandas as pd

from stiri.files.tables import read_table
from stiri.inference.status import OK
from stiri.report.saved_results import SavedResults, SummaryRow
from stiri.sources import WORKFLOW_ROOT
from stiri.statistics.indices import IRIS, REVERSIBLE, STIS

RESOURCE_DIRECTORY = WORKFLOW_ROOT / "resources"
# The paper's figure numbers by dataset name, and the dataset of its Table 1.
PAPER_FIGURES, TABLE_1_DATASET = {"fly": (2, 3), "human": (4, 5)}, "fly"
# The paper's t-test of an index against its simulated null.
T_TEST_QUANTITY, T_TEST_INDEX = "iri1_t_test", "iri1"


def build_model_ranking(results: SavedResults) -> pd.DataFrame:
    """Build Table 1: means over the tiles on which every model was fitted, sorted by AIC."""
    fits = results.get_table("models")
    is_complete_tile = (fits["status"] == OK.name).groupby(fits["tile"]).transform("all")
    table = (
        fits[is_complete_tile]
        .groupby("model", as_index=False)
        .agg(
            parameters=("parameters", "first"),
            mean_log_likelihood=("log_likelihood", "mean"),
            mean_aic=("aic", "mean"),
            tiles=("tile", "size"),
        )
    )
    table.insert(3, "log_likelihood_rank", (-table["mean_log_likelihood"]).rank(method="min"))
    table.insert(5, "aic_rank", table["mean_aic"].rank(method="min"))
    return table.assign(data=results.run["data"]).sort_values("mean_aic", kind="stable")


def read_published_values(dataset: str) -> pd.DataFrame:
    """Return the paper's values for `dataset`: no rows unless it is `fly` or `human`."""
    published = read_table(RESOURCE_DIRECTORY / "published.tsv")
    return published[published["dataset"] == dataset]


def _get_measured_row(results: SavedResults, section: str, quantity: str) -> SummaryRow:
    """Return a summary row, or NaNs for an index that the model fixes at 0."""
    is_fixed = quantity in (*STIS, *IRIS) and quantity not in results.tested_indices
    return SummaryRow() if is_fixed else results.get_section(section)[quantity]


def _get_calibrated_value(results: SavedResults, quantity: str) -> tuple[float, str]:
    """Return stiri's replacement for one of the paper's statistics, and a note on it."""
    if quantity == "eq8_bonferroni":
        note = "Eq. 8 also rejects most stationary tiles; trust the calibrated count."
        return results.get_section("rejections")["stationary_bonferroni"].value, note
    if quantity == T_TEST_QUANTITY:
        # The verdict's p-value is that of IRI 1 only if no other IRI is tested.
        is_only_iri = results.get_hypothesis_indices(REVERSIBLE) == [T_TEST_INDEX]
        p_value = results.get_section("verdict")[REVERSIBLE.name].value if is_only_iri else nan
        finding = _get_measured_row(results, "estimate", T_TEST_INDEX).note or "not tested"
        return p_value, f"By the test beyond its allowance, IRI1 is {finding}."
    return _get_measured_row(results, "estimate", quantity).value, ""


def compare_with_paper(results: SavedResults) -> pd.DataFrame:
    """Build a dataset's rows of comparison.tsv."""
    has_models = results.has_table("models")
    ranking = build_model_ranking(results).set_index("model").to_dict() if has_models else {}
    rows = []
    for published in read_published_values(results.name).to_dict("records"):
        # In the rows of Table 1, `section` is a column of the ranking and `quantity` is a model.
        section, quantity = published["section"], published["quantity"]
        measured = (
            SummaryRow(ranking[section].get(quantity, nan))
            if section in ranking
            else _get_measured_row(results, section, quantity)
        )
        calibrated, note = _get_calibrated_value(results, quantity)
        rows.append(
            {
                "dataset": results.name,
                "data": results.run["data"],
                "branch": results.focal,
                "source": published["source"],
                "statistic": "tiles" if quantity == "whole_tiles" else section,
                "quantity": quantity,
                "relation": published["relation"],
                "published": published["value"],
                "published_sd": published["sd"],
                "this_run": measured.value,
                "this_run_sd": measured.sd,
                "calibrated": calibrated,
                "note": note,
            }
        )
    return pd.DataFrame(rows)
