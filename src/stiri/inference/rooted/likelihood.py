"""The likelihood of weighted patterns under a Markov chain on a rooted tree.

It covers each of the paper's models, on a pair, a triple or a larger tree, with uniform or gamma
site rates. For windows of three sites it is a composite likelihood, because the windows overlap.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.inference.rooted.counting import Subpatterns, find_subpatterns
from stiri.inference.rooted.layout import ParameterLayout, RateClasses
from stiri.inference.rooted.patterns import Patterns
from stiri.inference.rooted.pruning import prune_tree
from stiri.inference.rooted.transition_tables import compute_transition_tables
from stiri.models.rates import build_design_matrix

# Larger sets of patterns are evaluated in batches that fit in the CPU cache.
_MAX_UNBATCHED_PATTERNS, _PATTERN_BATCH_SIZE = 5000, 512


class _Batch(NamedTuple):
    """The patterns at `indices` among all patterns, with their weights."""

    indices: NDArray[np.int64] | slice
    weights: NDArray[np.float64]
    subpatterns: Subpatterns


class Evaluation(NamedTuple):
    """The log-likelihood, its (P,) gradient, and the (P, P) sum of the scores' outer products."""

    log_likelihood: float
    gradient: NDArray[np.float64]
    information: NDArray[np.float64]


class Likelihood:
    """The log-likelihood of `patterns` as a function of the log parameters of `layout`."""

    def __init__(self, patterns: Patterns, layout: ParameterLayout) -> None:
        self.patterns, self.layout = patterns, layout
        # A code is a state, except at the leaves that have indicator vectors of their own.
        self._indicators = np.eye(layout.state_count)[None].repeat(len(layout.parents), axis=0)
        self._code_counts = np.full(len(layout.parents), layout.state_count)
        for leaf, vectors in enumerate(patterns.leaf_indicators):
            self._indicators[leaf, : len(vectors)], self._code_counts[leaf] = vectors, len(vectors)
        if len(patterns.weights) <= _MAX_UNBATCHED_PATTERNS:
            self._batches = [self._build_batch(slice(None))]
        else:
            # In lexicographic order, the patterns of a batch have fewer distinct subpatterns.
            order = np.lexsort(patterns.codes[::-1])
            self._batches = [
                self._build_batch(order[start : start + _PATTERN_BATCH_SIZE])
                for start in range(0, len(order), _PATTERN_BATCH_SIZE)
            ]
        # The log parameters and the scores of the latest evaluation, if there is a single batch.
        self._cached_scores: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None

    def _build_batch(self, indices: NDArray[np.int64] | slice) -> _Batch:
        codes = np.ascontiguousarray(self.patterns.codes[:, indices])
        return _Batch(
            indices,
            self.patterns.weights[indices],
            find_subpatterns(self.layout.parent_array, codes),
        )

    def compute_tables(
        self,
        log_parameters: NDArray[np.float64],
        classes: RateClasses,
        *,
        with_derivatives: bool = False,
        with_substitution_counts: bool = False,
    ) -> NDArray[np.float64]:
        """Return (classes, branches, K, 1 + D, K) tables; see `compute_transition_tables`."""
        parameter_indices = self.layout.table_parameter_indices
        return compute_transition_tables(
            log_parameters,
            build_design_matrix(self.layout.model),
            parameter_indices,
            self.patterns.moves,
            classes.multipliers,
            self._indicators,
            self._code_counts,
            parameter_indices.shape[1] if with_derivatives else int(with_substitution_counts),
            with_substitution_counts,
        )

    def _evaluate_batches(
        self, log_parameters: NDArray[np.float64], *, with_scores: bool
    ) -> Iterator[tuple[_Batch, float, NDArray[np.float64]]]:
        """Yield each batch with its log-likelihood and its (patterns, P or 0) scores."""
        layout = self.layout
        classes = layout.compute_rate_classes(log_parameters)
        tables = self.compute_tables(log_parameters, classes, with_derivatives=with_scores)
        root_frequencies = layout.compute_root_frequencies(log_parameters)
        for batch in self._batches:
            scores = np.zeros(
                (len(batch.weights), layout.free_parameter_count if with_scores else 0)
            )
            probabilities = prune_tree(
                layout.parent_array,
                layout.table_parameter_indices,
                tables,
                root_frequencies,
                layout.root_slice.start,
                classes.weights,
                batch.subpatterns,
                scores,
            )
            yield batch, float(batch.weights @ np.log(probabilities)), scores

    def compute_log_likelihood(self, log_parameters: NDArray[np.float64]) -> float:
        return sum(term for _, term, _ in self._evaluate_batches(log_parameters, with_scores=False))

    def evaluate(self, log_parameters: NDArray[np.float64]) -> Evaluation:
        size = self.layout.free_parameter_count
        log_likelihood, gradient, information = 0.0, np.zeros(size), np.zeros((size, size))
        for batch, term, scores in self._evaluate_batches(log_parameters, with_scores=True):
            weighted_scores = scores * np.sqrt(batch.weights)[:, None]
            log_likelihood += term
            gradient += batch.weights @ scores
            information += weighted_scores.T @ weighted_scores
        self._cached_scores = (log_parameters, scores) if len(self._batches) == 1 else None
        return Evaluation(log_likelihood, gradient, information)

    def compute_block_scores(self, log_parameters: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the (blocks, P) gradient of the log-likelihood of each block of the tile."""
        block_counts = self.patterns.block_counts
        if self._cached_scores is not None and self._cached_scores[0] is log_parameters:
            return block_counts.T.astype(float) @ self._cached_scores[1]
        total = np.zeros((block_counts.shape[1], self.layout.free_parameter_count))
        for batch, _, scores in self._evaluate_batches(log_parameters, with_scores=True):
            total += block_counts[batch.indices].T.astype(float) @ scores
        return total


class RootedFit(NamedTuple):
    """The (P,) log parameters at which an optimiser stopped, and the evaluation there."""

    likelihood: Likelihood
    log_parameters: NDArray[np.float64]
    evaluation: Evaluation
    converged: bool

    @property
    def rates(self) -> NDArray[np.float64]:
        """The (branches, 16) rates, per site over the whole branch."""
        return np.exp(self.likelihood.layout.compute_log_rates(self.log_parameters))
