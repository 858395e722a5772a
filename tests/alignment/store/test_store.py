"""Queries of one store for subsets of its species, compared with reading only those species."""

import gc
import itertools

import numpy as np
import pytest
from alignment.blocks import create_random_blocks, create_rng, format_maf, write_file
from alignment.store.naive_reader import read_naive_columns
from alignment.store.random_inputs import (
    FOUR_SPECIES,
    SELECTION_OPTIONS,
    create_random_regions,
    decode_bases,
    list_columns,
    to_spans,
    to_strand_by_position,
    write_bed,
    write_sparse_maf,
)

from stiri.alignment.store.store import create_temporary_store
from stiri.alignment.tiling import load_tiles, plan_tiles
from stiri.config.selection import SiteSelection
from stiri.tile import ABSENT

SELECTION = SiteSelection(FOUR_SPECIES, "one")


@pytest.mark.parametrize("options", SELECTION_OPTIONS.values(), ids=SELECTION_OPTIONS)
def test_species_subset_matches_naive_reader(tmp_path, buffers, options):
    for seed in range(2):
        path = write_sparse_maf(tmp_path, seed)
        store = create_temporary_store(path, SiteSelection(FOUR_SPECIES, "one", **options))
        (tile,) = load_tiles(store, plan_tiles(store, None, counted_species=["one"]))
        for rows in ([3, 1, 2], [0, 1, 2], [2, 0], [1], [0, 1, 2, 3]):
            species = [FOUR_SPECIES[row] for row in rows]
            columns, base_counts = read_naive_columns(path, species, **options)
            expected = [(*columns[key], 1) for key in sorted(columns)]
            assert list_columns(tile.load_columns(rows)) == expected
            table = store.build_accounting_table(species).query("bases > 0")
            assert dict(zip(table["reason"], table["bases"], strict=True)) == base_counts


def test_site_counts_of_intervals_match_naive_reader(tmp_path, buffers):
    path, regions = write_sparse_maf(tmp_path, 6), create_random_regions(create_rng(6))
    columns, _ = read_naive_columns(path, ["two", "three"])
    sites = create_temporary_store(path, SELECTION).select_sites(["two", "three"])
    assert sites.count_within(to_spans(regions)).tolist() == [
        sum((chrom, position) in columns for position in range(start, end))
        for chrom, start, end, _ in regions
    ]


def test_complete_sample_has_the_sites_of_every_species_pair(tmp_path, buffers):
    blocks = create_random_blocks(create_rng(7), 20)
    blocks = [block[: 2 + index % 3] for index, block in enumerate(blocks)]
    path, regions = write_file(tmp_path, format_maf(blocks)), create_random_regions(create_rng(7))
    excluded = to_strand_by_position(regions)
    selection = SiteSelection(FOUR_SPECIES, exclude=write_bed(tmp_path, regions, "bed"))
    (bases,) = create_temporary_store(path, selection).iter_sample_batches(10**6)
    assert (bases == ABSENT).any()
    for rows in map(list, itertools.combinations(range(4), 2)):
        columns, _ = read_naive_columns(path, [FOUR_SPECIES[row] for row in rows])
        actual = [decode_bases(pair) for pair in bases[rows].T if max(pair) < ABSENT]
        assert actual == [columns[key].bases for key in sorted(columns) if key not in excluded]


def test_sample_is_evenly_spread(tmp_path):
    path = write_file(tmp_path, ">A\n" + "".join(base * 8000 for base in "ACGT"), "a.fa")
    store = create_temporary_store(path, SiteSelection("A"))
    bases = np.hstack(list(store.iter_sample_batches(3200)))
    assert np.bincount(bases[0]).tolist() == [800] * 4


def test_temporary_store_lasts_as_long_as_its_tiles(tmp_path):
    store = create_temporary_store(write_sparse_maf(tmp_path, 9), SELECTION)
    directory, tiles = store.directory, list(load_tiles(store, plan_tiles(store, 50)))
    del store
    gc.collect()
    assert tiles[0].bases.shape == (4, 50)
    del tiles
    assert not directory.exists()
