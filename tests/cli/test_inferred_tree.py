"""`stiri tree` and `stiri fit --tree auto`, without a list of species."""

import numpy as np
import pytest
from alignment.blocks import write_file
from alignment.samples import invoke_cli
from trees.sequences import simulate_bases

import stiri

TREE = "(((A,C),B),D);"


@pytest.fixture(scope="module")
def sequences():
    tree = stiri.parse_tree(TREE)
    bases = simulate_bases(np.random.default_rng(0), tree, 0.05, 5000)
    texts = ("".join(np.array(list("ACGT"))[row]) for row in bases)
    return dict(sorted(zip(tree.species, texts, strict=True)))


@pytest.fixture(scope="module")
def fasta_path(sequences, tmp_path_factory):
    records = sequences | {"Anc0": sequences["A"]}
    text = "".join(f">{name}\n{sequence}\n" for name, sequence in records.items())
    return write_file(tmp_path_factory.mktemp("inferred"), text, "a.fa")


def test_tree_has_every_species_but_the_ancestors(fasta_path):
    assert invoke_cli("tree", fasta_path, "--outgroup", "D").stdout.strip() == TREE


def test_api_infers_the_tree_of_every_sequence(sequences):
    assert stiri.infer_tree(sequences, outgroup="D") == TREE


def test_species_of_standard_input_must_be_named():
    assert "Name them with --species" in invoke_cli("tree", "-", "--outgroup", "D").stderr


def test_fit_on_the_inferred_tree_equals_that_on_the_given_tree(fasta_path):
    given, inferred = (
        invoke_cli("fit", fasta_path, "--tree", tree, "--outgroup", "D", "--model", "jc69").stdout
        for tree in (TREE, "auto")
    )
    assert "A+C" in given
    assert inferred == given
