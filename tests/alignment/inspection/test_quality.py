"""The warnings about an alignment and its coding mask."""

import re

import pytest
from alignment.blocks import write_file

from stiri.alignment.inspection.quality import collect_input_warnings
from stiri.alignment.store.store import create_temporary_store
from stiri.config.selection import SiteSelection


def test_warnings_are_collected_for_an_empty_species_subset(tmp_path):
    path = write_file(tmp_path, "a\ns A.c 0 2 + 9 AC\ns A.c 5 2 + 9 AC\n\na\ns A.c 2 1 + 9 G\n")
    (warning,) = collect_input_warnings(create_temporary_store(path, SiteSelection("A")), ())
    assert "twice take 80% of the 5 aligned bases of A, most of all for A." in warning


@pytest.mark.parametrize(
    ("chromosomes", "mask", "message"),
    [
        (["chr1", "chr2"], "chr1\t3\t4\n", "names no gene on chr2 "),
        ([f"s{index}" for index in range(200)], "s0\t3\t4\n", "names no gene on .* 189 more"),
        (["chr1"], "chr1\t3\t4\nchr1\t200\t300\n", "past the end of chr1"),
    ],
    ids=["unannotated chromosome", "unannotated scaffolds", "interval past the end"],
)
def test_suspect_mask_is_reported(tmp_path, chromosomes, mask, message):
    text = "".join(f"a\ns A.{chrom} 0 100 + 100 {'ACGT' * 25}\n\n" for chrom in chromosomes)
    selection = SiteSelection("A", mask=write_file(tmp_path, mask, "mask.bed"))
    store = create_temporary_store(write_file(tmp_path, text), selection)
    (warning,) = collect_input_warnings(store)
    assert re.search(message, warning)
