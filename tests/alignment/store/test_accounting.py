"""The counts of reference bases by filter reason, and the error for an input without sites."""

import pytest
from alignment.blocks import (
    SPECIES,
    Line,
    add_block_anomalies,
    create_random_blocks,
    create_rng,
    format_maf,
    read_columns,
    write_file,
)

from stiri.alignment.store.merge import merge_shards
from stiri.alignment.store.shard import scan_file
from stiri.alignment.store.store import Store, create_temporary_store
from stiri.alignment.tiling import plan_tiles
from stiri.annotation.class_sites import ClassSites
from stiri.config.selection import SiteSelection
from stiri.errors import InputError
from stiri.numeric.intervals import NO_KEYS


@pytest.fixture
def disjoint_store(tmp_path):
    """A store of four species in which no block has both B and C."""
    text = (
        "a\ns A.c 0 2 + 9 AC\ns B.c 0 2 + 9 AC\n\n"
        "a\ns A.c 2 3 + 9 GGG\ns C.c 0 3 + 9 GGG\ns D.c 0 2 + 9 G-N\n"
    )
    return create_temporary_store(write_file(tmp_path, text), SiteSelection(tuple("ABCD")))


def test_every_reference_base_is_counted_once(tmp_path):
    rng = create_rng(1)
    blocks = add_block_anomalies(create_random_blocks(rng, 40), rng)
    selection = SiteSelection(SPECIES, "one", chromosomes="2", gap_margin=1, drop_soft_masked=True)
    path = write_file(tmp_path, format_maf(blocks))
    scan_file(path, selection.to_scan_selection(), tmp_path / "shard")
    merge_shards([tmp_path / "shard"], selection, tmp_path / "store")
    table = Store(tmp_path / "store").build_accounting_table().set_index("reason")

    def count_bases(prefix):
        return sum(
            line.size for block in blocks for line in block if line.source.startswith(prefix)
        )

    assert table["bases"].sum() == count_bases("one.")
    assert table.loc["other_chromosome", "bases"] == count_bases("one.chr1")
    assert table["share"].sum() == pytest.approx(1)


def test_counting_a_coding_class_does_not_change_the_accounting(tmp_path, buffers):
    block = [Line("A.chr1", 0, "+", "GCA" * 100), Line("B.chr1", 0, "+", "GCT" * 100)]
    mask = write_file(tmp_path, "chr1\tx\tCDS\t1\t90\t.\t+\t0\tID=a\n", "mask")
    store = create_temporary_store(
        write_file(tmp_path, format_maf([block])), SiteSelection(("A", "B"), mask=[mask])
    )
    assert len(store.select_sites(None, ClassSites(is_coding=True))) == 300
    base_counts = store.build_accounting_table().set_index("reason")["bases"]
    assert (base_counts["used"], base_counts["coding"]) == (210, 90)


def test_losses_are_counted_for_each_species_alone(disjoint_store):
    assert disjoint_store.build_losses_table(["D", "B"]).to_numpy().tolist() == [
        ["D", 2, 0, 1, 1],
        ["B", 3, 0, 0, 0],
    ]


def test_only_the_counted_species_need_a_site(disjoint_store):
    assert plan_tiles(disjoint_store, None, counted_species=["A", "C"])["columns"].tolist() == [3]


def test_error_for_no_sites_names_the_reasons(tmp_path):
    path = write_file(tmp_path, "a\ns one.c 0 4 + 9 ACGT\n\na\ns two.c 0 4 + 9 ACGT\n")
    with pytest.raises(InputError, match="No column is usable.* 4 in a block that lacks"):
        read_columns(path, species=("one", "two"))


def test_error_for_no_sites_names_the_missing_species(disjoint_store):
    with pytest.raises(InputError, match=r"No column is usable.* B \(60%\), C \(40%\)"):
        plan_tiles(disjoint_store, None)


def test_empty_class_is_rejected(disjoint_store):
    with pytest.raises(InputError, match="'rare' has no usable site"):
        plan_tiles(disjoint_store, 5, "columns", ["A", "C"], ClassSites("rare", NO_KEYS))
