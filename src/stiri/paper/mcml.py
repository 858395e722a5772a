"""The paper's method for CpG decay: Monte Carlo maximum likelihood on a triple (Appendix A)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stiri.config.fit_settings import FitSettings
from stiri.inference.rooted.layout import PAIR_PARENTS, UNIFORM_SITE_RATES, build_layout
from stiri.inference.rooted.likelihood import Likelihood, RootedFit
from stiri.inference.rooted.parsimony import estimate_rates_from_counts
from stiri.inference.rooted.patterns import Patterns
from stiri.inference.rooted.scoring import maximise_by_scoring
from stiri.inference.rooted.transition_tables import compute_transition_tables
from stiri.models.catalogue import RCS_CPG
from stiri.models.rates import A, T, build_design_matrix
from stiri.models.states import TRIPLET
from stiri.paper.sweep import (
    compute_visit_probability,
    count_transitions,
    find_variable_sites,
    sweep_sequence,
)
from stiri.trees.tree import Tree

_PAIR_LAYOUT = build_layout(PAIR_PARENTS, RCS_CPG, TRIPLET.state_count, has_observed_root=True)
_MOVES = TRIPLET.get_moves()
# The M-step observes the parent's whole triplet, and only the middle base of the child's.
_PAIR_INDICATORS = (np.eye(TRIPLET.state_count), TRIPLET.middle_base_indicator.T)
_ANCESTOR, _ROOT = 3, 4

_MIN_ITERATIONS = {"gibbs": 40, "metropolis": 80}
_MAX_ITERATIONS = 1000
# After burn-in, the means of the two halves of the trace must agree within these fractions of each
# rate's standard error, or of its standard deviation among iterations. Under a linear trend they
# would differ by 1.7 standard deviations.
_STANDARD_ERROR_TOLERANCE, _STANDARD_DEVIATION_TOLERANCE = 0.3, 0.75


def count_branch_transitions(
    ancestor: NDArray[np.uint8], descendant: NDArray[np.uint8], is_adjacent: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """Return (64, 4) counts of ancestral triplets of true neighbours, by the descendant's base."""
    return count_transitions(ancestor, descendant, is_adjacent & np.append(is_adjacent[1:], False))


def run_m_step(counts: NDArray[np.int64], start: NDArray[np.float64] | None = None) -> RootedFit:
    """Maximise the sum of log P(descendant's middle base | ancestral triplet) on one branch.

    Args:
        counts: (64, 4), as from `count_branch_transitions`.
        start: The branch's eight log parameters; by default, substitutions over exposure.
    """
    codes = np.array(counts.nonzero(), dtype=np.uint8)
    weights = counts[counts > 0].astype(float)
    patterns = Patterns(
        codes, weights[:, None].astype(np.uint32), weights, TRIPLET, _MOVES, _PAIR_INDICATORS
    )
    if start is None:
        has_same_flanks = np.equal.outer(TRIPLET.state_to_flank_index, TRIPLET.state_to_flank_index)
        triplet_counts = np.where(has_same_flanks, counts @ TRIPLET.middle_base_indicator.T, 0.0)[
            None
        ]
        start = np.log(
            estimate_rates_from_counts(
                triplet_counts, _MOVES, np.array(RCS_CPG.ties), RCS_CPG.parameter_count
            )
        )
    # The ancestor is observed, so the rates do not depend on the root's weights.
    log_parameters = np.append(start, np.zeros(TRIPLET.state_count))
    return maximise_by_scoring(Likelihood(patterns, _PAIR_LAYOUT), log_parameters, tolerance=1e-2)


@dataclass(frozen=True)
class Chain:
    """One run of MCML. The first half of its iterations is burn-in.

    Attributes:
        trace: (iterations, 4 branches, 8) values of the model's parameters.
        root_frequencies: (64,) distribution of the root's triplets, averaged after burn-in.
        ancestor: (N,) last sample of the sequence of the sisters' ancestor.
    """

    trace: NDArray[np.float64]
    root_frequencies: NDArray[np.float64]
    ancestor: NDArray[np.uint8]
    converged: bool

    @property
    def first_stationary_iteration(self) -> int:
        return len(self.trace) // 2

    def as_fit(self, likelihood: Likelihood) -> RootedFit:
        """Evaluate the lumped triplets' likelihood at the mean of the trace after burn-in."""
        mean_parameters = self.trace[self.first_stationary_iteration :].mean(axis=0)
        root_weights = np.bincount(likelihood.patterns.window.kmer_to_state, self.root_frequencies)
        log_parameters = np.log(np.append(mean_parameters, root_weights))
        return RootedFit(
            likelihood, log_parameters, likelihood.evaluate(log_parameters), self.converged
        )


class AncestorSampler:
    """The sequences of the five nodes of a triple, of which the two inner ones are resampled.

    An inner sequence starts as the consensus of its leaves, with the base of a random one where
    they disagree. Each run of true neighbours is padded with an A on its left and a T on its right,
    which can form no CpG.

    Attributes:
        counts: (4 branches, 64, 4), as from `count_branch_transitions` on the current sequences.
    """

    def __init__(
        self,
        bases: NDArray[np.uint8],
        is_adjacent: NDArray[np.bool_],
        tree: Tree,
        rng: np.random.Generator,
    ) -> None:
        self._tree, self._rng = tree, rng
        padding_indices = np.append(np.flatnonzero(~is_adjacent).repeat(2), len(is_adjacent))
        self._is_column = is_column = np.insert(np.ones_like(is_adjacent), padding_indices, False)
        self._has_neighbours = is_column & np.roll(is_column, 1) & np.roll(is_column, -1)
        padding = np.resize([T, A], len(padding_indices))
        leaves = np.array([np.insert(row, padding_indices, padding) for row in bases])
        variable_sites = np.flatnonzero((leaves[0] != leaves[1]) | (leaves[0] != leaves[2]))
        self._sequences = [*leaves, leaves[0].copy(), leaves[0].copy()]
        for node in (_ANCESTOR, _ROOT):
            source_leaves = rng.choice(tree.get_leaves_below(node), len(variable_sites))
            self._sequences[node][variable_sites] = leaves[source_leaves, variable_sites]
        self.counts = np.array(
            [
                count_transitions(self._sequences[parent], sequence, self._has_neighbours)
                for parent, sequence in zip(tree.parents, self._sequences[:_ROOT], strict=True)
            ]
        )

    def get_sequence(self, node: int) -> NDArray[np.uint8]:
        """Return a node's current (N,) sequence, without the padding."""
        return self._sequences[node][self._is_column]

    def resample(
        self,
        node: int,
        matrices: NDArray[np.float64],
        root_frequencies: NDArray[np.float64],
        *,
        is_gibbs: bool,
    ) -> None:
        """Sweep once along the sisters' ancestor (eq. 29) or the root (eq. 31).

        Args:
            matrices: (branches, child triplet, parent triplet) transition probabilities.
            root_frequencies: (64,) distribution of the root's triplets.
            is_gibbs: Use Gibbs sampling; otherwise the Metropolis update of eq. 30.
        """
        first, second = self._tree.get_children(node)
        if node == _ROOT:
            third, prior, parent_branch = (
                first,
                np.tile(root_frequencies, (TRIPLET.state_count, 1)),
                -1,
            )
        else:
            third, prior, parent_branch = _ROOT, matrices[node].T, node
        sequence = self._sequences[node]
        adjacent = self._sequences[first], self._sequences[second], self._sequences[third]
        factors = np.array([matrices[first], matrices[second], prior])
        is_variable = find_variable_sites(sequence, adjacent)
        visit_probability = compute_visit_probability(factors, is_gibbs)
        # A Poisson process of rate -log(1 - p) hits each site independently with probability p.
        hit_count = self._rng.poisson(-len(sequence) * np.log1p(-min(visit_probability, 1 - 1e-9)))
        is_visited = is_variable.copy()
        is_visited[self._rng.integers(len(sequence), size=hit_count)] = True
        sweep_sequence(
            sequence,
            adjacent,
            factors,
            is_gibbs,
            np.flatnonzero(is_visited & self._is_column),
            is_variable,
            visit_probability,
            self._is_column,
            self._has_neighbours,
            self.counts,
            (first, second, parent_branch),
            self._rng,
        )


def _compute_triplet_matrices(log_parameters: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return (branches, child triplet, parent triplet) matrices for (branches, 8) parameters."""
    return compute_transition_tables(
        log_parameters.ravel(),
        build_design_matrix(RCS_CPG),
        parameter_indices=np.arange(log_parameters.size).reshape(log_parameters.shape),
        moves=_MOVES,
        multipliers=UNIFORM_SITE_RATES.multipliers,
        indicators=np.eye(TRIPLET.state_count)[None].repeat(len(log_parameters), axis=0),
        code_counts=np.full(len(log_parameters), TRIPLET.state_count),
        direction_count=0,
        should_count_substitutions=False,
    )[0, :, :, 0]


def _has_converged(trace: NDArray[np.float64], information: NDArray[np.float64]) -> bool:
    """Return whether the third and the last quarter of the trace have the same means.

    Args:
        trace: (iterations, branches, 8) parameters.
        information: (branches, 8) information on each parameter's logarithm.
    """
    standard_errors = trace.mean(axis=0) / np.sqrt(information + 1e-3)
    stationary = trace[len(trace) // 2 :]
    first_half, second_half = np.array_split(stationary, 2)
    tolerance = np.maximum(
        _STANDARD_ERROR_TOLERANCE * standard_errors,
        _STANDARD_DEVIATION_TOLERANCE * stationary.std(axis=0),
    )
    return bool((abs(first_half.mean(axis=0) - second_half.mean(axis=0)) <= tolerance).all())


def run_mcml(
    bases: NDArray[np.uint8],
    is_adjacent: NDArray[np.bool_],
    settings: FitSettings,
    rng: np.random.Generator,
) -> Chain:
    """Alternate the M-step on all four branches with a sweep of both inner sequences."""
    sampler = AncestorSampler(bases, is_adjacent, settings.tree, rng)
    sisters, update = list(settings.tree.identifiable_branches), settings.ancestor_update
    starts: list[NDArray[np.float64] | None] = [None] * len(sampler.counts)
    trace: list[NDArray[np.float64]] = []
    root_trace, converged = [], False
    while not converged and len(trace) < _MAX_ITERATIONS:
        fits = list(map(run_m_step, sampler.counts, starts, strict=True))
        # With this floor, a rate that is zero for one sample can recover with the next.
        log_parameters = np.maximum(
            [fit.log_parameters[: RCS_CPG.parameter_count] for fit in fits],
            np.log(0.01 / (1 + len(is_adjacent))),
        )
        starts = list(log_parameters)
        trace.append(np.exp(log_parameters))
        # The parent of the ancestor's branch is the root.
        root_counts = sampler.counts[_ANCESTOR].sum(axis=1) + 0.01
        root_trace.append(root_counts / root_counts.sum())

        matrices = _compute_triplet_matrices(log_parameters)
        for node in (_ANCESTOR, _ROOT):
            sampler.resample(node, matrices, root_trace[-1], is_gibbs=update == "gibbs")

        if len(trace) >= _MIN_ITERATIONS[update] and len(trace) % 4 == 0:
            information = np.array([fit.evaluation.information.diagonal() for fit in fits])
            converged = _has_converged(np.array(trace)[:, sisters], information[sisters])
    root_frequencies = np.mean(root_trace[len(root_trace) // 2 :], axis=0)
    return Chain(np.array(trace), root_frequencies, sampler.get_sequence(_ANCESTOR), converged)
