"""Matching the names of rows to species."""

import pytest
from alignment.blocks import SPECIES, Line, format_maf, read_columns, read_runs, write_file
from alignment.samples import RANDOM_MAF, capture_warnings, create_block, parametrize_cases

from stiri.alignment.inspection.inventory import Inventory
from stiri.errors import InputError

NAMING_CONVENTIONS = {
    "hash separator": (("gA", "gB", "gC"), "#"),
    "pansn": (("Col#1", "Col#2", "Lyr#1"), "#"),
    "pipe separator": (("hg38", "mm10", "rn6"), "|"),
    "abbreviated binomials": (("L.alba", "L.nigra", "T.rubra"), "."),
}


@pytest.fixture(params=NAMING_CONVENTIONS.values(), ids=list(NAMING_CONVENTIONS))
def named_alignment(request, tmp_path):
    """The path and the species of a block on the chromosome NC_01.2."""
    species, separator = request.param
    block = create_block(0, species, separator + "NC_01.2")
    return write_file(tmp_path, format_maf([block])), species


@pytest.fixture
def binomial_fasta(tmp_path):
    return write_file(tmp_path, ">Mus musculus\nAC\n>Mus spretus\nAG\n>Rattus_rattus\nAT\n", "a.fa")


def list_species(path):
    return [row[0] for row in Inventory([path]).build_species_table()[1:]]


@parametrize_cases(
    ("species", "reference", "expected"),
    {
        "longest name": (("v", "w", "v.1"), None, ("chr.1", 0, 4, "CCCC", "TTTT", "AAAA")),
        "reference without chromosome": (("v1",), "w", ("w", 0, 4, "GGGG")),
    },
)
def test_row_matches_the_longest_selected_name(tmp_path, species, reference, expected):
    rows = [("v.1.chr.1", "AAAA"), ("v.chr", "CCCC"), ("v1.chr", "GGGG"), ("w", "TTTT")]
    path = write_file(tmp_path, format_maf([[Line(source, 0, "+", text) for source, text in rows]]))
    assert read_runs(path, species=species, reference=reference) == [expected]


def test_leading_species_is_the_reference_even_if_not_selected(tmp_path):
    path = write_file(tmp_path, RANDOM_MAF.replace("s one.", "s GCF_000001405.40."))
    expected = read_runs(write_file(tmp_path, RANDOM_MAF, "named.maf"), species=SPECIES[1:])
    assert read_runs(path, species=SPECIES[1:], reference=None) == expected


def test_species_are_inferred_under_each_naming_convention(named_alignment):
    path, species = named_alignment
    assert set(list_species(path)) == set(species)


def test_naming_conventions_raise_no_warning(named_alignment):
    path, species = named_alignment
    assert capture_warnings(path, species=species) == []


def test_chromosome_of_an_inferred_reference_follows_its_separator(named_alignment):
    path, species = named_alignment
    assert read_runs(path, species=species[1:], reference=None)[0][:3] == ("NC_01.2", 0, 10)


def test_inferred_fasta_names_are_extended_until_unique(binomial_fasta):
    assert list_species(binomial_fasta) == ["Mus_musculus", "Mus_spretus", "Rattus_rattus"]


def test_space_is_equivalent_to_underscore(binomial_fasta):
    species = ("Mus_spretus", "Rattus rattus", "Mus musculus")
    runs = read_runs(binomial_fasta, species=species, reference=None)
    assert runs == [("a", 0, 2, "AG", "AT", "AC")]


def test_name_that_matches_two_fasta_records_is_rejected(binomial_fasta):
    with pytest.raises(InputError, match="'Mus musculus' and 'Mus spretus'.* longer names"):
        read_columns(binomial_fasta, species=("Mus",), reference=None)


def format_pairs(pairs):
    return format_maf([create_block(0, pair, suffix="") for pair in pairs])


@parametrize_cases(
    "pairs",
    {
        "equal numbers": [["1", "1"], ["2", "2"]],
        "one pair of chromosomes": [["chr1", "Chr01"]],
        "accessions": [["NC_000001.11", "NC_006468.4"], ["NC_000002.12", "NC_006469.4"]],
    },
)
def test_rows_without_species_are_not_listed(tmp_path, pairs):
    with pytest.raises(InputError, match="need a species prefix"):
        list_species(write_file(tmp_path, format_pairs(pairs)))


def test_rows_without_species_explain_a_missing_species(tmp_path):
    with pytest.raises(InputError, match="'one' is not in .* need a species prefix"):
        read_columns(write_file(tmp_path, format_pairs([["1", "1"], ["2", "2"]])))


def test_numbered_species_are_listed(tmp_path):
    assert list_species(write_file(tmp_path, format_pairs(["123", "13"]))) == ["1", "3", "2"]
