"""Alignments without their invariant sites are rejected, and divergent ones are not."""

import numpy as np
import pytest
from alignment.samples import parametrize_cases, simulate_star_alignment, write_fasta

from stiri.alignment.tiling import read_tiles
from stiri.config.selection import SiteSelection
from stiri.errors import InputError

SELECTION = SiteSelection(("s0", "s1", "s2"))
CLOSE_SPECIES = simulate_star_alignment(30, 0.005, 9000)
FULL_ALIGNMENTS = {
    "close species": CLOSE_SPECIES,
    # These have few or no constant columns either.
    "many distant species": simulate_star_alignment(60, 0.3),
    "saturated": simulate_star_alignment(3, 0.75),
}


def select_variable_columns(base_codes):
    return base_codes[:, (base_codes != base_codes[0]).any(axis=0)]


def test_file_of_variable_sites_is_rejected(tmp_path):
    path = write_fasta(tmp_path, select_variable_columns(CLOSE_SPECIES))
    with pytest.raises(InputError, match="a.fa seems to hold variable sites alone"):
        next(read_tiles(path, SELECTION))


def test_variable_sites_split_over_short_files_are_rejected(tmp_path):
    loci = np.array_split(select_variable_columns(CLOSE_SPECIES[:3]), 3, axis=1)
    paths = [write_fasta(tmp_path, locus, f"{index}.fa") for index, locus in enumerate(loci)]
    with pytest.raises(InputError, match="variable sites alone"):
        next(read_tiles(paths, SELECTION))


@parametrize_cases("base_codes", FULL_ALIGNMENTS)
def test_full_alignment_is_accepted(tmp_path, base_codes):
    tile = next(read_tiles(write_fasta(tmp_path, base_codes), SELECTION))
    assert tile.bases.shape[1] == base_codes.shape[1]
