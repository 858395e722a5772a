"""Fisher scoring, against the true rates of exact simulation."""

import numpy as np
import pytest
from inference.rooted.reference import create_random_scenario
from simulated import as_tile, get_sixteen_rates, simulate_tiles

from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS
from stiri.paper.fitting import create_optimiser


@pytest.mark.parametrize("site_rates", ["uniform", "gamma"])
def test_every_identifiable_branch_of_a_larger_tree_is_recovered(site_rates):
    scenario = create_random_scenario("((((A,B),C),(D,E)),(F,G))", 0.06, np.random.default_rng(2))
    (tile,) = simulate_tiles(scenario, 1_000_000)
    settings = FitSettings(scenario.tree, "general", site_rates=site_rates)
    fit = create_optimiser(settings).fit_columns(tile.bases, tile.is_adjacent, None)
    assert fit.converged
    nodes = list(scenario.tree.identifiable_branches)
    relative_errors = fit.rates[nodes] / get_sixteen_rates(scenario)[nodes] - 1
    assert abs(relative_errors).max() < 0.12
    assert abs(relative_errors.mean()) < 0.01


def test_cpg_rates_are_recovered_when_columns_are_missing():
    scenario = SCENARIOS["human"]
    (complete,) = simulate_tiles(scenario, 12_000_000, seed=3)
    columns = np.flatnonzero(np.random.default_rng(3).random(12_000_000) > 0.05)
    tile = as_tile(complete.bases[:, columns], is_adjacent=np.diff(columns, prepend=-2) == 1)
    fit = create_optimiser(FitSettings(scenario.tree, "rcs+cpg")).fit_columns(
        tile.bases, tile.is_adjacent, None
    )
    ratios = fit.rates[:2] / get_sixteen_rates(scenario)[:2]
    assert ratios.mean(axis=0) == pytest.approx(np.ones(16), abs=0.03)
