"""Small alignments and helpers that the tests of the readers and of their commands share."""

import warnings

import pytest
from alignment.blocks import (
    Line,
    create_random_blocks,
    create_rng,
    format_emf,
    format_maf,
    read_columns,
    write_file,
)
from click.testing import CliRunner

from stiri.cli import main
from stiri.errors import InputError

RANDOM_BLOCKS = create_random_blocks(create_rng(3))
RANDOM_MAF, RANDOM_EMF = format_maf(RANDOM_BLOCKS), format_emf(RANDOM_BLOCKS)

MINIMAL_MAF = "a\ns one.c 0 4 + 9 ACGT\ns two.c 0 4 + 9 ACGT\ns three.c 0 4 + 9 ACGT\n"

FASTA = ">one first\nAC-GTA\nCGT\n>other\nACGGTACGT\n>two.x\nATGG-Acgt\n>three\nACGGTAC\nNT\n"
# Its runs, without the chromosome.
FASTA_RUNS = [
    (0, 2, "AC", "AT", "AC"),
    (2, 3, "G", "G", "G"),
    (4, 6, "AC", "AC", "AC"),
    (7, 8, "T", "T", "T"),
]

# A block with a duplicated species, one with a gap, and one that starts with another species.
IRREGULAR_BLOCKS = [
    [
        Line("one.c", 0, "+", "ACGTAC"),
        Line("two.s", 0, "-", "ACGTTC"),
        Line("two.t", 0, "+", "AC----"),
    ],
    [Line("one.d", 7, "+", "GG-A"), Line("two.s", 9, "+", "GCCA")],
    [Line("x.y", 0, "+", "T"), Line("one.c", 50, "+", "T")],
]

ABC_SEQUENCES = {"A": "ACGTAC-TACGG", "B": "ACGTTCGTACGG", "C": "AGGTACGTAC-G"}
ABC_OPTIONS = {"species": ("A", "B", "C"), "reference": None}


def parametrize_cases(parameter_names, cases):
    """Parametrise a test with the values of the dict `cases`, whose keys are the test IDs."""
    return pytest.mark.parametrize(parameter_names, list(cases.values()), ids=list(cases))


def create_block(start=0, species="ABC", suffix=".c"):
    """Return a block of ten identical, gapless columns."""
    return [Line(name + suffix, start, "+", "ACGTACGTAC") for name in species]


def simulate_star_alignment(species_count, mutation_probability, column_count=3000):
    """Return base codes, (species, columns), that diverged independently from one ancestor."""
    rng, shape = create_rng(species_count), (species_count, column_count)
    changes = rng.integers(1, 4, shape) * (rng.random(shape) < mutation_probability)
    return (rng.integers(4, size=column_count) + changes) % 4


def write_fasta(directory, base_codes, name="a.fa"):
    """Write base codes as the species s0, s1 and so on."""
    sequences = ["".join("ACGT"[code] for code in row) for row in base_codes]
    text = "".join(f">s{index}\n{sequence}\n" for index, sequence in enumerate(sequences))
    return write_file(directory, text, name)


def capture_warnings(paths, **options):
    """Read alignments, by default of the species A, B and C, and return the warning messages."""
    with warnings.catch_warnings(record=True) as captured:
        warnings.simplefilter("always")
        read_columns(paths, **ABC_OPTIONS | options)
    return [str(warning.message) for warning in captured]


def assert_rejected(directory, content, message):
    """Assert that reading `content` raises an error that matches `message` and names the file."""
    with pytest.raises(InputError, match=message) as error:
        read_columns(write_file(directory, content, "bad.txt"), reference=None)
    assert "bad.txt" in str(error.value)


def invoke_cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
