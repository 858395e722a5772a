"""The context model of a whole tree, with rates on every branch."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm

from stiri.ancestors.rate_classes import discretise_window_rates
from stiri.files.records import read_json, write_json
from stiri.inference.context.moves import STATE_COUNT, TARGET_STATES
from stiri.inference.reproducibility import limit_blas_threads
from stiri.inference.site_rates import GammaClasses
from stiri.trees.tree import Tree, parse_tree

# Keeps products of probabilities clear of single precision's underflow.
_MIN_PROBABILITY = 1e-14
_ARRAY_FIELDS = ("rates", "mean_rates", "root_frequencies")


def get_outgroup_node(tree: Tree) -> int:
    """Return the child of the root that is not `tree.ingroup`."""
    return sum(tree.get_children(tree.root)) - tree.ingroup


@dataclass(frozen=True, eq=False)
class TreeModel:
    """A Markov chain over the 64 states, which starts at the node `tree.ingroup`.

    The two branches at the root are not identifiable. They form one path, from `tree.ingroup` to
    the root's other child, and that child holds the path's rates.

    Attributes:
        rates: (branches, 64, 9) rates of each move, per site over the whole branch.
        mean_rates: (64, 9) the rates pooled over the identifiable branches, per substitution.
        root_frequencies: (64,) at `tree.ingroup`.
        rate_variance, rate_correlation: Of the gamma-distributed rate multiplier of a site, and
            between those of neighbours.
        unfitted_branches: Those without a fit, which have `mean_rates` times a rough length.
    """

    tree: Tree
    rates: NDArray[np.float64]
    mean_rates: NDArray[np.float64]
    root_frequencies: NDArray[np.float64]
    rate_variance: float
    rate_correlation: float
    class_count: int
    unfitted_branches: list[str]

    def write(self, path: str | Path) -> None:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        arrays = {name: fields[name].tolist() for name in _ARRAY_FIELDS}
        write_json(fields | arrays | {"tree": self.tree.newick()}, path)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        fields = read_json(path)
        arrays = {name: np.array(fields[name]) for name in _ARRAY_FIELDS}
        return cls(**fields | arrays | {"tree": parse_tree(fields["tree"])})

    @cached_property
    def parents(self) -> NDArray[np.int64]:
        """(branches,) each node's parent in the chain; -1 for `tree.ingroup`."""
        parents = np.array(self.tree.parents)
        parents[[self.tree.ingroup, get_outgroup_node(self.tree)]] = -1, self.tree.ingroup
        return parents

    @cached_property
    def postorder(self) -> NDArray[np.int64]:
        """(branches,) the nodes, with children before their parents."""
        return np.append(np.flatnonzero(self.parents >= 0), self.tree.ingroup)

    @cached_property
    def lengths(self) -> NDArray[np.float64]:
        """(branches,) substitutions per site, at the root's frequencies."""
        return self.rates[..., :3].sum(axis=2) @ self.root_frequencies

    @cached_property
    def _window_rates(self) -> tuple[GammaClasses, NDArray[np.float64]]:
        return discretise_window_rates(self.rate_variance, self.rate_correlation, self.class_count)

    @property
    def rate_classes(self) -> GammaClasses:
        return self._window_rates[0]

    @cached_property
    def transitions(self) -> NDArray[np.float32]:
        """(branches, classes, child state, parent state): exp(Q) transposed, for each generator."""
        by_move = self._window_rates[1].repeat([3, 6], axis=1)
        states = np.arange(STATE_COUNT)
        shape = (self.class_count, STATE_COUNT, STATE_COUNT)
        transitions = np.empty((len(self.rates), *shape), np.float32)
        with limit_blas_threads():
            for node, rates in enumerate(self.rates):
                generators = np.zeros(shape)
                generators[:, states[:, None], TARGET_STATES] = by_move[:, None] * rates
                generators[:, states, states] = -generators.sum(axis=2)
                transitions[node] = np.maximum(expm(generators).swapaxes(1, 2), _MIN_PROBABILITY)
        return transitions

    @cached_property
    def marginals(self) -> NDArray[np.float32]:
        """(branches, classes, 64) the joint prior of rate class and state at each node."""
        marginals = np.empty(self.transitions.shape[:3], np.float32)
        marginals[self.tree.ingroup] = np.outer(self.rate_classes.weights, self.root_frequencies)
        for node in self.postorder[-2::-1]:
            parent_marginals = marginals[self.parents[node]]
            marginals[node] = np.einsum("cs,cts->ct", parent_marginals, self.transitions[node])
        return marginals
