"""A Markov chain on a tree, and re-rooting that preserves the distribution of the leaves."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stiri.errors import InputError
from stiri.trees.tree import Tree


@dataclass(frozen=True, eq=False)
class TreeChain:
    """A Markov chain on a rooted tree (Def. 9.2 of Roch 2010), with bases in the order ACGT.

    Attributes:
        tree: The tree.
        root: (4,) base composition at the root.
        matrices: (branches, 4, 4) transition probabilities with row = from, in the order of
            `tree.names`.
    """

    tree: Tree
    root: NDArray[np.floating]
    matrices: NDArray[np.floating]

    def matrix(self, branch: str) -> NDArray[np.float64]:
        """Return the (4, 4) transition probabilities of the named branch."""
        return self.matrices[_find_name_index(branch, self.tree.names, "a branch")]

    def compositions(self) -> NDArray[np.float64]:
        """Return the (nodes, 4) composition at the lower end of each branch, and then the root."""
        compositions = np.tile(np.asarray(self.root, float), (self.tree.root + 1, 1))
        for node in reversed(range(self.tree.root)):
            compositions[node] = compositions[self.tree.parents[node]] @ self.matrices[node]
        return compositions


def _find_name_index(name: str, choices: tuple[str, ...], role: str) -> int:
    if name not in choices:
        raise InputError(f"{name!r} is not {role} of the tree. Choose from {', '.join(choices)}.")
    return choices.index(name)


def reroot(chain: TreeChain, node: str) -> TreeChain:
    """Move the root to an inner node, preserving the distribution of the leaves (Thm 9.6).

    Each branch between the two roots is reversed by Bayes' rule: diag(child)^-1 P' diag(parent).
    Leaves keep their order and nodes their names. The old root remains as a node named `root`.
    """
    tree, leaf_count = chain.tree, len(chain.tree.species)
    path = [leaf_count + _find_name_index(node, tree.names[leaf_count:], "an inner node")]
    while path[-1] != tree.root:
        path.append(tree.parents[path[-1]])
    compositions = chain.compositions()
    if not (compositions[path] > 0).all():
        raise InputError(
            f"The root cannot be moved to {node!r}: a base has no positive frequency at a node on "
            "the path to it."
        )

    parents, matrices = dict(enumerate(tree.parents)), dict(enumerate(chain.matrices))
    for child, parent in pairwise(path):
        parents[parent] = child
        joint_probabilities = compositions[parent][:, None] * chain.matrices[child]
        matrices[parent] = joint_probabilities.T / compositions[child][:, None]

    old_root_name = "root"
    while old_root_name in tree.names:
        old_root_name += "'"
    names = (*tree.names, old_root_name)
    # With the reversed path last, children still come before their parents.
    order = [index for index in range(tree.root) if index not in path] + path[::-1]
    branches = order[:-1]
    return TreeChain(
        Tree(
            tuple(order.index(parents[branch]) for branch in branches),
            tuple(names[branch] for branch in branches),
        ),
        compositions[path[0]],
        np.array([matrices[branch] for branch in branches]),
    )
