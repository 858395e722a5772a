"""How the summary's warnings appear in the HTML report and in the terminal."""

import pytest
from report.parsed_page import ParsedPage
from report.synthetic_results import build_balanced_newick, write_synthetic_results

from stiri.models.rates import PLAIN_RATE_NAMES
from stiri.report.advice import WARNING_SOURCES
from stiri.report.terminal import format_success_message


def add_tile_anomalies(tiles):
    """Cause the warnings `fit` and `assembly` on branch A, and `path` and `tiles` on branch B."""
    is_a, is_b = tiles["branch"] == "A", tiles["branch"] == "B"
    tiles.loc[is_a, "lack_of_fit"] = 31
    tiles.loc[is_b, "spans"] = "A+B"
    tiles.loc[is_b & (tiles["tile"] < 9), "status"] = "saturated"
    tiles["sites"] = 10**6
    transitions = "A_to_G", "G_to_A", "C_to_T", "T_to_C"
    tiles[list(PLAIN_RATE_NAMES)] = [
        0.004 if rate in transitions else 0.001 for rate in PLAIN_RATE_NAMES
    ]
    tiles["substitutions"] = 0.006
    tiles.loc[is_a, "substitutions"] += 0.003
    tiles.loc[is_a, list(PLAIN_RATE_NAMES)] += 0.001


@pytest.fixture(scope="module")
def results(make_dataset_directory):
    warnings = {source: [f"A warning on {source}."] for source in ("cross_check", "tree", "input")}
    return write_synthetic_results(
        make_dataset_directory(), modify_tiles=add_tile_anomalies, warnings=warnings
    )


@pytest.fixture(scope="module")
def page(results):
    return ParsedPage(results)


def test_every_warning_source_is_declared(results):
    assert set(results.warnings["quantity"]) == set(WARNING_SOURCES)


def test_every_warning_is_followed_by_advice(results, page):
    for row in results.warnings.to_dict("records"):
        source = WARNING_SOURCES[row["quantity"]]
        assert f"{source.title} {row['note']} What it means. {source.meaning}" in page.text
        assert f"What to do. {source.advice}" in page.text


def test_only_warnings_that_affect_the_answers_precede_them(results, page):
    text_before_answers = page.text.partition("Is the base composition")[0]
    for row in results.warnings.to_dict("records"):
        title = WARNING_SOURCES[row["quantity"]].title
        assert (title in text_before_answers) == (row["branch"] != "B")


@pytest.fixture(scope="module")
def large_results(make_dataset_directory):
    """Results with a `fit` warning on each of 126 branches."""

    def set_poor_fit(tiles):
        tiles["lack_of_fit"] = 31

    return write_synthetic_results(
        make_dataset_directory(),
        tree=f"({build_balanced_newick([f's{index}' for index in range(64)])},out)",
        model="context",
        tile_counts={"1": 2},
        modify_tiles=set_poor_fit,
        focal="s9",
    )


@pytest.fixture(scope="module")
def large_page(large_results):
    return ParsedPage(large_results)


def test_terminal_prints_only_the_focal_warning_of_many(large_results):
    lines = format_success_message([large_results.paths["summary"]]).strip().splitlines()
    assert len(lines) == 3
    assert "On branch s9, the model fits badly" in lines[1]
    assert lines[2].endswith("(fit: 125).")


def test_branch_table_flags_every_branch_with_a_warning(large_page):
    assert sum(row[0].endswith("2 of 2 tiles; warning: fit") for row in large_page.rows) == 126


def test_focal_warning_precedes_the_collapsed_warnings(large_page):
    assert "On branch s9," in large_page.text.partition("123 more of this kind")[0]
