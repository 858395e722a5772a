"""The observations and the partial likelihoods around one branch, at any reference positions."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stiri.alignment.store.segment_kernels import KEY, LENGTH
from stiri.alignment.store.store import Store
from stiri.alignment.store.unmasked import load_unmasked_columns
from stiri.ancestors.model import TreeModel
from stiri.ancestors.pattern_kernels import CODE_BITS, NO_OBSERVATION, append_observations
from stiri.ancestors.pruning_kernels import CODE_INDICATORS, Float32Array, prune_patterns
from stiri.numeric.arrays import BoolArray, Int64Array, compute_offsets, expand_intervals
from stiri.numeric.intervals import merge_intervals

# A position uses the nearest aligned species in each direction from the branch's ends, up to this
# many. Time and memory per position are then bounded, whatever the size of the tree.
MAX_SPECIES_PER_SIDE = 4
_PATTERN_BATCH_SIZE = 512


class BranchPruner:
    """Reads a store's species for the branch above `node`, and prunes the model's tree.

    Attributes:
        lower_slot_count: The first this many slots of a pattern hold species below the branch.
        path_matrices: (path, classes, parent state, child state) transition probabilities of the
            branch, and then of each branch above it.
    """

    def __init__(self, store: Store, model: TreeModel, node: int) -> None:
        self.store, self.model, self.node = store, model, node
        tree, parents = model.tree, model.parents
        self._store_rows = [store.species.index(name) for name in tree.species]
        self._reference_leaf = (
            tree.species.index(store.reference) if store.reference in tree.species else -1
        )
        path = [node]
        while parents[path[-1]] >= 0:
            path.append(int(parents[path[-1]]))
        self._path = np.array(path)
        self.path_matrices = model.transitions[path].swapaxes(2, 3).copy()
        self._off_path_nodes = model.postorder[~np.isin(model.postorder, path)]
        lower_sides = self._list_sides(node, path[1]) or [[node]]
        self._sides = lower_sides + self._list_sides(path[1], node)
        self._slot_counts = [min(len(side), MAX_SPECIES_PER_SIDE) for side in self._sides]
        self.lower_slot_count = sum(self._slot_counts[: len(lower_sides)])
        self._leaf_partials = CODE_INDICATORS[:, None].repeat(model.class_count, axis=1)

    @cached_property
    def _neighbours(self) -> list[list[int]]:
        """The adjacent nodes of each node: its parent, and then its children."""
        neighbours = [[parent] if parent >= 0 else [] for parent in self.model.parents.tolist()]
        for child, parent in enumerate(self.model.parents.tolist()):
            if parent >= 0:
                neighbours[parent].append(child)
        return neighbours

    def _list_sides(self, end: int, other_end: int) -> list[list[int]]:
        """Return the leaves beyond `end`, nearest first, as two sides; none if `end` is a leaf.

        At a polytomy, all the directions but the first form one side.
        """
        parents, lengths = self.model.parents, self.model.lengths
        directions = [node for node in self._neighbours[end] if node != other_end]
        sides = []
        for starts in filter(None, (directions[:1], directions[1:])):
            stack, leaves = [(start, end, 0.0) for start in starts], []
            while stack:
                node, previous, distance = stack.pop()
                distance += lengths[node if parents[node] == previous else previous]
                onward = [(n, node, distance) for n in self._neighbours[node] if n != previous]
                stack += onward
                if not onward:
                    leaves.append((distance, node))
            sides.append([leaf for _, leaf in sorted(leaves)])
        return sides

    def read_observations(self, edges: Int64Array) -> tuple[NDArray[np.int32], Int64Array]:
        """Read the keys in `edges`, and the key on each side of them, ignoring every mask.

        Returns:
            The (slots, columns) observations, and the column of each key in `edges`.
        """
        padded_edges = merge_intervals(edges[::2] - 1, edges[1::2] + 1)
        starts, sizes = padded_edges[::2], np.diff(padded_edges)[::2]
        key_to_column = compute_offsets(sizes) - starts

        def find_columns(keys: Int64Array) -> Int64Array:
            return keys + key_to_column[starts.searchsorted(keys, side="right") - 1]

        slots = np.full((sum(self._slot_counts), sizes.sum()), NO_OBSERVATION, np.int32)
        slots_by_side = np.split(slots, np.cumsum(self._slot_counts[:-1]))
        for leaves, side_slots in zip(self._sides, slots_by_side, strict=True):
            counts = np.zeros(slots.shape[1], np.uint8)
            for leaf in leaves:
                segments, (bases, is_adjacent, _) = load_unmasked_columns(
                    self.store.reader, self._store_rows[leaf], padded_edges
                )
                start_columns, lengths = find_columns(segments[:, KEY]), segments[:, LENGTH].copy()
                append_observations(
                    leaf, bases[0], is_adjacent, start_columns, lengths, counts, side_slots
                )
        return slots, expand_intervals(find_columns(edges[::2]), np.diff(edges)[::2])

    def has_relative(self, patterns: NDArray[np.int32]) -> BoolArray:
        """Return whether each pattern has a species other than the reference."""
        is_relative = patterns >> CODE_BITS != self._reference_leaf
        return (is_relative & (patterns != NO_OBSERVATION)).any(axis=1)

    def iter_partials(
        self, patterns: NDArray[np.int32]
    ) -> Iterator[tuple[slice, Float32Array, Float32Array]]:
        """Yield each batch of `patterns`, with the `uppers` and `lowers` of `prune_patterns`."""
        model = self.model
        for start in range(0, len(patterns), _PATTERN_BATCH_SIZE):
            batch = slice(start, start + _PATTERN_BATCH_SIZE)
            shape = (2, len(patterns[batch]), *model.marginals.shape[1:])
            uppers, lowers = np.empty(shape, np.float32)
            prune_patterns(
                patterns[batch],
                model.parents,
                self._off_path_nodes,
                self._path,
                model.transitions,
                self.path_matrices,
                model.marginals,
                self._leaf_partials,
                uppers,
                lowers,
            )
            yield batch, uppers, lowers
