"""The warning about a genome that was filled in from another."""

import re

import numpy as np
import pytest
from alignment.samples import simulate_star_alignment, write_fasta

from stiri.alignment.inspection.quality import collect_input_warnings
from stiri.alignment.store.store import create_temporary_store
from stiri.config.selection import SiteSelection

COLUMNS = np.arange(40_000)


@pytest.fixture
def bases():
    return simulate_star_alignment(3, 0.03, len(COLUMNS))


def collect_warnings(directory, bases):
    store = create_temporary_store(write_fasta(directory, bases), SiteSelection("s0,s1,s2"))
    return collect_input_warnings(store)


@pytest.mark.parametrize("source_row", [0, 1], ids=["from the reference", "from another species"])
def test_filled_genome_is_named_with_its_stretch(tmp_path, bases, source_row):
    bases[2, 10_000:18_000] = bases[source_row, 10_000:18_000]
    (warning,) = collect_warnings(tmp_path, bases)
    assert warning.startswith(f"s2 is identical to s{source_row} over 20% ")
    span = re.search(r"such as a:(\d+)-(\d+)\.", warning).groups()
    assert list(map(int, span)) == pytest.approx([10_000, 18_000], abs=128)


def test_many_short_filled_stretches_are_reported(tmp_path, bases):
    bases[2] = np.where(COLUMNS % 2000 < 500, bases[0], bases[2])
    (warning,) = collect_warnings(tmp_path, bases)
    assert warning.startswith("s2 is identical to s0")


def test_stretch_conserved_in_all_species_is_not_reported(tmp_path, bases):
    bases[:, 10_000:18_000] = bases[0, 10_000:18_000]
    assert collect_warnings(tmp_path, bases) == []


def test_independent_genomes_are_not_reported(tmp_path, bases):
    assert collect_warnings(tmp_path, bases) == []
