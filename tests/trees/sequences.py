"""Random trees, and Jukes-Cantor sequences on them."""

import numpy as np

from stiri.trees.tree import parse_tree


def sample_tree(rng, species_count, has_polytomies=False):
    clades = [f"s{index}" for index in range(species_count)]
    while len(clades) > 1:
        rng.shuffle(clades)
        child_count = 3 if has_polytomies and len(clades) > 3 and rng.random() < 0.3 else 2
        clades[:child_count] = [f"({','.join(clades[:child_count])})"]
    return parse_tree(clades[0])


def simulate_bases(rng, tree, lengths, column_count):
    lengths = np.broadcast_to(lengths, tree.root)
    bases = rng.integers(0, 4, (tree.root + 1, column_count), np.uint8)
    for node in reversed(range(tree.root)):
        is_inherited = rng.random(column_count) < np.exp(-4 / 3 * lengths[node])
        bases[node, is_inherited] = bases[tree.parents[node], is_inherited]
    return bases[: len(tree.species)]


def collect_splits(tree):
    """Return the unrooted topology: for each branch, the side without the first species."""
    clades = [
        {tree.names[leaf] for leaf in tree.get_leaves_below(node)} for node in range(tree.root)
    ]
    return {
        frozenset(set(tree.species) - clade if min(tree.species) in clade else clade)
        for clade in clades
    }
