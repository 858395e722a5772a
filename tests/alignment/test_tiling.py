"""Tiles contain exactly the sites of the store, divided as documented."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from alignment.blocks import (
    CELL_SIZE,
    SPECIES,
    Line,
    create_random_blocks,
    create_rng,
    format_maf,
    read_runs,
    write_file,
)
from alignment.store.naive_reader import read_naive_columns
from alignment.store.random_inputs import (
    FOUR_SPECIES,
    SELECTION_OPTIONS,
    create_random_regions,
    decode_bases,
    list_columns,
    to_class_sites,
    to_strand_by_position,
    write_anomalous_maf,
    write_bed,
    write_sparse_maf,
)

from stiri.alignment import tiling
from stiri.alignment.readers.detection import create_sequence_source
from stiri.alignment.store.store import Store, create_temporary_store
from stiri.alignment.tiling import load_tiles, plan_tiles, read_tiles
from stiri.config.selection import SiteSelection
from stiri.errors import InputError
from stiri.files.tables import read_table, write_table
from stiri.tile import Tile

ONE_SPECIES = SiteSelection(("one",))


def describe_tiles(tiles):
    return [
        (tile.chrom, tile.start, tile.end, len(tile.is_adjacent), tile.is_short) for tile in tiles
    ]


def decode_tile(tile):
    return list(map(decode_bases, tile.bases))


def write_genome(directory, *blocks):
    """Write a MAF of one species, from (chromosome, chromosome length, start, sequence)."""
    text = "".join(
        f"a\ns one.{chrom} {start} {len(sequence)} + {length} {sequence}\n"
        for chrom, length, start, sequence in blocks
    )
    return write_file(directory, text)


def build_expected_columns(columns, strand_by_site):
    """Return the (letters, is_adjacent, strand) of the sites and of their flanks."""
    keys = set(strand_by_site)
    for chrom, position in strand_by_site:
        if columns[chrom, position].is_adjacent:
            keys.add((chrom, position - 1))
        if (chrom, position + 1) in columns and columns[chrom, position + 1].is_adjacent:
            keys.add((chrom, position + 1))
    return [
        (
            columns[chrom, position].bases,
            columns[chrom, position].is_adjacent and (chrom, position - 1) in keys,
            strand_by_site.get((chrom, position), 0),
        )
        for chrom, position in sorted(keys)
    ]


@pytest.fixture(scope="module")
def sparse_store(tmp_path_factory):
    path = write_sparse_maf(tmp_path_factory.mktemp("sparse"), 9)
    return create_temporary_store(path, SiteSelection(FOUR_SPECIES, "one"))


@pytest.fixture
def stored_tile(sparse_store):
    return list(load_tiles(sparse_store, plan_tiles(sparse_store, 50)))[1]


@pytest.fixture
def in_memory_tile(stored_tile):
    return Tile(2, "chr1", stored_tile.start, None, stored_tile.bases, stored_tile.is_adjacent)


@pytest.mark.parametrize("tile_by", ["columns", "reference"])
@pytest.mark.parametrize("size", [1, 7, 64, 100])
def test_tiles_partition_the_printed_runs(tmp_path, size, tile_by):
    path = write_anomalous_maf(tmp_path, size)
    remaining = [
        (chrom, start + offset, letters, offset > 0)
        for chrom, start, _, *sequences in read_runs(path)
        for offset, letters in enumerate(zip(*sequences, strict=True))
    ]
    tiles = list(read_tiles(path, SiteSelection(SPECIES, "one"), size, tile_by))
    for number, tile in enumerate(tiles, 1):
        if tile.chrom == "pooled":
            expected = remaining[:size]
            assert tile.is_short == (len(expected) < size)
        else:
            expected = [
                column
                for column in remaining
                if column[0] == tile.chrom and tile.start <= column[1] < tile.end
            ]
        remaining = [column for column in remaining if column not in expected]
        _, positions, letters, is_adjacent = map(np.array, zip(*expected, strict=True))
        assert tile.number == number
        assert decode_tile(tile) == list(map("".join, letters.T))
        assert tile.is_adjacent.tolist() == [False, *(is_adjacent[1:] & (np.diff(positions) == 1))]
        if tile.chrom != "pooled" and tile_by == "columns":
            assert (tile.start, tile.end) == (positions[0], positions[-1] + 1)
            assert size / 2 <= len(expected) <= size
            assert tile.is_short == (len(expected) < size)
        elif tile.chrom != "pooled":
            assert (tile.start % size, tile.end - tile.start, tile.is_short) == (0, size, False)
            assert len(expected) >= size / 5
        for array in (tile.bases, tile.is_adjacent):
            assert array.flags.c_contiguous and array.flags.writeable
    assert not remaining


@pytest.mark.parametrize("options", SELECTION_OPTIONS.values(), ids=SELECTION_OPTIONS)
@pytest.mark.parametrize("class_type", ["all sites", "stranded class", "coding class"])
def test_loaded_columns_match_naive_reader(tmp_path, buffers, options, class_type):
    path, rng = write_sparse_maf(tmp_path, 3), create_rng(4)
    coding_regions, class_regions = create_random_regions(rng), create_random_regions(rng)
    mask = write_bed(tmp_path, coding_regions, "mask")
    store = create_temporary_store(path, SiteSelection(FOUR_SPECIES, "one", mask=mask, **options))
    columns, _ = read_naive_columns(path, SPECIES, **options)
    is_coding = class_type == "coding class"
    if class_type == "all sites":
        site_class, strands = None, dict.fromkeys(columns, 1)
    else:
        site_class = to_class_sites("007", class_regions, is_coding)
        strands = to_strand_by_position(class_regions)
    masked = {} if is_coding else to_strand_by_position(coding_regions)
    remaining = [key for key in sorted(columns) if key in strands and key not in masked]

    write_table(plan_tiles(store, 20, "columns", SPECIES, site_class), tmp_path / "plan.tsv")
    plan = read_table(tmp_path / "plan.tsv")
    assert (plan["columns"][~plan["short"]] == 20).all()
    assert len(plan) > 2
    tiles = load_tiles(Store(store.directory), plan)
    for tile, site_count in zip(tiles, plan["columns"], strict=True):
        keys = [key for key in remaining if tile.chrom in ("pooled", key[0])][:site_count]
        remaining = [key for key in remaining if key not in keys]
        assert tile.site_class == ("all" if site_class is None else "007")
        expected = build_expected_columns(columns, {key: strands[key] for key in keys})
        assert list_columns(tile.load_columns([0, 1, 2])) == expected
    assert not remaining


@pytest.mark.parametrize("max_positions", [1, 1 << 24], ids=["split", "whole"])
@pytest.mark.parametrize("tile_by", ["columns", "reference"])
def test_tiles_cover_the_sites_of_uncounted_species(tmp_path, monkeypatch, tile_by, max_positions):
    monkeypatch.setattr(tiling, "MAX_COVERED_POSITIONS", max_positions)
    blocks = create_random_blocks(create_rng(5), 24)
    blocks = [block if index in (2, 3, 7) else block[:2] for index, block in enumerate(blocks)]
    path = write_file(tmp_path, format_maf(blocks))
    with pytest.warns(UserWarning, match="lack a species take 90% .* three"):
        tiles = list(read_tiles(path, SiteSelection(FOUR_SPECIES), 30, tile_by, ["one", "three"]))
    for rows in ([0, 1], [0, 2]):
        columns, _ = read_naive_columns(path, [FOUR_SPECIES[row] for row in rows])
        sites_by_tile = [
            [letters for letters, _, strand in list_columns(tile.load_columns(rows)) if strand]
            for tile in tiles
        ]
        expected = sorted(column.bases for column in columns.values())
        assert sorted(itertools.chain(*sites_by_tile)) == expected
        assert max(map(len, sites_by_tile)) <= max(max_positions, 60)
        for tile, sites in zip(tiles, sites_by_tile, strict=True):
            if tile.chrom != "pooled":
                assert len(sites) == sum(
                    (tile.chrom, position) in columns
                    for position in range(CELL_SIZE - 400, CELL_SIZE + 3000)
                    if tile.start <= position < tile.end
                )


def test_leftover_sites_are_pooled_in_chromosome_name_order(tmp_path):
    path = write_genome(
        tmp_path,
        ("z", 9, 0, "TTTTTT"),
        ("m", 99, 5, "G" * 23),
        ("n", 99, 0, "G" * 15),
        ("b", 9, 4, "CCCC"),
        ("a", 9, 0, "AAAA"),
    )
    tiles = list(read_tiles(path, ONE_SPECIES, 10))
    assert describe_tiles(tiles) == [
        ("m", 5, 15, 10, False),
        ("m", 15, 25, 10, False),
        ("n", 0, 10, 10, False),
        ("n", 10, 15, 5, True),
        ("pooled", None, None, 10, False),
        ("pooled", None, None, 7, True),
    ]
    assert decode_tile(tiles[4]) == ["AAAACCCCGG"]
    assert np.flatnonzero(~tiles[4].is_adjacent).tolist() == [0, 4, 8]


def test_tiles_span_only_their_data_beside_uncounted_species(tmp_path):
    rows = "".join(f"s {name}.c 500 6 + 900 ACGTAC\n" for name in FOUR_SPECIES)
    store = create_temporary_store(write_file(tmp_path, f"a\n{rows}"), SiteSelection(FOUR_SPECIES))
    plan = plan_tiles(store, 3, counted_species=FOUR_SPECIES[:3])
    assert plan[["start", "end"]].to_numpy().tolist() == [[500, 503], [503, 506]]


def test_reference_interval_under_one_fifth_usable_is_pooled(tmp_path):
    path = write_genome(
        tmp_path, ("c", 45, 9, "AAA"), ("c", 45, 42, "CCC"), ("s", 8, 0, "GG"), ("t", 8, 1, "TT")
    )
    assert describe_tiles(read_tiles(path, ONE_SPECIES, 10, "reference")) == [
        ("c", 10, 20, 2, False),
        ("c", 40, 45, 3, True),
        ("pooled", None, None, 5, True),
    ]


@pytest.mark.parametrize("tile_by", ["columns", "reference"])
@pytest.mark.parametrize(
    ("block_count", "expected"),
    [(2, ("c", 3, 52, 5, False)), (3, ("pooled", None, None, 6, False))],
    ids=["one chromosome", "two chromosomes"],
)
def test_no_tile_size_gives_a_single_tile(tmp_path, tile_by, block_count, expected):
    blocks = [("c", 99, 3, "AAA"), ("c", 99, 50, "CC"), ("d", 99, 0, "G")]
    path = write_genome(tmp_path, *blocks[:block_count])
    assert describe_tiles(read_tiles(path, ONE_SPECIES, None, tile_by)) == [expected]


@pytest.mark.parametrize("name", ["NA", "01", "pooled", '"$(x)"'])
def test_plan_round_trips_through_a_file(tmp_path, name):
    path = write_genome(tmp_path, (name, 99, 0, "ACGT" * 3), ("!", 9, 0, "TTT"), ("z", 9, 0, "CCC"))
    expected = list(read_tiles(path, ONE_SPECIES, 5))
    store = create_temporary_store(path, ONE_SPECIES)
    write_table(plan_tiles(store, 5), tmp_path / "plan.tsv")
    plan = read_table(tmp_path / "plan.tsv")
    tiles = [*load_tiles(store, plan[:2]), *load_tiles(store, plan[2:])]
    assert describe_tiles(tiles) == describe_tiles(expected)
    assert (tiles[0].chrom, [tile.number for tile in tiles]) == (name, [1, 2, 3, 4])
    assert list(map(decode_tile, tiles)) == list(map(decode_tile, expected))


def test_concatenated_plans_of_several_classes_are_loaded(sparse_store):
    site_class = to_class_sites("subset", create_random_regions(create_rng(1)))
    plan = pd.concat(
        [plan_tiles(sparse_store, None), plan_tiles(sparse_store, None, site_class=site_class)]
    )
    tiles = list(load_tiles(sparse_store, plan))
    assert [tile.site_class for tile in tiles] == ["all", "subset"]
    assert [tile.bases.shape[1] for tile in tiles] == plan["columns"].tolist()


def test_in_memory_sequences_give_the_tile_of_the_equivalent_file(tmp_path, buffers):
    block = max(create_random_blocks(create_rng(2), 12, 900), key=lambda block: len(block[0].text))
    path = write_file(
        tmp_path, format_maf([[Line(line.source, 0, "+", line.text) for line in block]])
    )
    source = create_sequence_source([(line.source, line.text) for line in block], None, 0)
    (actual,) = read_tiles([source], SiteSelection(SPECIES))
    (expected,) = read_tiles(path, SiteSelection(SPECIES))
    assert decode_tile(actual) == decode_tile(expected)
    assert actual.is_adjacent.tolist() == expected.is_adjacent.tolist()


@pytest.fixture
def limited_genome(tmp_path, monkeypatch):
    """A genome of 20 sites, with limits of 3 tiles and of 15 sites per tile."""
    monkeypatch.setattr(tiling, "MAX_TILES", 3)
    monkeypatch.setattr(tiling, "MAX_TILE_BYTES", 30)
    return write_genome(tmp_path, ("c", 99, 0, "ACGT" * 5))


def test_plan_within_the_limits_is_accepted(limited_genome):
    assert len(list(read_tiles(limited_genome, ONE_SPECIES, 10))) == 2


@pytest.mark.parametrize(
    ("size", "message"),
    [(2, "over 3 tiles"), (None, "smaller tile size")],
    ids=["too many tiles", "too large a tile"],
)
def test_plan_over_a_limit_is_rejected(limited_genome, size, message):
    with pytest.raises(InputError, match=message):
        next(read_tiles(limited_genome, ONE_SPECIES, size))


def test_stored_tile_is_reordered_like_an_in_memory_tile(stored_tile, in_memory_tile):
    actual, expected = (tile.with_species([3, 2, 0, 1]) for tile in (stored_tile, in_memory_tile))
    assert (actual.bases == expected.bases).all()
    assert (actual.is_adjacent == expected.is_adjacent).all()
    assert (actual.number, actual.start) == (expected.number, expected.start)
    assert (actual.number, actual.start) == (2, stored_tile.start)


def test_reordered_stored_tile_loads_the_reordered_species(stored_tile):
    actual = stored_tile.with_species([3, 2, 0, 1]).load_columns([0, 2])
    assert list_columns(actual) == list_columns(stored_tile.load_columns([3, 0]))


def test_reordered_in_memory_tile_loads_the_reordered_species(in_memory_tile):
    actual = in_memory_tile.with_species([3, 2, 0, 1]).load_columns([0])
    assert (actual.bases == in_memory_tile.bases[[3]]).all()


def test_stored_tile_supports_dataclasses_replace(stored_tile):
    renumbered = replace(stored_tile, number=7)
    assert renumbered.number == 7
    assert list_columns(renumbered.load_columns([1])) == list_columns(stored_tile.load_columns([1]))
