"""XMFA: the coordinates of each program, the names of genomes, and masks of several contigs."""

import pytest
from alignment.blocks import (
    Line,
    format_maf,
    read_columns,
    read_runs,
    reverse_complement_block,
    write_file,
)
from alignment.samples import (
    ABC_OPTIONS,
    ABC_SEQUENCES,
    assert_rejected,
    create_block,
    parametrize_cases,
)

from stiri.alignment.inspection.inventory import list_species
from stiri.errors import InputError

XMFA_BLOCKS = [
    [Line(name, 0, "+", text) for name, text in ABC_SEQUENCES.items()],
    reverse_complement_block(
        [Line(name, 40, strand, ABC_SEQUENCES[name]) for name, strand in ("A+", "B-", "C+")]
    ),
    create_block(80, "AB", suffix=""),
    create_block(90, "BC", suffix=""),
]
# The version that a program declares, its header, and its first position.
PROGRAMS = {
    "mauve": ("Mauve1", "> {location} /genomes/{name}.fasta", 1),
    "mauve without space": ("Mauve1", ">{location} {name}.fasta", 1),
    "parsnp 1": ("Parsnp v1.1", ">{location} cluster1 s1:p5", 0),
    "parsnp 1.0": ("MultiSNiP", ">{location} cluster1 s1:p5", 0),
    "parsnp 2": ("Mauve", "> {location} cluster1 s1:p5", 1),
    "parsnp 2 in partitions": ("Parsnp v1.1", "> {location} cluster1 s1:p5", 1),
}
GENES = "main\tx\tCDS\t1\t3\t.\t+\t0\tID=a\nplasmid1\tx\tCDS\t2\t4\t.\t+\t0\tID=b\n"


def format_xmfa(blocks, program):
    version, template, first_position = PROGRAMS[program]
    genome_ids = {"A": 1, "B": 2, "C": 3}
    text = f"#FormatVersion {version}\n"
    if program.startswith("parsnp"):
        for name, genome_id in genome_ids.items():
            text += f"##SequenceIndex {genome_id}\n##SequenceFile {name}.fna\n"
    for block in blocks:
        for line in block:
            first = line.forward_start + first_position
            location = f"{genome_ids[line.source]}:{first}-{first + line.size - 1} {line.strand}"
            text += f"{template.format(location=location, name=line.source)}\n{line.text}\n"
        text += "=\n"
    return text


def format_genomes(paths):
    """Return one block of ten columns, in which genome n has n Cs and then As."""
    rows = (
        f"> {number}:1-10 + {path}\n{'C' * number:A<10}\n" for number, path in enumerate(paths, 1)
    )
    return "".join(rows) + "=\n"


def read_masked_runs(directory, mask):
    return read_runs(
        write_file(directory, format_genomes("ABC")),
        mask=write_file(directory, mask, "genes"),
        aliases=write_file(directory, "A\tmain\n", "aliases"),
        **ABC_OPTIONS,
    )


@pytest.mark.parametrize("program", PROGRAMS)
def test_xmfa_is_equivalent_to_maf(tmp_path, program):
    maf_path = write_file(tmp_path, format_maf(XMFA_BLOCKS))
    path = write_file(tmp_path, format_xmfa(XMFA_BLOCKS, program), "a.xmfa")
    assert read_columns(path, **ABC_OPTIONS) == read_columns(maf_path, ("A", "B", "C"), "A")


def test_genome_at_0_0_is_absent_from_its_block(tmp_path):
    text = format_genomes("ABC") + "> 1:11-12 + A\nAC\n> 2:0-0 + B\n--\n> 3:11-12 + C\nAC\n=\n"
    _, base_counts = read_columns(write_file(tmp_path, text), **ABC_OPTIONS)
    assert base_counts == {"used": 10, "species_missing": 2}


@parametrize_cases(
    ("text", "message"),
    {
        "truncated": (format_genomes("ABC")[:-2], "file is truncated"),
        "damaged header": (format_genomes("ABC").replace("2:1-10", "2:1"), "line 3: .* header"),
        "position 0": (format_genomes(["one"]).replace("1-10", "0-9"), "count from 1"),
        "clonalframe": (">one\nAC\n>two\nAC\n>three\nAC\n=\n", "XMFA .* ClonalFrame's. Split"),
    },
)
def test_invalid_xmfa_is_rejected(tmp_path, text, message):
    assert_rejected(tmp_path, text, message)


@parametrize_cases(
    ("paths", "expected"),
    {
        "dots": (["E.coli_K12.fna", "E.coli_O157.fna"], ["E.coli_K12", "E.coli_O157"]),
        "one name extends another": (["A.fna", "A.2.fna"], ["A", "A.2"]),
        "shared name": (["a/contigs.fa", r"C:\b\contigs.fa"], ["a_contigs", "b_contigs"]),
        "shared file": (["all.fa", "all.fa"], ["all_1", "all_2"]),
        "comma and space": (["K-12, old.fa", ""], ["K-12_old", "2"]),
    },
)
def test_each_genome_is_selected_by_its_listed_name(tmp_path, paths, expected):
    path = write_file(tmp_path, format_genomes(paths))
    assert list_species([path]) == expected
    assert [read_runs(path, species=[name], reference=None) for name in expected] == [
        [(expected[0], 0, 10, bases)] for bases in ("CAAAAAAAAA", "CCAAAAAAAA")
    ]


@parametrize_cases(
    "mask",
    {
        "gff": "##sequence-region main 1 6\n##sequence-region plasmid1 1 4\n" + GENES,
        "bed": "main\t0\t3\nplasmid1\t1\t4\n",
    },
)
def test_mask_of_several_contigs_is_rejected(tmp_path, mask):
    with pytest.raises(InputError, match="main and also plasmid1, but XMFA .* end to end"):
        read_masked_runs(tmp_path, mask)


def test_mask_of_several_contigs_applies_if_only_one_is_aligned(tmp_path):
    (run,) = read_masked_runs(tmp_path, "##sequence-region main 1 10\n" + GENES)
    assert run[:3] == ("A", 3, 10)
