"""The calibration of tiles' tests and errors: short versions of `snakemake validate`."""

import numpy as np
import pytest
from scipy import stats
from simulated import as_tile, simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.validation.histories import GENOMES, TRIPLE_TREE


def analyse_genome(genome_name, model, tile_count, column_count=20_000, site_rates=""):
    rng, genome = np.random.default_rng(1), GENOMES[genome_name]()
    tiles = map(as_tile, genome.simulate_tiles(column_count, rng), range(tile_count), strict=False)
    settings = FitSettings(genome.scenario.tree, model, site_rates=site_rates)
    return analyse_tiles(tiles, settings, null=False)


NULL_TILE_COUNTS = {"rcs": 500, "general": 500, "rcs+cpg": 60, "context": 200}


@pytest.fixture(scope="module", params=NULL_TILE_COUNTS)
def null_table(request):
    """Return the tiles of a stationary and reversible genome, under each model."""
    return analyse_genome("even-fly", request.param, NULL_TILE_COUNTS[request.param], 40_000)


def test_nearly_every_tile_is_fitted(null_table):
    assert (null_table["status"] == "ok").mean() > 0.98


@pytest.mark.parametrize("column", ["p_stationary", "p_reversible"])
def test_p_values_are_uniform_under_the_null(null_table, column):
    assert stats.kstest(null_table[column].dropna(), "uniform").pvalue > 0.001


def test_equation_8_rejects_a_true_null_too_often(null_table):
    assert (null_table["p_chi2_paper"] < 0.05).mean() > 0.7


@pytest.mark.parametrize(("model", "tile_count"), [("rcs", 150), ("context", 70)])
def test_standard_errors_match_the_variance_between_tiles(model, tile_count):
    table = analyse_genome("six-species", model, tile_count)
    is_inner = table["branch"].isin(["left", "cycling", "both"])
    for rows in (table[is_inner], table[~is_inner]):
        for index in ("gc", "gc_equilibrium", "sti1", "sti2", "iri1"):
            variance = rows.groupby("branch")[index].var().mean()
            assert variance / (rows[f"{index}_se"] ** 2).mean() == pytest.approx(1, abs=0.3)


def test_repeated_columns_do_not_shrink_standard_errors():
    (tile,) = simulate_tiles(GENOMES["even-fly"]().scenario, 50_000)
    tiles = [tile, as_tile(tile.bases.repeat(4, axis=1))]
    table = analyse_tiles(tiles, FitSettings(TRIPLE_TREE, "rcs"), null=False)
    errors = table.filter(like="_se").fillna(0).to_numpy()
    assert errors[2:] == pytest.approx(errors[:2], rel=0.01)


@pytest.mark.parametrize("model", ["rcs", "context"])
def test_gamma_rates_remove_the_false_signal_of_uniform_rates(model):
    uniform, gamma = (
        analyse_genome("gamma-fungal", model, 2, 2_000_000, site_rates)
        for site_rates in ("uniform", "gamma")
    )
    assert uniform["sti1"].mean() < -0.008
    assert abs(gamma["sti1"].mean()) < 0.003
    assert gamma["rate_variance"].mean() == pytest.approx(1, abs=0.05)


def test_long_tree_gets_enough_rate_classes():
    assert abs(analyse_genome("gamma-deep", "rcs", 1, 2_000_000)["sti1"].mean()) < 0.004


def test_bias_from_non_gamma_rates_on_a_long_tree_is_not_significant():
    table = analyse_genome("invariant-deep", "rcs", 4, 500_000)
    assert table["sti1"].mean() < -0.03
    assert (table["p_stationary"] > 0.001).all()
