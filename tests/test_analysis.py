"""The behaviour that both estimators share, from tiles to tiles.tsv."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import as_tile, simulate_tiles

from stiri.analysis import analyse_tiles, fit_tiles, require_fitted_tile
from stiri.config.fit_settings import FitSettings
from stiri.errors import InputError
from stiri.models.catalogue import MODELS
from stiri.models.scenarios import SCENARIOS, Scenario
from stiri.statistics.groups import GROUP_COLUMNS
from stiri.statistics.indices import INDICES
from stiri.statistics.measure import TILE_COLUMNS
from stiri.trees.tree import parse_tree
from stiri.validation.histories import GENOMES

FLY = SCENARIOS["fly"]
RCS_SETTINGS = FitSettings(FLY.tree, "rcs")
TILES = simulate_tiles(FLY, 50_000, 3)
BASES = TILES[0].bases
RANDOM_BASES = np.random.default_rng(0).integers(4, size=BASES.shape)


def remove_one_direction(bases):
    """Undo the first sister's changes from C to A and from G to T."""
    first, sister, outgroup = bases
    has_change = ((sister == 1) & (first == 0)) | ((sister == 2) & (first == 3))
    return np.array([np.where(has_change & (sister == outgroup), sister, first), sister, outgroup])


STATUS_CASES = {
    "identical-species": (BASES[[0, 0, 0]], ["identical"] * 2),
    "identical-sisters": (BASES[[0, 0, 2]], ["too_few_substitutions"] * 2),
    "small-tile": (BASES[:, :1000], ["too_few_substitutions"] * 2),
    "random-outgroup": (np.array([*BASES[:2], RANDOM_BASES[0]]), ["saturated"] * 2),
    "complemented-sister": (np.array([BASES[0], 3 - BASES[1], BASES[2]]), ["saturated"] * 2),
    "no-guanine": (np.where(BASES == 2, 0, BASES), ["base_missing"] * 2),
    "one-direction-missing": (remove_one_direction(BASES), ["rate_at_zero", "ok"]),
}


@pytest.mark.parametrize("model", ["rcs", "context"])
@pytest.mark.parametrize("site_rates", ["gamma", "uniform"])
@pytest.mark.parametrize(("bases", "expected"), STATUS_CASES.values(), ids=STATUS_CASES)
def test_unreliable_branch_has_a_status_instead_of_indices(bases, expected, site_rates, model):
    table = analyse_tiles([as_tile(bases)], FitSettings(FLY.tree, model, site_rates=site_rates))
    assert table["status"].tolist() == expected
    failed_rows = table[table["status"] != "ok"]
    assert failed_rows[[*INDICES, "p_stationary", "p_reversible"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("model", "expected"), [("rcs", "ok"), ("rcs+cpg", "saturated"), ("context", "saturated")]
)
def test_long_triple_saturates_only_models_with_context(model, expected):
    tiles = simulate_tiles(GENOMES["even-deep"]().scenario, 20_000)
    table = analyse_tiles(tiles, FitSettings(FLY.tree, model, site_rates="uniform"), null=False)
    assert set(table["status"]) == {expected}


@pytest.mark.parametrize("model", ["context", "rcs"])
def test_tiles_ruled_out_by_their_counts_are_not_fitted(monkeypatch, model):
    monkeypatch.setattr("stiri.inference.rooted.fitting.Optimiser.fit_columns", None)
    monkeypatch.setattr("stiri.inference.context.estimator.fit_windows", None)
    tiles = [as_tile(RANDOM_BASES), as_tile(BASES[:, :200], 2)]
    statuses = analyse_tiles(tiles, FitSettings(FLY.tree, model))["status"]
    assert statuses.tolist() == ["saturated"] * 2 + ["too_few_substitutions"] * 2


def test_run_without_a_fitted_tile_gives_advice_for_each_status():
    table = analyse_tiles([as_tile(BASES[:, :500]), as_tile(BASES[[0, 0, 0]], 2)], RCS_SETTINGS)
    with pytest.raises(InputError, match="more data.*species differ"):
        require_fitted_tile(table)


def test_no_tiles_give_an_empty_table():
    table, counts = fit_tiles([], RCS_SETTINGS)
    assert tuple(table) == (*TILE_COLUMNS, *GROUP_COLUMNS)
    assert len(table) == len(counts) == 0


@pytest.fixture(scope="module", params=MODELS)
def row(request):
    return analyse_tiles(TILES[:1], FitSettings(FLY.tree, request.param)).iloc[0]


def test_every_defined_index_has_a_standard_error(row):
    for index in INDICES:
        is_defined = index != "iri_cpg" or row["model"] in ("rcs+cpg", "context")
        assert row[[index, f"{index}_se"]].notna().tolist() == [is_defined, is_defined]


def test_hypothesis_assumed_by_the_model_is_not_tested(row):
    assert np.isnan(row["p_stationary"]) == (row["model"] in ("hky85", "gtr"))
    assert np.isnan(row["p_reversible"]) == (row["model"] in ("jc69", "k80", "hky85", "gtr"))


@pytest.fixture(scope="module")
def fitted():
    return fit_tiles(TILES, RCS_SETTINGS)


def test_rows_do_not_depend_on_the_batch_of_tiles(fitted):
    actual = pd.concat([analyse_tiles([tile], RCS_SETTINGS) for tile in TILES], ignore_index=True)
    pd.testing.assert_frame_equal(actual, fitted.table, check_exact=True)


def test_counts_do_not_depend_on_the_row_batch_size(fitted, monkeypatch):
    monkeypatch.setattr("stiri.analysis._ROW_BATCH_SIZE", 1)
    assert np.array_equal(fit_tiles(TILES, RCS_SETTINGS).counts, fitted.counts)


@pytest.mark.parametrize("change", [{"seed": 2}, {"dataset": "other"}], ids=["seed", "dataset"])
def test_random_stream_changes_only_the_null(fitted, change):
    table = analyse_tiles(TILES, replace(RCS_SETTINGS, **change))
    assert table["iri1"].equals(fitted.table["iri1"])
    assert (table["iri1_null"] != fitted.table["iri1_null"]).all()


@pytest.mark.parametrize("model", ["general", "rcs+cpg", "context"])
def test_estimates_do_not_depend_on_the_newick_order(model):
    reversed_tree = parse_tree("(melanogaster,(sechellia,simulans))")
    expected = analyse_tiles(TILES[:1], FitSettings(FLY.tree, model), null=False)
    actual = analyse_tiles([as_tile(BASES[::-1])], FitSettings(reversed_tree, model), null=False)
    columns = ["sti1", "sti1_se", "iri1", "iri1_se", "substitutions"]
    assert actual[columns][::-1].to_numpy() == pytest.approx(expected[columns].to_numpy(), abs=5e-4)


@pytest.mark.parametrize(
    ("scenario_name", "model", "column_count", "tile_count", "index"),
    [
        ("fly", "rcs", 50_000, 300, "iri1"),
        ("human", "rcs+cpg", 300_000, 30, "iri_cpg"),
        ("primate", "context", 500_000, 20, "iri_cpg"),
    ],
)
def test_null_is_centred_on_zero_where_the_index_is_not(
    scenario_name, model, column_count, tile_count, index
):
    scenario = SCENARIOS[scenario_name]
    settings = FitSettings(scenario.tree, model, site_rates="uniform")
    table = analyse_tiles(simulate_tiles(scenario, column_count, tile_count), settings)
    assert abs(table[f"{index}_null"].mean()) < 3 * table[f"{index}_null"].sem()
    assert abs(table[index].mean()) > 10 * table[index].sem()


@pytest.mark.parametrize("model", ["context", "rcs"])
def test_parallel_changes_use_the_distances_around_each_branch(model):
    tree = parse_tree("(((a,b),c),d)")
    a, b, c, d, inner, stem = lengths = 0.02, 0.03, 0.05, 0.06, 0.015, 0.01
    rates = np.outer(lengths, np.full(16, 1 / 3))
    tiles = simulate_tiles(Scenario.from_rates(tree, rates, np.full(4, 0.25)), 400_000)
    table = analyse_tiles(tiles, FitSettings(tree, model, site_rates="uniform"), null=False)
    actual = dict(zip(table["branch"], table["parallel_changes"], strict=True))
    near, far = inner + c, stem + d
    assert actual["a"] == pytest.approx((a * b + a * near + b * near) / (3 * a), rel=0.05)
    assert actual["a+b"] == pytest.approx(
        (a * b + c * far + inner * (a + b + c + far)) / (3 * inner), rel=0.05
    )
