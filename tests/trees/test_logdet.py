"""Log-det distances and neighbour joining, on exact distributions and simulated alignments."""

import itertools

import numpy as np
import pytest
from click.testing import CliRunner
from trees.chains import TRIPLE_TREE, compute_leaf_distribution, exponentiate_rates, sample_chain
from trees.sequences import collect_splits, simulate_bases

from stiri.cli import main
from stiri.errors import InputError
from stiri.tile import ABSENT
from stiri.trees.logdet import infer_tree, join_neighbours
from stiri.trees.reroot import TreeChain
from stiri.trees.sample import build_sample, compute_logdet
from stiri.trees.tree import parse_tree


def compute_exact_distances(chain):
    distribution = compute_leaf_distribution(chain)
    leaves = list(range(distribution.ndim))
    joints = np.tile(np.eye(4), (len(leaves), len(leaves), 1, 1))
    for pair in itertools.permutations(leaves, 2):
        joints[pair] = np.einsum(distribution, leaves, list(pair))
    return compute_logdet(joints)


def test_logdet_is_four_times_the_jukes_cantor_distance():
    matrices = [exponentiate_rates(np.full((4, 4), length / 3)) for length in (0.1, 0.2, 0.4, 0.05)]
    distances = compute_exact_distances(TreeChain(TRIPLE_TREE, np.full(4, 0.25), matrices))
    assert distances / 4 == pytest.approx(np.array([[0, 30, 55], [30, 0, 65], [55, 65, 0]]) / 100)


@pytest.mark.parametrize("seed", range(40), ids="seed{}".format)
def test_exact_distances_give_the_topology_rooted_on_the_outgroup(seed):
    chain = sample_chain(seed)
    outgroup = chain.tree.species[seed % 3]
    actual = join_neighbours(compute_exact_distances(chain), chain.tree.species, outgroup)
    assert collect_splits(actual) == collect_splits(chain.tree)
    assert actual.parents[actual.species.index(outgroup)] == actual.root


def test_inference_rejects_sequences_without_a_base():
    sample = build_sample([np.tile([0, 1, 2], (3, 100))])
    with pytest.raises(InputError, match="A and B have no log-det distance"):
        infer_tree(sample, TRIPLE_TREE.species, "C")


def test_tree_command_needs_no_column_that_all_species_share(tmp_path):
    tree = parse_tree("((((A,B),C),(D,E)),F)")
    bases = simulate_bases(np.random.default_rng(6), tree, 0.03, 15_000)
    for row in range(1, 6):
        bases[row, 3000 * (row - 1) : 3000 * row] = ABSENT
    sequences = ("".join("ACGT-"[base] for base in row) for row in bases)
    fasta_path = tmp_path / "in.fa"
    fasta_path.write_text("".join(map(">{}\n{}\n".format, tree.species, sequences, strict=True)))
    options = ["--species", "A,B,C,D,E,F", "--outgroup", "F"]
    result = CliRunner().invoke(main, ["tree", str(fasta_path), *options])
    assert result.stdout == tree.newick() + "\n"
