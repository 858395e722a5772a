"""The influence of each block of a tile on a fit of the context model, for the sandwich estimator.

The scatter of the expected event counts alone understates their error, because the assignment of
an event to a branch is uncertain and itself depends on the rates. Solving for the rates of all
branches jointly accounts for that. The P parameters are those of `stiri.inference.context.scores`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv

from stiri.inference.context.em import ContextFit, allocate_aligned
from stiri.inference.context.moves import INNER_BRANCH, MIDDLE_MOVES, convert_spectrum_to_moves
from stiri.inference.context.rate_variation import (
    compute_column_probabilities,
    compute_column_scores,
)
from stiri.inference.context.scores import PARAMETERS_PER_BRANCH, accumulate_scores
from stiri.models.rates import SOURCE
from stiri.models.spectra import GROUPED_RATE_INDEX, sum_by_context_group
from stiri.tile import BLOCK_COUNT

_PARAMETER_INDICES = np.ascontiguousarray(
    convert_spectrum_to_moves(GROUPED_RATE_INDEX), dtype=np.uint8
)
# In events. It only keeps the information non-singular where a substitution never occurs.
_RIDGE = 0.02


class Influence(NamedTuple):
    """Arrays by branch index: 0, 1 and, with four species, `INNER_BRANCH`.

    Attributes:
        on_log_rates: (blocks, 4, 12) influence, by context group and substitution.
        base_counts: (blocks, 4) counts at the child node; posterior means at an inner node.
    """

    on_log_rates: dict[int, NDArray[np.float64]]
    base_counts: dict[int, NDArray[np.float64]]


def _sum_scores(fit: ContextFit) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the (strata, P, P) information and the (strata, blocks, P + 12) sums of scores."""
    windows, classes = fit.windows, fit.rate_classes
    parameter_count = PARAMETERS_PER_BRANCH * fit.rates.shape[1] + 4
    width = parameter_count + 12
    # Rows are padded to a multiple of 32, so that the vectorised loops have no remainder.
    sums = allocate_aligned(len(windows.strata), parameter_count + BLOCK_COUNT, width + -width % 32)
    sums.fill(0)
    half_information, block_scores = sums[:, :parameter_count], sums[:, parameter_count:]
    variance_scores = np.zeros_like(windows.column_counts_by_stratum)
    if len(classes.multipliers) > 1:
        _, variance_scores = compute_column_scores(
            classes, compute_column_probabilities(fit.tables, fit.priors)
        )
    for index, stratum in enumerate(windows.strata):
        accumulate_scores(
            stratum,
            fit.rates[index, ..., MIDDLE_MOVES].astype(np.float32),
            fit.tables[index],
            fit.priors[index],
            classes.multipliers.astype(np.float32),
            fit.probabilities[index],
            variance_scores[index, windows.column_codes[index]],
            _PARAMETER_INDICES,
            half_information[index],
            block_scores[index],
        )
    half = half_information[..., :parameter_count]
    return (half + half.swapaxes(1, 2)).astype(float), block_scores[..., :width].astype(float)


def _solve_for_influence(
    information: NDArray[np.float64], scores: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the (strata, blocks, P - 1) influence on every parameter but the variance.

    The strata share only the variance, so the joint system is solved by a Cholesky factorisation
    per stratum and the Schur complement for the variance.

    Args:
        information: (strata, P, P), overwritten.
        scores: (strata, blocks, P) centred sums of scores.
    """
    diagonal = range(information.shape[1] - 1)
    information[:, diagonal, diagonal] += _RIDGE
    coupling = information[:, -1, :-1]
    right_hand_sides = np.concatenate([scores[..., :-1], coupling[:, None]], axis=1)
    solutions = np.array(
        [
            dposv(matrix[:-1, :-1].T, vectors.T, overwrite_b=True)[1].T
            for matrix, vectors in zip(information, right_hand_sides, strict=True)
        ]
    )
    projections = np.einsum("sbp,sp->b", solutions, coupling)
    schur_complement = information[:, -1, -1].sum() - projections[-1] + 1
    variance_influence = (scores[..., -1].sum(axis=0) - projections[:-1]) / schur_complement
    return solutions[:, :-1] - variance_influence[:, None] * solutions[:, -1:]


def compute_block_influence(fit: ContextFit) -> Influence:
    """Compute each block's influence on the log rates, pooled over strata, and its base counts."""
    information, sums = _sum_scores(fit)
    centred = sums - sums.mean(axis=1, keepdims=True)
    stratum_count, branch_count = fit.rates.shape[:2]
    # The root's three parameters are dropped.
    rate_influence = _solve_for_influence(information, centred[..., :-12])[..., :-3].reshape(
        stratum_count, BLOCK_COUNT, branch_count, 4, 12
    )
    influence = Influence({}, {})
    for index, branch in enumerate((0, 1, INNER_BRANCH) if branch_count > INNER_BRANCH else (0, 1)):
        start = sums.shape[-1] - 12 + 4 * index
        base_counts, deviations = sums[..., start : start + 4], centred[..., start : start + 4]
        events = sum_by_context_group(fit.events_by_stratum[:, branch]) + 1e-9
        event_fractions, exposure = events / events.sum(axis=0), base_counts.sum(axis=1) + 1e-9
        # A block also changes the pooled rates through its proportion of sites in each stratum.
        excess = event_fractions - (exposure / exposure.sum(axis=0))[:, None, SOURCE]
        mixture_term = excess[:, None] * (deviations / exposure[:, None])[:, :, None, SOURCE]
        rate_term = event_fractions[:, None] * rate_influence[:, :, branch]
        influence.on_log_rates[branch] = (rate_term + mixture_term).sum(axis=0)
        influence.base_counts[branch] = base_counts.sum(axis=0)
    return influence
