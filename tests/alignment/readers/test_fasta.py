"""Aligned FASTA: malformed files, coordinates and duplicate records."""

import pytest
from alignment.blocks import read_columns, read_runs, write_file
from alignment.samples import FASTA, FASTA_RUNS, assert_rejected, parametrize_cases

from stiri.errors import InputError

MALFORMED_FILES = {
    "unequal lengths": (FASTA[:-2], "not aligned, or the file is truncated"),
    "duplicate records": (FASTA + FASTA, "several sequences of 'one'"),
    "protein": (FASTA.replace("ATGG-A", "MKLE-A"), "'L' in column 3"),
    "dot notation": (FASTA.replace("ATGG-Acgt", ".T..-...."), "more dots"),
    "headers only": (">one\n>two\n>three\n", "is empty"),
}


@pytest.fixture
def mask_path(tmp_path):
    return write_file(tmp_path, "chr7 101 105\n", "mask")


@parametrize_cases(("text", "message"), MALFORMED_FILES)
def test_malformed_file_is_rejected(tmp_path, buffers, text, message):
    assert_rejected(tmp_path, text, message)


def test_mask_requires_explicit_coordinates(tmp_path, mask_path):
    with pytest.raises(InputError, match="--fasta-chrom"):
        read_columns(write_file(tmp_path, FASTA, "chr7.fa"), mask=mask_path)


def test_mask_applies_at_the_given_coordinates(tmp_path, mask_path):
    path = write_file(tmp_path, FASTA, "chr7.fa")
    runs = read_runs(path, mask=mask_path, fasta_chrom="7", fasta_offset=100)
    assert [run[:3] for run in runs] == [("7", 100, 101), ("7", 105, 106), ("7", 107, 108)]


def test_each_file_is_a_separate_chromosome(tmp_path):
    paths = [write_file(tmp_path, FASTA, name) for name in ("b.fa", "a.fasta")]
    assert read_runs(paths) == [(chrom, *run) for chrom in "ab" for run in FASTA_RUNS]


def test_files_with_the_same_stem_are_rejected(tmp_path):
    (tmp_path / "copy").mkdir()
    paths = [write_file(tmp_path, FASTA, name) for name in ("b.fa", "a.fasta", "copy/b.fa")]
    with pytest.raises(InputError, match="would both lie on the chromosome 'b'"):
        read_columns(paths)


def test_duplicates_first_uses_the_first_record(tmp_path):
    path = write_file(tmp_path, FASTA + ">two\nTTTTTTTTT\n", "a.fa")
    assert read_runs(path, duplicates="first") == [("a", *run) for run in FASTA_RUNS]
