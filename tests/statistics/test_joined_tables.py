"""Tables of tiles from separate runs, summarised as one."""

import numpy as np
import pandas as pd
import pytest
from simulated import simulate_tiles

import stiri
from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS

FLY = SCENARIOS["fly"]


@pytest.fixture(scope="module")
def tiles():
    """Twelve tiles on each of two chromosomes, whose STI 1 differs."""
    settings = FitSettings(FLY.tree, "rcs")
    table = analyse_tiles(simulate_tiles(FLY, 20_000, 24), settings, null=False)
    is_second = (table["tile"] > 12).to_numpy(bool)
    return table.assign(
        chrom=np.where(is_second, "chr2", "chr1"), sti1=table["sti1"] + 0.1 * is_second
    )


def get_errors(table):
    return stiri.summarise(table).query("section == 'estimate' and region == ''")["sd"].tolist()


def test_tile_numbers_that_restart_do_not_change_the_errors(tiles):
    joined = tiles.assign(tile=(tiles["tile"] - 1) % 12 + 1).sort_values("tile", kind="stable")
    assert get_errors(joined) == pytest.approx(get_errors(tiles))


def test_overlapping_tiles_are_refused(tiles):
    shifted = tiles.head(2).assign(tile=99, start=10_000, end=30_000)
    with pytest.raises(stiri.InputError, match="overlap on chr1 at 10,000"):
        stiri.summarise(pd.concat([tiles, shifted]))
