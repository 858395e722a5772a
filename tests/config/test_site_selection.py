"""The conversion and validation of the options that select sites, and of sizes."""

import pytest

from stiri.config.parsing import parse_size
from stiri.config.selection import SiteSelection
from stiri.errors import InputError


@pytest.mark.parametrize(
    "size",
    [50000, 5e4, "50000", "50,000", "50 000", "50_000", "5e4", "50kb", "50 K", "0.05Mb", "50000bp"],
    ids=repr,
)
def test_size_notations_are_equivalent(size):
    assert parse_size(size) == 50_000


@pytest.mark.parametrize(
    "size", ["", "0", -5, 0.5, "50.000", "1,500kb", "5,00", "1e99", "big", True], ids=repr
)
def test_invalid_or_ambiguous_size_is_rejected(size):
    with pytest.raises(InputError, match="not a size"):
        parse_size(size)


@pytest.mark.parametrize(
    "options",
    [
        {"species": ()},
        {"species": ("a", "a")},
        {"duplicates": "best"},
        {"gap_margin": -1},
        {"gap_margin": "wide"},
        {"fasta_offset": 0.5},
    ],
    ids=str,
)
def test_invalid_selection_is_rejected(options):
    with pytest.raises(InputError):
        SiteSelection(**{"species": ("a", "b")} | options)


def test_flags_are_converted_from_text():
    actual = SiteSelection(
        "A, B", drop_soft_masked="no", skip_malformed="Yes", fasta_offset="150kb"
    )
    assert actual == SiteSelection(("A", "B"), skip_malformed=True, fasta_offset=150_000)


def test_other_values_are_converted_from_text():
    actual = SiteSelection("A", gap_margin="2", chromosomes="1,X", duplicates="First", mask=None)
    assert actual == SiteSelection("A", gap_margin=2, chromosomes=(1, "X"), duplicates="first")


def test_error_for_invalid_flag_names_its_key():
    with pytest.raises(InputError, match="drop_soft_masked: expected true or false"):
        SiteSelection("A", drop_soft_masked="maybe")
