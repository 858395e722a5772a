"""The context estimator on species with missing data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import simulate_tiles

import stiri
from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.statistics.indices import SHIFT_COLUMNS
from stiri.tile import ABSENT
from stiri.validation.histories import GENOMES, build_large_tree_genome

SCENARIO = GENOMES["inner-branch"]().scenario
COLUMN_COUNT = 200_000


@pytest.fixture(scope="module")
def tile():
    return simulate_tiles(SCENARIO, COLUMN_COUNT)[0]


def fit_first_leaf(tile, first_missing_column=COLUMN_COUNT):
    """Return the row of leaf `a`, whose second outgroup lacks the columns from the given one."""
    bases = tile.bases.copy()
    bases[SCENARIO.tree.species.index("out"), first_missing_column:] = ABSENT
    table = analyse_tiles([replace(tile, bases=bases)], FitSettings(SCENARIO.tree), null=False)
    row = table.set_index("branch").loc["a"]
    assert row[["fitted_with", "second_outgroup"]].tolist() == ["a,b,c", "out"]
    return row


@pytest.fixture(scope="module")
def half_covered_row(tile):
    return fit_first_leaf(tile, COLUMN_COUNT // 2)


def test_shift_compares_both_outgroups_on_the_columns_that_they_share(tile, half_covered_row):
    shared = slice(COLUMN_COUNT // 2)
    expected = fit_first_leaf(
        replace(tile, bases=tile.bases[:, shared], is_adjacent=tile.is_adjacent[shared])
    )
    assert np.isfinite(expected["sti1_shift"])
    pd.testing.assert_series_equal(
        half_covered_row[list(SHIFT_COLUMNS)], expected[list(SHIFT_COLUMNS)]
    )


def test_gaps_in_the_second_outgroup_change_only_the_shifts(tile, half_covered_row):
    expected = fit_first_leaf(tile).drop(list(SHIFT_COLUMNS))
    pd.testing.assert_series_equal(half_covered_row.drop(list(SHIFT_COLUMNS)), expected)


@pytest.mark.parametrize("shared_column_count", [0, 3000], ids=["no-columns", "few-substitutions"])
def test_sparse_second_outgroup_gives_no_shift(tile, shared_column_count):
    row = fit_first_leaf(tile, shared_column_count)
    assert row["status"] == "ok"
    assert row[list(SHIFT_COLUMNS)].isna().all()


def test_every_branch_of_a_patchy_tree_is_fitted_from_its_own_columns(recwarn):
    genome = build_large_tree_genome(8)
    bases = next(genome.simulate_tiles(400_000, np.random.default_rng(1)))
    texts = [np.frombuffer(b"ACGT-", np.uint8)[row].tobytes().decode() for row in bases]
    tree = genome.scenario.tree
    sequences = {"reference": "A" * 400_000} | dict(zip(tree.species, texts, strict=True))
    tiles = stiri.fit(sequences, tree.newick(), reference="reference", tile_size="1Mb")
    assert tiles["status"].tolist() == ["ok"] * 12
    for row in tiles.itertuples():
        species_rows = [tree.species.index(name) for name in row.fitted_with.split(",")]
        assert row.columns == (bases[species_rows] < ABSENT).all(axis=0).sum()
    assert set(tiles.nlargest(2, "sti1")["branch"]) == {"drifting_leaf", "drifting_inner"}
