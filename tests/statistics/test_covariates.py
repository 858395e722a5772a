"""covariates.tsv and correlations.tsv."""

import pandas as pd
import pytest
from report.synthetic_results import add_tables, write_synthetic_results

from stiri.errors import InputError
from stiri.files.tables import read_table
from stiri.report.figures import draw_dataset_figures
from stiri.statistics.covariates import (
    REQUIRED_COLUMNS,
    build_correlation_table,
    build_covariate_table,
)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("covariates")


@pytest.fixture(scope="module")
def results(directory):
    return write_synthetic_results(directory, classes=[{"name": "x"}])


@pytest.fixture(scope="module")
def tiles(results, directory):
    return read_table(directory / "tiles.tsv", REQUIRED_COLUMNS)


@pytest.fixture(scope="module")
def covariates(results, tiles, directory):
    """Return the table of a covariate that equals IRI_1 of the focal branch, `A`."""
    track = results.fitted_tiles[["chrom", "start", "end", "iri1"]]
    track.to_csv(directory / "track", sep="\t", header=False, index=False)
    plan = tiles.drop_duplicates(["class", "tile"]).rename(columns={"class": "sites"})
    return build_covariate_table(plan, {"$x$": directory / "track"}, "A")


def test_means_cover_only_the_tiles_of_all_sites(covariates):
    assert list(covariates) == ["covariate", "tile", "chrom", "start", "end", "mean", "covered"]
    assert covariates["tile"].tolist() == list(range(1, 31))


def test_plan_of_only_pooled_tiles_is_rejected(tmp_path):
    plan = pd.DataFrame(
        [{"tile": 1, "chrom": "pooled", "start": None, "end": None, "sites": "all"}]
    )
    with pytest.raises(InputError, match="all are pooled"):
        build_covariate_table(plan, {"rate": tmp_path / "track"}, "A")


def test_covariate_correlates_only_with_the_branch_that_it_follows(tiles, covariates):
    actual = build_correlation_table(tiles, covariates).set_index(["branch", "quantity"])
    assert actual.loc[("A", "iri1"), "correlation"] == pytest.approx(1)
    assert abs(actual.loc[("B", "iri1"), "correlation"]) < 0.5


def test_means_are_joined_to_tiles_by_number(tiles, covariates):
    actual = build_correlation_table(tiles, covariates[::-1])
    pd.testing.assert_frame_equal(actual, build_correlation_table(tiles, covariates))


def test_figure_shows_the_correlation(results, tiles, covariates):
    correlations = build_correlation_table(tiles, covariates)
    add_tables(results, covariates=covariates, correlations=correlations)
    figure = dict(draw_dataset_figures(results))["covariate_1"]
    assert figure.axes[-1].get_title() == "ρ = 1.00 (1.00 to 1.00)"
    assert figure.get_supxlabel().startswith(r"\$x\$")
