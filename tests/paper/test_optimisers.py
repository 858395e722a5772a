"""The fast method and the paper's, against cogent3, nested models and exact simulation."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from inference.rooted.reference import create_random_scenario
from simulated import as_tile, simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.models.rates import PLAIN_RATE_NAMES
from stiri.models.scenarios import HUMAN_RATES, SCENARIOS
from stiri.models.simulation import evolve_sequence
from stiri.models.spectra import to_spectrum
from stiri.paper.comparison import compare_models
from stiri.paper.fitting import create_optimiser

FLY, HUMAN = SCENARIOS["fly"], SCENARIOS["human"]
METHODS = ["fast", "paper"]

# 50,000 columns of human chr22 with chimp and orangutan (Ensembl Compara EPO, from Debian's
# maffilter-examples), counted by 16 x human + 4 x chimp + orangutan over ACGT.
APE_COUNTS = """13923 51 215 38 7 15 1 2 36 0 54 1 11 0 2 4 14 9 1 0 50 11199 62 256 1 12 14 1 2 61
3 53 35 1 70 1 0 13 13 0 256 73 10598 47 0 0 9 10 6 0 0 15 0 42 0 43 0 3 4 10 33 265 46 12309"""
# Fitted by cogent3 2026.10.22 on the rooted tree at a tight tolerance. The rates are those of the
# human branch, per 1,000 sites.
COGENT3_LOG_LIKELIHOODS = {"general": -80590.9378, "rcs": -80603.4002}
COGENT3_RATES = {
    "general": "1.03231 2.40633 .41678 1.47505 1.11389 3.66174 "
    "5.09144 1.38093 .37762 .323012 4.30357 .786183",
    "rcs": ".917244 3.28404 .373619 .947659 1.24028 4.3569 "
    "4.3569 1.24028 .947659 .373619 3.28404 .917244",
}


def create_ape_tile():
    codes = np.repeat(np.arange(64), np.int64(APE_COUNTS.split()))
    shuffled_codes = np.random.default_rng(0).permutation(codes)
    return as_tile(np.array(np.unravel_index(shuffled_codes, (4, 4, 4))))


@cache
def fit_human_branch(model, method):
    settings = FitSettings(HUMAN.tree, model, method, "uniform")
    return analyse_tiles([create_ape_tile()], settings, null=False).iloc[0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("model", COGENT3_LOG_LIKELIHOODS)
def test_log_likelihood_of_a_real_tile_matches_cogent3(model, method):
    expected = COGENT3_LOG_LIKELIHOODS[model]
    assert expected - 0.01 <= fit_human_branch(model, method)["log_likelihood"] <= expected + 0.05


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("model", COGENT3_RATES)
def test_rates_of_a_real_tile_match_cogent3(model, method):
    actual = fit_human_branch(model, method)[list(PLAIN_RATE_NAMES)].tolist()
    assert actual == pytest.approx(np.float64(COGENT3_RATES[model].split()) / 1000, rel=0.005)


@pytest.mark.parametrize("method", METHODS)
def test_iris_of_a_real_tile_match_cogent3(method):
    actual = fit_human_branch("general", method)[["iri1", "iri2", "iri3"]].tolist()
    assert actual == pytest.approx([0.448, -0.653, -0.443], abs=0.001)


@pytest.fixture(scope="module")
def model_table():
    """The comparison of models on the real tile and on 24 simulated ones."""
    rng = np.random.default_rng(1)
    lengths = [0.002, 0.02, 0.3] * 8
    scenarios = [create_random_scenario("((A,B),C)", length, rng) for length in lengths]
    tiles = [create_ape_tile(), *(simulate_tiles(scenario, 5000)[0] for scenario in scenarios)]
    return compare_models(
        [replace(tile, number=number) for number, tile in enumerate(tiles)], FitSettings(FLY.tree)
    )


def test_parameter_counts_are_those_of_table_1(model_table):
    assert model_table["parameters"][:6].tolist() == [7, 11, 11, 27, 27, 51]


@pytest.mark.parametrize(
    ("model", "nested_model"),
    [("k80", "jc69"), ("rcs", "k80"), ("gtr", "hky85"), ("general", "rcs"), ("general", "gtr")],
)
def test_a_model_fits_at_least_as_well_as_one_nested_in_it(model_table, model, nested_model):
    log_likelihoods = model_table.pivot(index="tile", columns="model", values="log_likelihood")
    assert (log_likelihoods[model] >= log_likelihoods[nested_model] - 1e-6).all()


@pytest.mark.parametrize("method", METHODS)
def test_the_rates_of_an_observed_pair_are_recovered(method):
    (tile,) = simulate_tiles(HUMAN, 1_000_000)
    ancestor, rates = tile.bases[0], 20 * HUMAN_RATES
    descendant = evolve_sequence(
        ancestor, tile.is_adjacent, to_spectrum(rates), np.random.default_rng(4)
    )
    settings = FitSettings(HUMAN.tree, "rcs+cpg", method)
    fit = create_optimiser(settings).fit_pair(ancestor, descendant, tile.is_adjacent)
    assert fit.rates[1] == pytest.approx(rates, rel=0.04)
