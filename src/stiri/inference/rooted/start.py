"""Starting values for the optimisers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stiri.inference.rooted.layout import ParameterLayout
from stiri.inference.rooted.parsimony import count_parsimony_transitions, estimate_rates_from_counts
from stiri.inference.rooted.patterns import Patterns
from stiri.models.rates import REVERSE_RATE_INDICES

_INITIAL_VARIANCE = 0.5
# Beyond this log ratio, a substitution is taken to lie on only one side of the root.
_MIN_MIRRORED_LOG_RATIO = np.log(1000)


def _estimate_root_fraction(parents: tuple[int, ...], lengths: list[float]) -> float:
    """Return the fraction of the path through the root that a clock gives the first root branch.

    The root is put where the mean depths of its two sides are equal, within 0.1 to 0.9.

    Args:
        lengths: Of each branch. Each root branch has the length of the whole path.
    """
    child_depths: list[list[float]] = [[] for _ in range(len(parents) + 1)]
    for node, parent in enumerate(parents):
        mean_depth = sum(child_depths[node]) / max(len(child_depths[node]), 1)
        child_depths[parent].append(mean_depth + lengths[node])
    first_depth, second_depth = child_depths[-1]
    return min(max(0.5 + (second_depth - first_depth) / (2 * lengths[-1]), 0.1), 0.9)


def estimate_parsimony_start(
    patterns: Patterns, layout: ParameterLayout, root_fraction: float | None = None
) -> NDArray[np.float64]:
    """Return (P,) log parameters from the substitutions that parsimony infers.

    Args:
        root_fraction: The fraction of the path through the root that lies on the first root branch.
            By default it follows from a molecular clock. A collapsed branch overrides it.
    """
    model, (first, second) = layout.model, layout.root_branches
    counts = count_parsimony_transitions(
        layout.parent_array,
        layout.root_branches,
        patterns.codes,
        patterns.weights,
        layout.state_count,
    )
    rates = estimate_rates_from_counts(
        counts, patterns.moves, np.array(model.ties), model.parameter_count
    )
    if layout.collapsed_branch is not None:
        root_fraction = 1.0 if layout.collapsed_branch == second else 0.0
    elif root_fraction is None:
        # No CpG rate is among the first six parameters.
        root_fraction = _estimate_root_fraction(layout.parents, rates[:, :6].mean(axis=1).tolist())
    rates[first] *= root_fraction
    rates[second] *= 1 - root_fraction
    child_counts = counts.sum(axis=1)
    root_counts = (
        (1 - root_fraction) * child_counts[first] + root_fraction * child_counts[second] + 0.01
    )

    log_rates = np.log(rates[layout.branch_parameter_indices[:, 0] >= 0].ravel())
    log_parameters = np.empty(layout.root_slice.stop)
    # A stationary model multiplies each parameter by a base frequency of about 1/4.
    log_parameters[: len(log_rates)] = log_rates + np.log(4) if model.is_stationary else log_rates
    log_parameters[layout.variance_slice] = np.log(_INITIAL_VARIANCE)
    log_parameters[layout.root_slice] = np.log(root_counts / root_counts.sum())
    return log_parameters.clip(*layout.bounds)


def generate_mirrored_starts(
    log_parameters: NDArray[np.float64], layout: ParameterLayout
) -> Iterator[NDArray[np.float64]]:
    """For each substitution that lies on one side of the root, yield a copy with it on the other.

    A substitution x -> y on one side of the root is indistinguishable from y -> x on the other.
    """
    ties = layout.model.ties
    first_indices, second_indices = layout.branch_parameter_indices[layout.root_branches]
    for parameter, index in enumerate(first_indices):
        opposite_index = second_indices[ties[REVERSE_RATE_INDICES[ties.index(parameter)]]]
        if abs(log_parameters[index] - log_parameters[opposite_index]) > _MIN_MIRRORED_LOG_RATIO:
            mirrored = log_parameters.copy()
            mirrored[[index, opposite_index]] = log_parameters[[opposite_index, index]]
            yield mirrored
