"""Markov chains on trees, and their exact leaf distributions by direct summation."""

import numpy as np
from scipy.linalg import expm

from stiri.trees.reroot import TreeChain
from stiri.trees.tree import parse_tree

TRIPLE_TREE = parse_tree("((A,B),C)")


def exponentiate_rates(rates):
    rates = rates * (1 - np.eye(4))
    return expm(rates - np.diag(rates.sum(axis=1)))


def sample_chain(seed):
    rng = np.random.default_rng(seed)
    clades = list("ABCDEFG"[: rng.integers(3, 8)])
    while len(clades) > 1:
        rng.shuffle(clades)
        clades.append(f"({clades.pop()},{clades.pop()})")
    tree = parse_tree(clades[0])
    scales = rng.uniform(0.005, 0.15, tree.root)
    matrices = [exponentiate_rates(scale * rng.uniform(0, 1, (4, 4))) for scale in scales]
    return TreeChain(tree, rng.dirichlet([6] * 4), np.array(matrices))


def build_chain(newick, **lengths):
    """Build a chain with one irreversible process. Branches not in `lengths` have length 0.02."""
    tree = parse_tree(newick)
    rates = np.array([[0, 1, 4, 1], [2, 0, 1, 6], [5, 1, 0, 2], [1, 3, 1, 0]]) / 7
    matrices = [exponentiate_rates(rates * lengths.get(name, 0.02)) for name in tree.names]
    return TreeChain(tree, np.array([0.3, 0.2, 0.2, 0.3]), np.array(matrices))


def compute_leaf_distribution(chain):
    """Sum eq. 1 of the lecture note (Roch 2010) over the inner nodes."""
    operands = [chain.root, [chain.tree.root]]
    for node, parent in enumerate(chain.tree.parents):
        operands += [chain.matrices[node], [parent, node]]
    return np.einsum(*operands, list(range(len(chain.tree.species))), optimize=True)


def enumerate_patterns(tree):
    return np.indices([4] * len(tree.species), np.uint8).reshape(len(tree.species), -1)
