"""Alignment files that are inconsistent with each other, or that contribute few columns."""

import re

import pytest
from alignment.blocks import CHROMOSOME_LENGTH, format_maf, read_columns, write_file
from alignment.samples import (
    ABC_OPTIONS,
    RANDOM_BLOCKS,
    RANDOM_MAF,
    capture_warnings,
    create_block,
    parametrize_cases,
)

from stiri.errors import InputError

# The blocks of a second file, and the one warning that they cause.
LOSSY_FILES = {
    "no complete block": ([create_block(0, "AB", ".d")], "No column of .*second.maf"),
    "no block": ([], "No column of .*second.maf"),
    "repeated positions": ([create_block(0)] * 8, "Copies of positions take 50%"),
    "missing species": (
        [create_block(100), *[create_block(200, "AC")] * 9],
        r"lack a species take 50% .* for B \(50%\)\.$",
    ),
    "duplicated species": (
        [create_block(100), *[create_block(200, "ABCC")] * 9],
        r"twice take 50% .* for C \(50%\)\.$",
    ),
}


@pytest.fixture
def complete_path(tmp_path):
    """A file in which all 80 columns are usable."""
    blocks = [create_block(start) for start in range(0, 80, 10)]
    return write_file(tmp_path, format_maf(blocks), "complete.maf")


def test_different_leading_species_require_a_reference(tmp_path):
    reordered = format_maf([block[::-1] for block in RANDOM_BLOCKS])
    paths = [write_file(tmp_path, RANDOM_MAF), write_file(tmp_path, reordered, "reordered.maf")]
    with pytest.raises(InputError, match="reference is unclear"):
        read_columns(paths, reference=None)


def test_error_for_pairwise_files_suggests_multiz(tmp_path):
    paths = [
        write_file(tmp_path, format_maf([create_block(0, pair)]), pair) for pair in ("AB", "AC")
    ]
    with pytest.raises(InputError, match="multiz"):
        read_columns(paths, **ABC_OPTIONS)


def test_conflicting_chromosome_lengths_are_rejected(tmp_path):
    long_path = write_file(tmp_path, format_maf([create_block(0)]), "long.maf")
    short_text = format_maf([create_block(10)]).replace(str(CHROMOSOME_LENGTH), "500")
    with pytest.raises(
        InputError, match="'c' of A is 500 in .*short.maf and 3,000,000 in .*long.maf"
    ):
        read_columns([long_path, write_file(tmp_path, short_text, "short.maf")], **ABC_OPTIONS)


def test_complete_file_raises_no_warning(complete_path):
    assert capture_warnings(complete_path) == []


@parametrize_cases(("blocks", "expected_pattern"), LOSSY_FILES)
def test_lost_columns_raise_a_warning(tmp_path, complete_path, blocks, expected_pattern):
    second_path = write_file(tmp_path, format_maf(blocks), "second.maf")
    (message,) = capture_warnings([complete_path, second_path])
    assert re.search(expected_pattern, message)


def test_file_on_unselected_chromosome_raises_no_warning(tmp_path, complete_path):
    second_path = write_file(tmp_path, format_maf([create_block(0, "AB", ".d")]), "second.maf")
    assert capture_warnings([complete_path, second_path], chromosomes="c") == []
