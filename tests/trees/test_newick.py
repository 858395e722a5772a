"""Reading and writing the text of a tree."""

import math

import pytest

from stiri.errors import InputError
from stiri.trees.tree import parse_tree, read_tree

EQUIVALENT_TEXTS = {
    "minimal": "((A,B),C)",
    "crlf": "((A,B),C);\r\n",
    "lengths-and-whitespace": "( (A:0.1, B:1e-3)95:0.2,\n C:0.3 ):0;",
    "quoted-labels": "(('A',\"B\")98.5/100,C)",
    "comments": "[&R] ((A[comment],B),C);",
    "unusual-numbers": "((A:1.,B:NaN):.5,C:-1E+2);",
    "annotated-lengths": "((A:[&rate=1,x={2,3}]1,B:inf)100/NA:0.1[95],C:);",
    "paml-tags": "((A #1,B:0.1 #2) $1,C);",
    "astral-support": "((A,B)'[pp1=0.9;q1=2]',C);",
    "single-child-nodes": "(((((A:1e-06)Anc3,B)),C));",
    "paml-file": "3 1\n\n((A,B)#1,C);\n\n// end of file (really)",
    "phylofit-file": "ALPHABET: A C G T\nRATE_MAT:\n -1 1\nTREE: ((A:0.1,B:0.1):0.1,C:0.2);\n",
    "phylofit-cr": "ORDER: 0\rTREE: ((A,B),C);\r",
    "nexus": (
        "#NEXUS\n[it's (made) by; hand]\nBegin trees;\n tree 'my tree' = [&R] ((A,B),C);\nEnd;"
    ),
    "nexus-translate": (
        "#nexus\nbegin taxa; taxlabels A B C; end;\nbegin trees;\n\tTranslate\n\t\t1 A,\n"
        "\t\t2 'B',\n\t\t3\tC\n;\ntree * T=((1:1,2:1)1:1,3:2);\nend;"
    ),
}
LONG_INVALID_TEXTS = {
    "sequence": "ACGT" * 9000,
    "unclosed-newick": "(" + "ACGT," * 9000,
    "nexus-without-tree": "#NEXUS\n" + "[x]" * 9000,
}


@pytest.mark.parametrize("text", EQUIVALENT_TEXTS.values(), ids=EQUIVALENT_TEXTS)
def test_equivalent_texts_give_the_same_tree(text):
    tree = parse_tree(text)
    assert (tree.parents, tree.names) == ((3, 3, 4, 4), ("A", "B", "C", "A+B"))


def test_special_names_round_trip_as_text():
    tree = parse_tree("(((Homo sapiens,'it''s'),'$(x)')inner,007)")
    assert tree.names == ("Homo sapiens", "it's", "$(x)", "007", "Homo sapiens+it's", "inner")
    assert parse_tree(tree.newick()) == tree


def test_lengths_are_written_with_every_name():
    tree = parse_tree("(((A,'B b'),C)abc,D)")
    text = tree.newick([0.1, 2e-7, 0.3, math.nan, 0.5, math.nan])
    assert text == "(((A:0.1,'B b':2e-07)'A+B b':0.5,C:0.3)abc,D);"
    assert parse_tree(text) == tree


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_tree_is_read_from_a_file(tmp_path, encoding):
    (tmp_path / "tree.nwk").write_text("((A,B),C);\n", encoding=encoding)
    assert read_tree(str(tmp_path / "tree.nwk")) == parse_tree("((A,B),C)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("(A,B,C)", "outgroup", id="unrooted"),
        pytest.param("(A,B)", "2 species", id="two-species"),
        pytest.param("((A,B),C", "Newick", id="unclosed-parenthesis"),
        pytest.param("((A,A),C)", "more than once", id="duplicate-name"),
        pytest.param("((A,),C)", "without a name", id="unnamed-leaf"),
        pytest.param("((A,B)AB(C,D)CD,E)", "comma is missing after 'AB'", id="clade-after-label"),
        pytest.param("((A,B)(C,D),E)", "comma is missing", id="clade-after-clade"),
        pytest.param("((A(B,C),D),E)", "comma is missing after 'A'", id="clade-after-leaf"),
        pytest.param("((A:0.1 B:0.2,C),D)", "comma is missing", id="leaf-after-length"),
        pytest.param("((A:0.1B,C),D)", "comma is missing", id="leaf-joined-to-length"),
        pytest.param("(((A,B):1 C,D),E)", "comma is missing", id="leaf-after-clade-length"),
        pytest.param("(('A' 'B',C),D)", "comma is missing", id="two-quoted-labels"),
        pytest.param("((A\nB,C),D)", "comma is missing", id="newline-between-leaves"),
        pytest.param("(A,B),C", r"\( is missing", id="unopened-parenthesis"),
        pytest.param("(('A,B),C)", "never closed", id="unclosed-quote"),
        pytest.param("((A,B),C);((A,C),B);", "one Newick tree", id="two-trees"),
        pytest.param("missing.nwk", "neither a file", id="missing-file"),
    ],
)
def test_invalid_tree_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        read_tree(text)


def test_nexus_translation_to_an_empty_name_is_rejected():
    with pytest.raises(InputError, match="without a name"):
        parse_tree("#NEXUS begin trees; translate 1 '', 2 B; tree t=((1,2),C); end;")


@pytest.mark.parametrize("text", LONG_INVALID_TEXTS.values(), ids=LONG_INVALID_TEXTS)
def test_error_for_a_file_gives_its_name_instead_of_its_text(tmp_path, text):
    (tmp_path / "bad.nwk").write_text(text)
    with pytest.raises(InputError, match=r"bad\.nwk") as error:
        read_tree(str(tmp_path / "bad.nwk"))
    assert len(str(error.value)) < 200 + len(str(tmp_path))


@pytest.mark.parametrize("text", LONG_INVALID_TEXTS.values(), ids=LONG_INVALID_TEXTS)
def test_error_truncates_a_long_text(text):
    with pytest.raises(InputError) as error:
        read_tree(text)
    assert len(str(error.value)) < 250
