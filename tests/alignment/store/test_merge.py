"""The relation between alignment files, their shards and the store that merges them."""

import hashlib

import pytest
from alignment.blocks import (
    SPECIES,
    create_random_blocks,
    create_rng,
    format_maf,
    read_columns,
    write_file,
)
from alignment.store.random_inputs import FOUR_SPECIES, write_sparse_maf

from stiri.alignment.store.merge import merge_shards
from stiri.alignment.store.shard import scan_file
from stiri.alignment.store.store import Store
from stiri.config.selection import SiteSelection
from stiri.errors import InputError

SELECTION = SiteSelection(SPECIES)
MAF_TEXT = format_maf(create_random_blocks(create_rng(1)))


@pytest.fixture
def directory(tmp_path):
    """A directory with the shard `shard` of `MAF_TEXT`, and the store `store` built from it."""
    directory = tmp_path / "original"
    scan_file(write_file(tmp_path, MAF_TEXT), SELECTION, directory / "shard")
    merge_shards([directory / "shard"], SELECTION, directory / "store")
    return directory


def test_shard_of_another_selection_is_rejected(directory):
    with pytest.raises(InputError, match="scanned again"):
        merge_shards([directory / "shard"], SiteSelection(SPECIES[::-1]), directory / "store")


def test_store_can_be_moved_with_its_shards(tmp_path, directory):
    _, base_counts = read_columns(write_file(tmp_path, MAF_TEXT))
    moved = directory.rename(tmp_path / "moved")
    assert len(Store(moved / "store").select_sites()) == base_counts["used"]


def test_missing_shard_is_reported(directory):
    (directory / "shard").unlink()
    with pytest.raises(InputError, match="shard is missing, or its size is not the recorded"):
        Store(directory / "store")


def test_failed_scan_leaves_no_shard(tmp_path):
    with pytest.raises(InputError):
        scan_file(write_file(tmp_path, MAF_TEXT[:-20]), SELECTION, tmp_path / "output" / "shard")
    assert not list((tmp_path / "output").iterdir())


def test_scan_returns_the_checksum_of_the_file(tmp_path, buffers):
    path = write_sparse_maf(tmp_path, 1)
    digest = scan_file(path, SiteSelection(FOUR_SPECIES, "one"), tmp_path / "shard")
    assert digest == hashlib.sha256(path.read_bytes()).hexdigest()
