"""Matching an annotation's chromosome names to the alignment's."""

import pytest
from alignment.blocks import write_file
from annotation.gene_files import find_dropped_positions, map_annotation

from stiri.errors import InputError

ALIAS_TABLES = {
    "two columns": "NC_1.1\tchr1\nNC_2.1\tchr2\n",
    "empty column": "# ucsc\tassembly\trefseq\nchr1\t\tNC_1.1\nchr2\t\tNC_2.1\n",
    "source column": "NC_1.1\tchr1\trefseq\nNC_2.1\tchr2\trefseq\n",
    "CSV": "1,NC_1.1\r\n2,NC_2.1\r\n",
}
SCAFFOLD_TABLES = {
    "assembly report": (
        "# Sequence-Name\tSequence-Role\n"
        "I\tassembled-molecule\t1\tChromosome\tCM1.1\t=\tNC_1.1\tPrimary Assembly\t100\tna\n"
        "U;1\tunlocalized-scaffold\t1\tChromosome\tKI9.1\t=\tNT_9.1\tPrimary Assembly\t1\tna\n"
    ),
    "wide table": "GCF_1\t1\tCM1.1\tNC_1.1\tchr1\nGCF_1\t1\tKI9.1\tNT_9.1\tchr1_random\n",
}


@pytest.mark.parametrize(
    ("aligned", "annotated"),
    [
        ("chr1", "1"),
        ("1", "chr1"),
        ("Chr1", "chr1"),
        ("1", "one.chr1"),
        ("chrM", "MT"),
        ("01", "01"),
    ],
)
def test_names_match_regardless_of_prefix(tmp_path, aligned, annotated):
    assert find_dropped_positions(tmp_path, f"{annotated}\t3\t4\n", chroms=(aligned,)) == {3}


def test_exact_name_takes_precedence(tmp_path):
    assert find_dropped_positions(tmp_path, "1\t3\t4\nchr1\t5\t6\n", chroms=("1", "chr1")) == {3}


def test_ambiguous_name_is_rejected(tmp_path):
    with pytest.raises(InputError, match="more than one chromosome"):
        find_dropped_positions(tmp_path, "Chr1\t3\t4\n", chroms=("1", "chr1"))


def test_mistyped_chromosome_gets_a_suggestion(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'chr2L'"):
        find_dropped_positions(tmp_path, "chr2L 3 4\n", chroms=("chr2L",), chromosomes="chr2l")


@pytest.mark.parametrize("table", ALIAS_TABLES.values(), ids=ALIAS_TABLES)
def test_names_match_through_an_alias_table(tmp_path, table):
    aliases = write_file(tmp_path, table, "aliases")
    text = "NC_1.1 3 4\nNC_2.1 5 6\n"
    assert find_dropped_positions(tmp_path, text, chroms=("chr1", "chr2"), aliases=aliases) == {3}


@pytest.mark.parametrize("table", SCAFFOLD_TABLES.values(), ids=SCAFFOLD_TABLES)
def test_scaffold_is_not_an_alias_of_its_chromosome(tmp_path, table):
    edges, _ = map_annotation(tmp_path, "NC_1.1 0 9\nNT_9.1 40 99\n", aliases=table)
    assert edges == [0, 9]
