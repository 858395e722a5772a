"""Groups of small tiles: which tiles they join, and how tiles.tsv carries their fits."""

import numpy as np
import pandas as pd
import pytest
from simulated import simulate_tiles

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.errors import InputError
from stiri.models.rates import PLAIN_RATE_NAMES
from stiri.models.scenarios import SCENARIOS
from stiri.statistics import groups
from stiri.statistics.groups import Group, attach_groups, find_groups, merge_groups

FLY = SCENARIOS["fly"]
SITES = 10_000


@pytest.fixture(scope="module")
def template():
    settings = FitSettings(FLY.tree, "general")
    return analyse_tiles(simulate_tiles(FLY, 50_000), settings, null=False).iloc[:1]


def build_tiles(template, counts, **columns):
    """Return tiles with these substitutions, of which all twelve types are equally common."""
    lengths, starts = np.array(counts) / SITES, SITES * np.arange(len(counts))
    return pd.concat([template] * len(counts), ignore_index=True).assign(
        tile=range(1, len(counts) + 1),
        start=starts,
        end=starts + SITES,
        columns=SITES,
        sites=SITES,
        substitutions=lengths,
        **dict.fromkeys(PLAIN_RATE_NAMES, lengths / 3) | {"parallel_changes": 0} | columns,
    )


SPARSE = "too_few_substitutions"
CASES = {
    "large": ([600, 2000, 500], {}, []),
    "small": ([300] * 8, {}, [[1, 2, 3, 4], [5, 6, 7, 8]]),
    "remainder": ([900, 900, 100], {}, [[2, 3]]),
    "small-before-large": ([100, 2000, 800], {}, [[1, 2]]),
    "filtered": ([2000, 600, 600], {"status": [SPARSE, "ok", "ok"]}, [[1, 2]]),
    "saturated": ([400, 5000, 700], {"status": ["ok", "saturated", "ok"]}, [[1, 3]]),
    "chromosomes": ([900, 100, 100, 900], {"chrom": list("aabb")}, [[1, 2], [3, 4]]),
    "scaffolds": ([450, 900, 450, 450], {"chrom": list("abcd")}, [[1, 3, 4]]),
    "too-few-in-all": ([50, 50], {}, [[1, 2]]),
    "parallel-changes": ([900] * 6, {"parallel_changes": 0.8}, [[1, 2, 3], [4, 5, 6]]),
    "rare-pair": ([900] * 4, {"A_to_T": 1e-3, "T_to_A": 1e-3}, [[1, 2, 3, 4]]),
}


@pytest.mark.parametrize(("counts", "columns", "expected"), CASES.values(), ids=CASES)
def test_groups_join_the_tiles_that_are_too_small(template, counts, columns, expected):
    actual = find_groups(build_tiles(template, counts, **columns))
    assert [group.tile_numbers for group in actual] == expected


CONTEXT_CASES = {
    "large-genome": (100, 1, [10] * 10),
    "eight-groups": (24, 1, [3] * 8),
    "each-chromosome-alone": (48, 2, [3] * 16),
    "small-chromosomes": (100, 25, [4] * 25),
    "scaffolds": (100, 50, [10] * 10),
}


@pytest.mark.parametrize(
    ("tile_count", "chromosome_count", "expected"), CONTEXT_CASES.values(), ids=CONTEXT_CASES
)
def test_context_model_has_larger_groups(template, tile_count, chromosome_count, expected):
    chromosomes = np.arange(chromosome_count).astype(str).repeat(tile_count // chromosome_count)
    tiles = build_tiles(
        template, [1001] * tile_count, model="context", iri_cpg=0, chrom=chromosomes
    )
    assert [len(group.tile_numbers) for group in find_groups(tiles)] == expected


def test_group_size_is_bounded(template, monkeypatch):
    monkeypatch.setattr(groups, "MAX_GROUP_COLUMNS", 3 * SITES)
    actual = find_groups(build_tiles(template, [1] * 8))
    assert [len(group.tile_numbers) for group in actual] == [3, 3, 2]


@pytest.mark.parametrize("seed", range(5), ids="seed{}".format)
def test_every_small_tile_is_in_exactly_one_group(template, seed):
    rng = np.random.default_rng(seed)
    counts, chromosomes = (
        rng.integers(1200, size=60),
        np.sort(rng.choice(list("abcdefghijklm"), 60)),
    )
    actual = find_groups(build_tiles(template, counts, chrom=chromosomes))
    members = [number for group in actual for number in group.tile_numbers]
    assert len(members) == len(set(members))
    assert set(np.flatnonzero(counts < 500) + 1) <= set(members)


def attach_one_group(template, status="ok", **columns):
    """Return three tiles, of which the first two are a group whose STI 1 is 0.25."""
    fit = template.assign(tile=-1, sti1=0.25, status=status)
    tiles = build_tiles(template, [300, 300, 900], sti1=0.1, **columns)
    return attach_groups(tiles, [Group("all", "", [1, 2], 2 * SITES)], fit)


def test_group_replaces_its_tiles(template):
    merged = merge_groups(attach_one_group(template))
    assert merged[["tile", "start", "end", "columns", "sti1"]].to_numpy().tolist() == [
        [-1, 0, 2 * SITES, 2 * SITES, 0.25],
        [3, 2 * SITES, 3 * SITES, SITES, 0.1],
    ]


@pytest.mark.parametrize("rows", [[0, 2], [1, 2]], ids=["first-tile", "second-tile"])
def test_incomplete_group_is_not_used(template, rows):
    assert merge_groups(attach_one_group(template).iloc[rows])["sti1"].tolist() == [0.1, 0.1]


def test_failed_group_is_not_used(template):
    assert merge_groups(attach_one_group(template, "saturated"))["tile"].tolist() == [1, 2, 3]


def test_group_across_chromosomes_counts_for_neither(template):
    tiles = attach_one_group(template, chrom=list("abb"))
    assert merge_groups(tiles)["chrom"].tolist() == ["pooled", "b"]
    assert merge_groups(tiles, by_chromosome=True)["chrom"].tolist() == list("abb")


def test_damaged_group_fit_is_refused(template):
    tiles = attach_one_group(template)
    tiles.loc[0, "group_fit"] = "tiles=2;stat"
    with pytest.raises(InputError, match="group_fit"):
        merge_groups(tiles)
