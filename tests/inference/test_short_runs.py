"""Under both models with neighbour effects, columns that lie in no window are not data."""

import numpy as np
import pytest
from simulated import as_tile, simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS

PRIMATE = SCENARIOS["primate"]


@pytest.fixture(scope="module")
def tiles():
    """A tile, and the same tile extended by 300,000 columns in runs of two."""
    tile, extension = simulate_tiles(PRIMATE, 300_000, 2)
    is_adjacent = np.append(tile.is_adjacent, np.arange(300_000) % 2 == 1)
    return tile, as_tile(np.hstack([tile.bases, extension.bases]), is_adjacent=is_adjacent)


@pytest.fixture(scope="module", params=["context", "rcs+cpg"])
def settings(request):
    return FitSettings(PRIMATE.tree, request.param)


@pytest.fixture(scope="module")
def table(tiles, settings):
    return analyse_tiles(tiles, settings, null=False)


def test_short_runs_count_as_columns(table):
    assert table["columns"].tolist() == [300_000] * 2 + [600_000] * 2


def test_short_runs_change_no_estimate(table):
    values = table[["sites", "gc", "sti1", "sti1_se", "iri_cpg_se", "chi2_paper"]].to_numpy()
    assert values[2:] == pytest.approx(values[:2], rel=1e-9)


def test_a_tile_of_isolated_columns_has_the_status_no_neighbours(tiles, settings):
    isolated = as_tile(tiles[1].bases, is_adjacent=np.zeros(600_000, bool))
    assert set(analyse_tiles([isolated], settings)["status"]) == {"no_neighbours"}
