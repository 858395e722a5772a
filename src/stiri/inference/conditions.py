"""Diagnostics that both estimators share: a branch's status, lack of fit and parallel changes.

Two of the conditions for the status `ok` are among those that make a Markov chain on a tree
identifiable (Roch 2010, lecture 9): a positive composition, and determinants away from 0. The
others keep the tests within the range where they are calibrated.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stiri.inference.status import (
    BASE_MISSING,
    NOT_CONVERGED,
    OK,
    RATE_AT_ZERO,
    SATURATED,
    TOO_FEW_SUBSTITUTIONS,
    Status,
)
from stiri.models.catalogue import Model
from stiri.models.rates import REVERSE_RATE_INDICES
from stiri.trees.sample import LOGDET_SCALE, compute_logdet

# Substitutions per site. A path of this length has a determinant of 0.018.
MAX_PATH_LENGTH = 1.0
# On a longer tree of three species, fits with neighbour effects scatter more than their errors say.
MAX_CONTEXT_TRIPLE_LENGTH = 0.7
MIN_SUBSTITUTIONS = 40
_MIN_EVENTS_PER_BASE_PAIR = 7.5
# An estimate below a quarter of an event is a rate of zero.
_MIN_EVENTS_PER_DIRECTION = 0.25
_MIN_BASE_COUNT = 10


@cache
def _build_pooling_matrices(
    ties: tuple[int, ...],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return matrices that sum the events of tied rates, without and with the reverse rates."""
    parameters = np.array(ties)
    is_tied = np.equal.outer(parameters, parameters)
    is_reverse = np.equal.outer(parameters, parameters[REVERSE_RATE_INDICES[: len(ties)]])
    return is_tied.astype(float), (is_tied | is_reverse).astype(float)


def is_saturated(model: Model, counts: NDArray[np.float64]) -> bool:
    """Return whether the (4, 4, 4) column counts of three species show saturation without a fit.

    Log-det distances are no longer than fitted ones. A missing base is left to its own status.
    """
    pair_counts = np.array([counts.sum(axis=axis) for axis in range(3)])
    if not (pair_counts.sum(axis=1).all() and pair_counts.sum(axis=2).all()):
        return False
    distances = compute_logdet(pair_counts) / LOGDET_SCALE
    tree_length = distances.sum() / 2
    max_length = MAX_CONTEXT_TRIPLE_LENGTH if model.has_context else 3 * MAX_PATH_LENGTH
    return bool(tree_length > max_length or tree_length - distances.min() > MAX_PATH_LENGTH)


def classify_branch(
    model: Model,
    site_count: float,
    min_base_count: float,
    is_too_long: bool,
    events: NDArray[np.float64],
    is_converged: bool,
) -> Status:
    """Return the status of the first condition that a fitted branch fails, or `OK`.

    Args:
        min_base_count: The count of the rarest base at either end of the branch.
        events: The substitutions for each of the sixteen rates, or the twelve at plain sites.
    """
    if min_base_count < _MIN_BASE_COUNT:
        return BASE_MISSING if site_count >= 100 * _MIN_BASE_COUNT else TOO_FEW_SUBSTITUTIONS
    if is_too_long:
        return SATURATED
    # Both directions between two bases are pooled, so that excluding tiles favours neither.
    by_direction, by_base_pair = _build_pooling_matrices(model.ties or tuple(range(len(events))))
    is_sparse = (events @ by_base_pair).min() < _MIN_EVENTS_PER_BASE_PAIR
    if events.sum() < MIN_SUBSTITUTIONS or is_sparse:
        return TOO_FEW_SUBSTITUTIONS
    if (events @ by_direction).min() < _MIN_EVENTS_PER_DIRECTION:
        return RATE_AT_ZERO
    return OK if is_converged else NOT_CONVERGED


def compute_lack_of_fit(
    observed: NDArray[np.float64], expected: NDArray[np.float64], parameter_count: int
) -> float:
    """Return Pearson's chi-squared per degree of freedom, over the 64 columns of three species.

    Args:
        parameter_count: How many parameters those columns determine, besides the three of the
            ancestor's composition.
    """
    chi_squared = ((observed - expected) ** 2 / (expected + 1e-9)).sum()
    return float(chi_squared / (63 - 3 - parameter_count))


def compute_parallel_changes(
    length: Any, upper_distances: Sequence[Any], lower_distances: Sequence[Any], rate_variance: Any
) -> Any:
    """Return the chance parallel changes that mimic or hide a substitution, per substitution.

    Two branches of lengths x and y make the same change at (1 + rate_variance) x y / 3 of the
    sites. Lengths are in substitutions per site, as numbers or as arrays of one shape.

    Args:
        upper_distances, lower_distances: From each end of the branch to the two species beyond
            that end. A leaf has no `lower_distances`.
    """
    mimicked = sum(pair[0] * pair[1] for pair in (upper_distances, lower_distances) if len(pair))
    hidden = length * (sum(upper_distances) + sum(lower_distances))
    return (1 + rate_variance) * (mimicked + hidden) / (3 * length + 1e-12)
