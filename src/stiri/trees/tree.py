"""Rooted trees as hashable tuples whose node indices index the arrays of the likelihood.

A Snakefile imports this module, so it must import without NumPy.
"""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

lazy import numpy as np
lazy from numpy.typing import NDArray

from stiri.errors import InputError, format_suggestion, format_truncated_list
from stiri.files.text import read_text
from stiri.trees.newick import Node, parse_nodes, quote_label

MAX_SPECIES = 1000
# In a tree of up to this many species, the name of an inner branch lists all the species below it.
MAX_SPECIES_FOR_FULL_NAMES = 32


@dataclass(frozen=True)
class Tree:
    """A rooted tree. Leaves come first, children before their parents, and the root last.

    A branch has the index and the name of the node at its lower end.

    Attributes:
        parents: The parent index of every node except the root.
        names: The name of every node except the root: the species, or an inner node's Newick label,
            or else its sorted leaves joined by `+`. With more than 32 species, the name lists only
            two leaves whose last common ancestor is the node, as in `baboon+human+3_more`.
    """

    parents: tuple[int, ...]
    names: tuple[str, ...]

    @property
    def root(self) -> int:
        return len(self.parents)

    @cached_property
    def species(self) -> tuple[str, ...]:
        """The leaf names in Newick order, which is the order of a tile's rows."""
        return self.names[: min(self.parents)]

    @cached_property
    def identifiable_branches(self) -> tuple[int, ...]:
        """The branches whose rates are identifiable: all except the two at the root."""
        return tuple(node for node, parent in enumerate(self.parents) if parent != self.root)

    @cached_property
    def ingroup(self) -> int:
        """The child of the root with more leaves. Names break a tie, not the Newick order."""
        return max(
            self.get_children(self.root),
            key=lambda node: (len(self.get_leaves_below(node)), self.names[node]),
        )

    @cached_property
    def _children(self) -> tuple[tuple[int, ...], ...]:
        children: list[list[int]] = [[] for _ in range(self.root + 1)]
        for child, parent in enumerate(self.parents):
            children[parent].append(child)
        return tuple(map(tuple, children))

    def get_children(self, node: int) -> tuple[int, ...]:
        return self._children[node]

    @cached_property
    def _leaves(self) -> list[tuple[int, ...]]:
        leaves: list[tuple[int, ...]] = []
        for node, children in enumerate(self._children):
            leaves.append(sum((leaves[child] for child in children), ()) or (node,))
        return leaves

    def get_leaves_below(self, node: int) -> tuple[int, ...]:
        return self._leaves[node]

    @cached_property
    def clade_masks(self) -> NDArray[np.bool_]:
        """(nodes, species): whether the species is in the subtree of the node."""
        masks = np.eye(self.root + 1, len(self.species), dtype=bool)
        for node, parent in enumerate(self.parents):
            masks[parent] |= masks[node]
        return masks

    def count_path_branches(self) -> NDArray[np.int32]:
        """Return the (species, species) number of branches on the path between two leaves."""
        counts = np.empty(self.clade_masks.shape, np.int32)
        counts[self.root] = self.clade_masks[:-1].sum(axis=0)
        for node in reversed(range(self.root)):
            counts[node] = counts[self.parents[node]] + np.where(self.clade_masks[node], -1, 1)
        return counts[: len(self.species)]

    @cached_property
    def neighbours(self) -> tuple[tuple[int, ...], ...]:
        """The adjacent nodes of each node: its children, and then its parent."""
        return tuple(
            self.get_children(node) + self.parents[node : node + 1] for node in range(self.root + 1)
        )

    def find_nearest_leaf(
        self, start: int, via: int, lengths: Sequence[float] | None = None
    ) -> tuple[float, int]:
        """Return the distance and the index of the leaf nearest to `start`, by Dijkstra's search.

        Args:
            via: The neighbour of `start` through which the path must go.
            lengths: The length of each branch; 1 by default.
        """

        def get_length(node: int, neighbour: int) -> float:
            return 1 if lengths is None else lengths[min(node, neighbour)]

        leaf_count = len(self.species)
        # At equal distance inner nodes are expanded first, so that the lowest leaf index wins.
        queue = [(get_length(start, via), via < leaf_count, via, start)]
        while True:
            distance, is_leaf, node, previous = heapq.heappop(queue)
            if is_leaf:
                return distance, node
            for neighbour in self.neighbours[node]:
                if neighbour != previous:
                    total = distance + get_length(node, neighbour)
                    heapq.heappush(queue, (total, neighbour < leaf_count, neighbour, node))

    def find_triple_around(self, branch: int) -> tuple[int, ...]:
        """Return the nearest leaf below an identifiable branch, below its sister, and outside."""
        parent = self.parents[branch]
        sister = next(child for child in self.get_children(parent) if child != branch)
        return tuple(
            self.find_nearest_leaf(parent, via)[1] for via in (branch, sister, self.parents[parent])
        )

    @cached_property
    def default_names(self) -> list[str]:
        """The name that each branch has without a label, as described under `names`."""
        # `min_species` holds the alphabetically first species below each node.
        names, min_species = list(self.species), list(self.species)
        for node in range(len(self.species), self.root):
            leaves = self.get_leaves_below(node)
            child_species = sorted(min_species[child] for child in self.get_children(node))
            min_species.append(child_species[0])
            if len(self.species) <= MAX_SPECIES_FOR_FULL_NAMES or len(leaves) <= 2:
                names.append("+".join(sorted(self.names[leaf] for leaf in leaves)))
            else:
                names.append("+".join([*child_species[:2], f"{len(leaves) - 2}_more"]))
        return names

    def newick(self, lengths: Sequence[float] | None = None) -> str:
        """Return the tree as Newick text that `parse_tree` reads back as an equal tree.

        Args:
            lengths: The length of each branch; a NaN is omitted. If given, the name of every
                branch is written, and otherwise only those that differ from the default.
        """
        subtrees: dict[int, str] = {}
        for node in range(self.root + 1):
            children = sorted(self.get_children(node), key=self.get_leaves_below)
            subtrees[node] = f"({','.join(map(subtrees.pop, children))})" if children else ""
            if node < self.root and (
                not children or lengths is not None or self.names[node] != self.default_names[node]
            ):
                subtrees[node] += quote_label(self.names[node])
                if lengths is not None and math.isfinite(lengths[node]):
                    subtrees[node] += f":{lengths[node]:.6g}"
        return subtrees[self.root] + ";"

    def resolve_focal_branch(self, name: str | None = None) -> str:
        """Return `name` if its branch is identifiable; by default, the first identifiable leaf."""
        choices = [self.names[node] for node in self.identifiable_branches]
        if name is None or name in choices:
            return name or choices[0]
        problem = (
            "is at the root and is not identifiable" if name in self.names else "is not in the tree"
        )
        raise InputError(
            f"The focal branch {name!r} {problem}. Choose from {format_truncated_list(choices)}."
        )


def read_tree(
    newick_or_path: str,
    outgroup: str | None = None,
    species: Sequence[str] | None = None,
    rename_leaf: Callable[[str], str] = str,
) -> Tree:
    """Parse a tree as `parse_tree` does, from its text or from the path of its file.

    `outgroup` and `species` refer to the names that `rename_leaf` gives to the leaves' labels.
    """
    text = newick_or_path.strip()
    if text.startswith(("(", "[")):
        return _build_tree(text, _describe_text(text), outgroup, species, rename_leaf)
    path = Path(text).expanduser()
    if not path.is_file():
        raise InputError(f"{_describe_text(text)} is neither a file nor Newick like ((A,B),C).")
    return _build_tree(read_text(path), f"The tree in {path}", outgroup, species, rename_leaf)


def parse_tree(
    newick: str, outgroup: str | None = None, species: Sequence[str] | None = None
) -> Tree:
    """Parse a rooted tree of three or more species. Branch lengths and support values are ignored.

    Args:
        newick: Newick text, with or without the closing semicolon; or the text of a NEXUS,
            phyloFit or PAML file.
        outgroup: The species on whose branch to put the root; required if the root has more than
            two children.
        species: The species to keep; all by default. They keep the tree's order.
    """
    return _build_tree(newick, _describe_text(newick.strip()), outgroup, species)


def _describe_text(text: str) -> str:
    return f"The tree {text if len(text) <= 70 else text[:67] + '...'!r}"


def _require_unique_names(names: Iterable[str], source: str) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{source} names {name!r} more than once. Give each name once.")


def _build_tree(
    text: str,
    source: str,
    outgroup: str | None,
    species: Sequence[str] | None,
    rename_leaf: Callable[[str], str] = str,
) -> Tree:
    root = parse_nodes(text, source)
    leaf_names = {
        node: rename_leaf(node.label) for node in root.list_postorder() if not node.children
    }
    _require_unique_names(leaf_names.values(), source)
    leaves_by_name = {name: leaf for leaf, name in leaf_names.items()}

    def find_leaf(name: str, role: str) -> Node:
        # Newick may write a space as an underscore.
        for spelling in (name, name.replace(" ", "_"), name.replace("_", " ")):
            if spelling in leaves_by_name:
                return leaves_by_name[spelling]
        raise InputError(
            f"{source} lacks the {role} {name!r}. {format_suggestion(name, leaves_by_name)}"
        )

    selected = {find_leaf(name, "species"): name for name in species or leaves_by_name}
    if not 3 <= len(selected) <= MAX_SPECIES:
        hint = " Choose some with --species (in a config, `species`)." if len(selected) > 3 else ""
        raise InputError(
            f"{source} has {len(selected):,} species{' left' if species else ''}; it needs 3 to "
            f"{MAX_SPECIES:,}.{hint}"
        )
    # This first pass keeps every leaf, and only removes the nodes that have a single child.
    root = _prune_nodes(root, leaf_names)
    if outgroup is not None:
        root = _root_on_leaf(root, find_leaf(outgroup, "outgroup"))
    # Pruning must not make an unrooted tree look rooted.
    if len(root.children) == 2:
        root = _prune_nodes(root, selected)
    if len(root.children) != 2:
        raise InputError(
            f"{source} has {len(root.children)} branches at its root, so it is unrooted. Name an "
            "outgroup, or root the tree like ((A,B),C)."
        )
    return _index_nodes(root, source)


def _prune_nodes(root: Node, leaf_names: dict[Node, str]) -> Node:
    """Keep and rename the leaves in `leaf_names`, drop single-child nodes, and return the root."""
    replacements: dict[Node, Node] = {}
    reduced_clades = set()
    for node in root.list_postorder():
        if any(child in reduced_clades or child not in replacements for child in node.children):
            reduced_clades.add(node)
            # A label with + lists the clade's species, as in the trees that stiri writes.
            node.label = "" if "+" in node.label else node.label
        node.children = [replacements[child] for child in node.children if child in replacements]
        node.label = leaf_names.get(node, node.label)
        if len(node.children) == 1:
            only_child = replacements[node] = node.children[0]
            only_child.label = only_child.label or ("" if node in reduced_clades else node.label)
        elif node.children or node in leaf_names:
            replacements[node] = node
    return replacements[root]


def _root_on_leaf(root: Node, outgroup: Node) -> Node:
    """Return a new root on the branch of the leaf `outgroup`."""
    parents = {child: node for node in root.list_postorder() for child in node.children}
    path = [outgroup]
    while path[-1] is not root:
        path.append(parents[path[-1]])
    ingroup: list[Node] = []
    for parent, path_child in pairwise(reversed(path)):
        children = [child for child in parent.children if child is not path_child] + ingroup
        ingroup = children if len(children) == 1 else [Node(children=children)]
    return Node(children=[*ingroup, outgroup])


def _index_nodes(root: Node, source: str) -> Tree:
    nodes = sorted(root.list_postorder(), key=lambda node: bool(node.children))
    parent_indices = {child: index for index, node in enumerate(nodes) for child in node.children}
    parents = tuple(parent_indices[node] for node in nodes[:-1])
    labelled_tree = Tree(parents, tuple(node.label for node in nodes[:-1]))
    # A repeated inner label is a tag or a support value, and not a name.
    label_counts = Counter(labelled_tree.names)
    names = tuple(
        label if label and label_counts[label] == 1 else labelled_tree.default_names[node]
        for node, label in enumerate(labelled_tree.names)
    )
    _require_unique_names(names, source)
    return Tree(parents, names)
