"""The diagnostics of the rooted estimator."""

import numpy as np
import pytest
from simulated import as_tile, simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS
from stiri.validation.histories import GENOMES

FLY = SCENARIOS["fly"]


def test_saturation_affects_only_the_adjoining_branches():
    scenario = GENOMES["six-species"]().scenario
    bases = simulate_tiles(scenario, 50_000)[0].bases
    bases[0] = np.random.default_rng(0).integers(4, size=50_000)
    table = analyse_tiles([as_tile(bases)], FitSettings(scenario.tree, "rcs"), null=False)
    assert set(table["branch"][table["status"] != "ok"]) == {"a", "drifting", "left"}


@pytest.fixture(scope="module")
def tiles():
    return simulate_tiles(FLY, 400_000, 20)


def measure_lack_of_fit(tiles, model, site_rates=""):
    settings = FitSettings(FLY.tree, model, site_rates=site_rates)
    return analyse_tiles(tiles, settings, null=False)["lack_of_fit"].to_numpy()


def test_lack_of_fit_is_1_under_the_true_model(tiles):
    assert measure_lack_of_fit(tiles, "rcs", "uniform").mean() == pytest.approx(1, abs=0.2)


def test_lack_of_fit_is_large_under_a_wrong_model(tiles):
    assert measure_lack_of_fit(tiles[:1], "jc69").min() > 20


def test_lack_of_fit_is_proportional_to_the_sample_size(tiles):
    actual = measure_lack_of_fit([as_tile(np.tile(tiles[0].bases, 2))], "jc69")
    assert actual == pytest.approx(2 * measure_lack_of_fit(tiles[:1], "jc69"), rel=0.01)
