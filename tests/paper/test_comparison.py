"""models.tsv, the comparison of the six independent-site models."""

from dataclasses import replace

import pytest
from simulated import simulate_tiles

from stiri.config.fit_settings import FitSettings
from stiri.models.scenarios import SCENARIOS
from stiri.paper.comparison import compare_models

FLY = SCENARIOS["fly"]
SETTINGS = FitSettings(FLY.tree)
(TILE,) = simulate_tiles(FLY, 10_000)


def test_aic_penalises_each_parameter_by_two():
    table = compare_models([TILE], SETTINGS)
    assert table["status"].tolist() == ["ok"] * 6
    expected = 2 * table["parameters"] - 2 * table["log_likelihood"]
    assert table["aic"].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    ("tile", "expected"),
    [(replace(TILE, is_short=True), "short"), (TILE.with_species([0, 0, 0]), "identical")],
    ids=["short", "identical"],
)
def test_excluded_tile_has_a_status_instead_of_scores(tile, expected):
    table = compare_models([tile], SETTINGS)
    assert table["status"].tolist() == [expected] * 6
    assert table[["parameters", "log_likelihood", "aic"]].isna().all(axis=None)


def test_tiles_of_a_class_are_skipped():
    assert compare_models([replace(TILE, site_class="introns")], SETTINGS).empty
