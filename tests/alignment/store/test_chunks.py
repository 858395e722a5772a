"""Which frames the chunk reader reads, and what it keeps in its cache."""

from unittest.mock import Mock, patch

import numpy as np
import pytest
from alignment.blocks import Line, create_rng, format_maf, write_file
from alignment.store.random_inputs import decode_bases

from stiri.alignment.store.chunks import MAX_CACHE_BYTES, ChunkReader
from stiri.alignment.store.store import Store, create_temporary_store
from stiri.alignment.tiling import load_tiles, plan_tiles
from stiri.config.selection import SiteSelection


def create_array_factory(byte_count):
    """Return a mock that returns an array of this nominal size, without allocating it."""
    return Mock(return_value=np.broadcast_to(np.int64(0), byte_count // 8))


@pytest.fixture
def reader():
    return ChunkReader([], 0, None)


def test_only_the_frames_of_the_requested_species_are_read(tmp_path):
    names = [f"s{index}" for index in range(1000)]
    codes = create_rng(8).integers(4, size=(1000, 70))
    block = [
        Line(f"{name}.c", 0, "+", decode_bases(row)) for name, row in zip(names, codes, strict=True)
    ]
    store = create_temporary_store(write_file(tmp_path, format_maf([block])), SiteSelection(names))
    reopened = Store(store.directory)
    (tile,) = load_tiles(reopened, plan_tiles(store, None))
    with patch.object(reopened.reader, "_read_frame", wraps=reopened.reader._read_frame) as spy:
        assert (tile.load_columns([999, 10, 1]).bases == codes[[999, 10, 1]]).all()
    # The segments, the reference track's runs, and the runs and planes of each species.
    assert len({call.args for call in spy.call_args_list}) == 2 + 2 * 3


def test_cache_evicts_the_least_recently_used_array(reader):
    factories = {key: create_array_factory(MAX_CACHE_BYTES // 3) for key in "abc"}
    for key in "abacab":
        reader.get_cached(key, factories[key])
    assert [factory.call_count for factory in factories.values()] == [1, 2, 1]


def test_cache_keeps_an_array_that_exceeds_its_capacity(reader):
    factory = create_array_factory(2 * MAX_CACHE_BYTES)
    assert reader.get_cached("key", factory) is reader.get_cached("key", factory)
    assert factory.call_count == 1
