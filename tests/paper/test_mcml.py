"""Monte Carlo maximum likelihood: its agreement with the fast method, and its seeding."""

import numpy as np
import pytest
from simulated import simulate_tiles

from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS
from stiri.paper.fitting import create_optimiser
from stiri.paper.mcml import run_mcml

HUMAN = SCENARIOS["human"]


@pytest.mark.parametrize("update", ["gibbs", "metropolis"])
def test_mcml_agrees_with_the_fast_method(update):
    (tile,) = simulate_tiles(HUMAN, 1_000_000, seed=5)
    expected = create_optimiser(FitSettings(HUMAN.tree, "rcs+cpg")).fit_columns(
        tile.bases, tile.is_adjacent, None
    )
    settings = FitSettings(HUMAN.tree, method="paper", ancestor_update=update)
    actual = create_optimiser(settings).fit_columns(
        tile.bases, tile.is_adjacent, np.random.default_rng(5)
    )
    assert actual.converged
    assert actual.rates[:2] == pytest.approx(expected.rates[:2], rel=0.03)


def run_chain(seed):
    (tile,) = simulate_tiles(HUMAN, 100_000)
    settings = FitSettings(HUMAN.tree, method="paper")
    return run_mcml(tile.bases, tile.is_adjacent, settings, np.random.default_rng(seed))


@pytest.fixture(scope="module")
def chain():
    return run_chain(seed=1)


def test_the_same_seed_reproduces_the_chain(chain):
    repeated = run_chain(seed=1)
    assert np.array_equal(chain.trace, repeated.trace)
    assert np.array_equal(chain.ancestor, repeated.ancestor)


def test_a_different_seed_samples_a_different_ancestor(chain):
    assert not np.array_equal(chain.ancestor, run_chain(seed=2).ancestor)
