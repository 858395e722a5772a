"""Rooting, pruning, naming and traversal of trees."""

import io
import subprocess
import sys

import numpy as np
import pytest
from Bio import Phylo
from trees.sequences import sample_tree

from stiri.errors import InputError
from stiri.trees.tree import parse_tree


def format_caterpillar(leaf_count):
    return "(" * (leaf_count - 1) + "s0" + "".join(f",s{index})" for index in range(1, leaf_count))


def prune_tree(tree, species):
    return parse_tree(tree.newick(), species=species)


def test_modules_for_the_snakefile_import_without_numpy():
    code = (
        "import sys, stiri.models.catalogue, stiri.trees.tree, stiri.validation.experiments;"
        "stiri.trees.tree.parse_tree('((A,B),C)').newick(); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_outgroup_roots_the_tree():
    tree = parse_tree("(A,B,(C,(D,E)))", outgroup="D")
    assert {tree.names[node] for node in tree.identifiable_branches} == {*"ABCE", "A+B", "A+B+C"}


def test_default_focal_branch_is_the_first_identifiable_leaf():
    assert parse_tree("(C,(A,B))").resolve_focal_branch() == "A"


@pytest.mark.parametrize("name", ["C", "A+B"])
def test_branch_at_the_root_cannot_be_focal(name):
    with pytest.raises(InputError, match="not identifiable"):
        parse_tree("(C,(A,B))").resolve_focal_branch(name)


def test_nearest_leaf_follows_the_branch_lengths():
    tree = parse_tree("(((A,B),C),D)")
    start, via = tree.names.index("A+B+C"), tree.names.index("A+B")
    assert tree.find_nearest_leaf(start, via, [5, 1, 9, 9, 2, 9]) == (3, 1)


def test_triple_around_a_leaf_has_its_nearest_relatives():
    assert parse_tree("(((A,B),C),D)").find_triple_around(0) == (0, 1, 2)


def test_repeated_inner_label_is_ignored():
    assert parse_tree("(((A,B)high,C)high,D)") == parse_tree("(((A,B),C),D)")


def test_underscore_matches_a_space():
    tree = parse_tree("(Mus_m,Mus_s,'Rat n',X)", "Rat_n", ["Mus m", "Mus_s", "Rat_n"])
    assert tree.species == ("Mus m", "Mus_s", "Rat_n")


@pytest.fixture(scope="module")
def largest_tree():
    return parse_tree(format_caterpillar(1000), outgroup="s0")


def test_largest_tree_round_trips_through_newick(largest_tree):
    assert parse_tree(largest_tree.newick()) == largest_tree


def test_largest_tree_has_short_names(largest_tree):
    assert max(map(len, largest_tree.names)) < 25


def test_largest_tree_has_a_triple_around_every_branch(largest_tree):
    triples = map(largest_tree.find_triple_around, largest_tree.identifiable_branches)
    assert all(len(set(triple)) == 3 for triple in triples)


def test_tree_over_the_species_limit_is_rejected():
    with pytest.raises(InputError, match=r"1,201 species.*--species"):
        parse_tree(format_caterpillar(1201))


def test_tree_over_the_species_limit_can_be_pruned():
    tree = parse_tree(format_caterpillar(5000), species=["s4999", "s7", "s0"])
    assert tree.newick() == "((s0,s7),s4999);"


def test_names_are_abbreviated_above_32_species():
    assert parse_tree(format_caterpillar(32)).names[33] == "s0+s1+s2"
    expected = ("s0+s1", "s0+s2+1_more", "s0+s3+2_more")
    assert parse_tree(format_caterpillar(33)).names[33:36] == expected


def test_abbreviated_names_do_not_depend_on_the_newick_order():
    mirrored = "".join(f"(s{index}," for index in range(32, 0, -1)) + "s0" + ")" * 32
    assert set(parse_tree(mirrored).names) == set(parse_tree(format_caterpillar(33)).names)


@pytest.fixture(scope="module", params=range(20), ids="seed{}".format)
def tree_with_subset(request):
    rng = np.random.default_rng(request.param)
    tree = sample_tree(rng, 20)
    return tree, list(rng.choice(tree.species, rng.integers(3, 15), replace=False))


def test_pruning_gives_the_same_clades_as_biopython(tree_with_subset):
    tree, subset = tree_with_subset
    reference_tree = Phylo.read(io.StringIO(tree.newick()), "newick")
    for name in set(tree.species) - set(subset):
        reference_tree.prune(name)
    expected = {
        "+".join(sorted(leaf.name for leaf in clade.get_terminals()))
        for clade in reference_tree.find_clades()
    }
    assert set(prune_tree(tree, subset).names) == expected - {"+".join(sorted(subset))}


def test_pruning_updates_labels_that_list_species(tree_with_subset):
    tree, subset = tree_with_subset
    assert parse_tree(tree.newick([1] * tree.root), species=subset) == prune_tree(tree, subset)


@pytest.mark.parametrize(
    ("species", "expected"),
    [
        pytest.param("ABCF", "(((A,B)ab,C)abcd,F);", id="ABCF"),
        pytest.param("ABEF", "(((A,B)ab,E)abcde,F);", id="ABEF"),
    ],
)
def test_pruning_keeps_the_labels_of_remaining_ancestors(species, expected):
    tree = parse_tree("((((A,B)ab,(C,D)cd)abcd,E)abcde,F)")
    assert prune_tree(tree, species).newick() == expected


def test_pruning_rejects_an_unknown_species():
    with pytest.raises(InputError, match="lacks the species 'G'"):
        parse_tree("((((A,B)ab,(C,D)cd)abcd,E)abcde,F)", species="ABG")


def test_pruning_does_not_root_an_unrooted_tree():
    with pytest.raises(InputError, match="outgroup"):
        parse_tree("((A,B),(C,D),E)", species="ABCD")


def test_outgroup_roots_the_tree_before_it_is_pruned():
    assert parse_tree("((A,B),(C,D),E)", "A", "BCDE").newick() == "(B,((C,D),E));"
