"""The conversion of branch estimates to the rows of tiles.tsv."""

from functools import partial

from simulated import simulate_tiles

from stiri.analysis import create_estimator
from stiri.config.fit_settings import FitSettings
from stiri.inference.reproducibility import create_tile_rng
from stiri.statistics.measure import TILE_COLUMNS, measure_branches
from stiri.validation.histories import GENOMES


def test_complete_row_has_exactly_the_columns_of_the_table():
    scenario = GENOMES["inner-branch"]().scenario
    (tile,), settings = simulate_tiles(scenario, 500_000), FitSettings(scenario.tree)
    create_rng = partial(create_tile_rng, settings, tile)
    estimates = create_estimator(settings).estimate_branches(tile, create_rng)
    row = measure_branches(estimates, settings.rate_model)[0]
    assert sorted(row.to_cells(tile, 0, settings, (0, 0, 0))) == sorted(TILE_COLUMNS)
