"""Fixtures for the tests of the readers and the store."""

import warnings

import pytest

from stiri.alignment.readers import emf
from stiri.alignment.store import chunks, runs, segments, shard, sites
from stiri.files import streams


@pytest.fixture(autouse=True)
def _ignore_data_loss_warnings():
    """Most test alignments lose many columns by design. Tests of these warnings re-enable them."""
    warnings.filterwarnings("ignore", "Copies of|Blocks that|No column of|Rows of")


@pytest.fixture(params=["default buffers", "tiny buffers"])
def buffers(request, monkeypatch):
    """Run a test with the default buffer sizes, and with sizes that exercise every boundary."""
    if request.param == "tiny buffers":
        monkeypatch.setattr(streams, "READ_BATCH_SIZE", 97)
        monkeypatch.setattr(emf, "COLUMN_BATCH_SIZE", 7)
        monkeypatch.setattr(shard, "COLUMN_BATCH_SIZE", 70)
        monkeypatch.setattr(shard, "MAX_CHUNK_WORDS", 5)
        monkeypatch.setattr(shard, "MAX_CHUNK_RUNS", 90)
        monkeypatch.setattr(chunks, "MAX_CACHE_BYTES", 20_000)
        monkeypatch.setattr(sites, "WINDOW_SIZE", 1)
        monkeypatch.setattr(segments, "OVERLAP_BATCH_SIZE", 40)
        monkeypatch.setattr(runs, "DECODE_BATCH_SIZE", 150)
