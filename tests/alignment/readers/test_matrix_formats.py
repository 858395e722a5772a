"""PHYLIP, NEXUS, Clustal and Stockholm give the same columns as the equivalent FASTA."""

import gzip
import tracemalloc

import pytest
from alignment.blocks import read_columns, read_runs, write_file
from alignment.samples import ABC_OPTIONS, ABC_SEQUENCES, assert_rejected, parametrize_cases

from stiri.alignment.inspection.inventory import list_species
from stiri.alignment.readers import buffer
from stiri.alignment.readers.detection import open_source
from stiri.files import streams

HEAD, TAIL = slice(7), slice(7, None)


def format_sequences(template, columns=slice(None)):
    """Return a line for each of ABC_SEQUENCES, from a template of its name and its text."""
    return "".join(
        template.format(name, text[columns]) + "\n" for name, text in ABC_SEQUENCES.items()
    )


def format_nexus(matrix, settings="", before="", after=""):
    return (
        f"#NEXUS\n{before}begin data;\ndimensions ntax=3 nchar = 12;\n"
        f"format datatype=DNA {settings};\nmatrix\n{matrix};\nend;\n{after}"
    )


ROWS = format_sequences("{}  {}")
DOTTED_ROWS = "A  ACGTAC-TACGG\nB  ....T.G.....\nC  .G....G...-.\n"
INTERLEAVED_ROWS = format_sequences("{:10}{}", HEAD) + "\n" + format_sequences("{:10}{}", TAIL)
CLUSTAL_HEADER, STOCKHOLM_HEADER = "CLUSTAL W (1.83) alignment\n\n\n", "# STOCKHOLM 1.0\n"
FILES = {
    "relaxed phylip": " 3 12\n" + format_sequences("{} {}"),
    "strict phylip": "3 12\n" + format_sequences("{} sp. nov.{}"),
    "interleaved phylip": "3 12\n"
    + format_sequences("{:10}{}", HEAD)
    + "\n"
    + format_sequences("{1}", TAIL),
    "wrapped phylip": "3 12\n"
    + "".join(f"{name}  {text[:5]}\n{text[5:]}\n" for name, text in ABC_SEQUENCES.items()),
    "phylip names on their own lines": "3 12\n\n" + format_sequences("{}\n{}\n"),
    "phylip names with spaces": "3 12\n" + format_sequences("{} strain 1 of the lab  {}"),
    "phylip column numbers": "3 12\n" + format_sequences("{}\n{}   12"),
    "phylip dots": "3 12\n" + DOTTED_ROWS,
    "phylip option letters": "3 12  GC\n" + ROWS,
    "paml gene lengths": "3 12 G\nG 2  5 7\n" + ROWS,
    "paml gene marks": "3 12 G\nG2\n111112\n222222\n\n" + ROWS,
    "paml interleaved": "3 12 I\nA\nB\nC\n1\n"
    + format_sequences("{1}", HEAD)
    + "8\n"
    + format_sequences("{1}", TAIL),
    "paml notes": "3 12\n" + ROWS + "\nFrom table 2.\n3 12 G\n// end of file\n" + "ACGT" * 9,
    "nexus": format_nexus(ROWS),
    "nexus match character": format_nexus(DOTTED_ROWS, "matchchar=."),
    "nexus gap character": format_nexus(ROWS.replace("-", "_"), "gap=_ missing=?"),
    "interleaved nexus": format_nexus(INTERLEAVED_ROWS, "interleave"),
    "wrapped nexus": format_nexus(format_sequences("'{} isn''t [1]'\n{}"), "interleave=no"),
    "nexus comments": format_nexus(format_sequences("{} [it's; [nested]] {} [12]")),
    "nexus with other blocks": format_nexus(
        ROWS,
        before="begin taxa; dimensions ntax=3; taxlabels A B C; end;\n",
        after="begin sets; charset third = 3-.\\3; end;\nbegin trees; tree t = [&R] ((A,B),C); "
        "end;\nbegin distances; matrix A 0 B 1 0 C 2 2 0; end;\n",
    ),
    "clustal": CLUSTAL_HEADER + INTERLEAVED_ROWS,
    "clustal with unconserved end": CLUSTAL_HEADER + ROWS + "   * ** *\n",
    "clustal column numbers": CLUSTAL_HEADER + format_sequences("{}  {} 12"),
    "stockholm": STOCKHOLM_HEADER + INTERLEAVED_ROWS + "#=GC SS_cons ..\n//\n",
    "stockholm ranges": STOCKHOLM_HEADER
    + format_sequences("{}/1-12 {}").replace("C-", "C.")
    + "//",
}
LONG_ROWS = "".join(f"{name}  {'ACGT' * 6}\n" for name in ("one", "two", "three"))
INVALID_FILES = {
    "truncated phylip": ("3 12\n" + ROWS[:-4], "ends early, .* 3 sequences of 12 columns"),
    "phylip with a long row": ("3 12\n" + ROWS[:-1] + "A\n", "line 4: 'C' reaches 13 columns"),
    "phylip with more rows": ("2 24\n" + LONG_ROWS, "line 4: there is more sequence"),
    "phylip of protein": ("1 12\nA  MKLEMKLEMKLE\n", "'L' is neither a DNA code"),
    "phylip replicates": (2 * ("3 24\n" + LONG_ROWS), "PHYLIP with several alignments"),
    "phylip patterns": ("3 12 P\n" + ROWS, "counts of site patterns"),
    "phylip dots in the first row": ("3 12\n" + ROWS.replace("-", "."), "first row"),
    "truncated nexus": (format_nexus(ROWS)[:-12], "is truncated"),
    "nexus with a missing row": (format_nexus(ROWS[:32]), "2 rows, but NTAX is 3"),
    "nexus with a short row": (format_nexus(ROWS[:-2]), "11 columns, but NCHAR is 12"),
    "transposed nexus": (format_nexus(ROWS, "transpose"), "format TRANSPOSE"),
    "nexus of protein": (format_nexus(ROWS, "datatype=protein"), "'protein', not DNA"),
    "nexus of trees": ("#NEXUS\nbegin trees; tree t = (A,B); end;\n", "has no MATRIX"),
    "nexus with two matrices": (format_nexus(ROWS, after=format_nexus(ROWS)[7:]), "several"),
    "truncated clustal": (CLUSTAL_HEADER + ROWS[:-4], "12 columns and 'C' has 9"),
    "clustal header only": ("CLUSTAL W\n", "no sequence"),
    "truncated stockholm": (STOCKHOLM_HEADER + ROWS, "is truncated"),
    "two stockholm alignments": (2 * FILES["stockholm"], "several alignments"),
    "mega": ("#mega\n!Title x;\n#one\nACGT\n", "MEGA's format"),
}


@pytest.fixture(scope="module")
def fasta_columns(tmp_path_factory):
    path = write_file(tmp_path_factory.mktemp("fasta"), format_sequences(">{}\n{}"), "locus.fa")
    return read_columns(path, **ABC_OPTIONS)


@parametrize_cases("text", FILES)
def test_file_is_equivalent_to_fasta(tmp_path, fasta_columns, text):
    assert read_columns(write_file(tmp_path, text, "locus.phy"), **ABC_OPTIONS) == fasta_columns


@parametrize_cases("text", FILES)
def test_windows_file_is_equivalent_to_fasta(tmp_path, monkeypatch, fasta_columns, text):
    monkeypatch.setattr(streams, "READ_BATCH_SIZE", 97)
    content = gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_columns(write_file(tmp_path, content, "locus.gz"), **ABC_OPTIONS) == fasta_columns


@parametrize_cases(("text", "message"), INVALID_FILES)
def test_invalid_file_is_rejected_with_its_cause(tmp_path, text, message):
    assert_rejected(tmp_path, text, message)


@pytest.mark.parametrize("state_set", ["{AG}", "(AG)", "{A G}", "(A,G)"])
def test_nexus_state_set_is_one_ambiguous_column(tmp_path, state_set):
    path = write_file(tmp_path, format_nexus(ROWS.replace("B  A", f"B  {state_set}")))
    assert read_runs(path, **ABC_OPTIONS)[0][1:] == (1, 6, "CGTAC", "CGTTC", "GGTAC")


def test_ranges_are_not_part_of_the_listed_names(tmp_path):
    assert list_species([write_file(tmp_path, FILES["stockholm ranges"])]) == ["A", "B", "C"]


def test_file_over_the_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "READ_BATCH_SIZE", 1 << 16)
    monkeypatch.setattr(buffer, "MAX_BUFFER_BYTES", 1 << 20)
    assert_rejected(tmp_path, CLUSTAL_HEADER + ROWS * 30_000, "Clustal of over 1 MB")


@parametrize_cases("header", {"phylip": "3 1000000\n", "clustal": CLUSTAL_HEADER})
def test_parsing_holds_one_copy_of_the_sequences(tmp_path, monkeypatch, header):
    monkeypatch.setattr(streams, "READ_BATCH_SIZE", 1 << 16)
    path = write_file(tmp_path, header + "".join(f"{name}  {'ACGT' * 250_000}\n" for name in "ABC"))
    tracemalloc.start()
    with open_source(path):
        _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 3e6 < peak_bytes < 4.5e6
