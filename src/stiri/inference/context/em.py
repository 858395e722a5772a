"""Expectation-maximisation (Dempster, Laird & Rubin 1977) of the context model.

Three species form a star, and four a tree with one inner branch, which runs from the node of the
last two species down to that of the first two. Branch i leads to species i. The root is the node of
the last species, with a free distribution over the 64 states. Every move has its own rate on each
branch and in each stratum.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.inference.context import rate_variation
from stiri.inference.context.acceleration import AndersonAccelerator
from stiri.inference.context.counting import compute_window_keys, count_state_pairs
from stiri.inference.context.moves import (
    INNER_BRANCH,
    MIDDLE_MOVES,
    STATE_COUNT,
    convert_moves_to_spectrum,
    extract_flank_moves,
)
from stiri.inference.context.pruning import propagate_pair_gradients, prune_sisters
from stiri.inference.context.sufficient_statistics import (
    DWELL_TIME,
    MIDDLE_EXPOSURE,
    count_differences,
    estimate_parsimony_statistics,
    estimate_rates,
)
from stiri.inference.context.uniformisation import (
    MAX_TERMS,
    compute_expected_statistics,
    compute_transition_tables,
)
from stiri.inference.context.windows import Stratum, Windows
from stiri.inference.site_rates import GammaClasses, discretise_gamma
from stiri.models.equilibrium import Neighbours
from stiri.tile import Columns

_MAX_ITERATIONS = 100
# With both ends of a branch observed, the only missing data are multiple substitutions at a site.
_OBSERVED_BRANCH_ITERATIONS = 3
_ACCELERATION_DEPTH = 5
# The Euclidean norm of a step, with each count in units of its Poisson standard error.
_STEP_TOLERANCE = 2.0
# Between neighbours that hardly change, as at fourfold sites, EM leaves its parsimony start slowly.
# Stopping at the usual step would bias STI 1 by up to 0.007 there, so it goes on if it can.
_ISOLATED_SITE_STEP_TOLERANCE, _MAX_ISOLATED_CLASS_SHARE = 0.5, 0.5
# The variance is one coordinate beside thousands of counts, and must converge as closely.
_VARIANCE_WEIGHT = 6


class ContextFit(NamedTuple):
    """The parameters of the last E-step, and the extrapolated sufficient statistics.

    Attributes:
        rates: (strata, branches, 64, 9) per site over the whole branch.
        priors: (strata, classes, 64) joint probabilities of rate class and state at the root.
        tables: (strata, branches, child state, classes, parent state) transition probabilities.
        probabilities: For each stratum, the (patterns,) probabilities of its patterns.
        events_by_stratum: (strata, branches, 4, 4, 4, 4) spectra of expected event counts.
        events: (branches, 4, 4, 4, 4) their sum over the strata.
        triplets: (branches, 4, 4, 4) expected sites in each state, averaged along the branch.
        flank_events: (branches, 2, 4, 4, 4, 4) expected events of the left and the right flank.
    """

    windows: Windows
    rates: NDArray[np.float64]
    priors: NDArray[np.float32]
    rate_classes: GammaClasses
    tables: NDArray[np.float32]
    probabilities: list[NDArray[np.float64]]
    events_by_stratum: NDArray[np.float64]
    events: NDArray[np.float64]
    triplets: NDArray[np.float64]
    flank_events: NDArray[np.float64]
    converged: bool

    def get_neighbours(self, branch: int) -> Neighbours:
        return Neighbours(self.windows.class_share, self.flank_events[branch])

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood, which is composite because the windows overlap."""
        return sum(
            float(stratum.counts @ np.log(probabilities))
            for stratum, probabilities in zip(self.windows.strata, self.probabilities, strict=True)
        )

    def compute_expected_columns(self) -> NDArray[np.float64]:
        """Return the (4, ..., 4) expected counts of the middle columns, an axis per species."""
        joint = rate_variation.compute_column_probabilities(self.tables, self.priors)
        site_counts = self.windows.column_counts_by_stratum.sum(axis=1)
        return (site_counts @ joint.sum(axis=1)).reshape(self.windows.middle_column_counts.shape)


def allocate_aligned(*shape: int) -> NDArray[np.float32]:
    """Return an uninitialised array aligned to 64 bytes, which makes the kernels a third faster."""
    size = math.prod(shape)
    padded = np.empty(size + 16, np.float32)
    start = -padded.ctypes.data // 4 % 16
    return padded[start : start + size].reshape(shape)


class _StratumLikelihood:
    """The likelihood of one stratum's patterns, as a function of the transition tables.

    Attributes:
        probabilities: (patterns,) from the latest call of `differentiate`.
    """

    def __init__(self, stratum: Stratum, species_count: int) -> None:
        self._stratum, self.probabilities = stratum, np.empty(len(stratum.counts))
        # The outside partial likelihoods have a row per state of the third species, or per
        # observed pair of states of the third and the fourth.
        third_states, fourth_states = stratum.states[:, 2:].T.astype(np.int64)
        self._state_pairs, self._outside_rows = None, third_states.copy()
        if species_count == 4:
            self._state_pairs, self._outside_rows = np.unique(
                STATE_COUNT * third_states + fourth_states, return_inverse=True
            )

    def differentiate(
        self,
        tables: NDArray[np.float32],
        prior: NDArray[np.float32],
        gradients: NDArray[np.float32],
    ) -> NDArray[np.float64]:
        """Compute the log-likelihood's gradient, and return the (64,) expected root state counts.

        Args:
            tables: (branches, 64, classes, 64) transition probabilities.
            prior: (classes, 64) joint probabilities of rate class and state at the root.
            gradients: Output, with respect to `tables` and shaped like it.
        """
        pairs = self._state_pairs
        flat_tables, flat_gradients = (
            array.reshape(len(tables), STATE_COUNT, -1) for array in (tables, gradients)
        )
        if pairs is None:
            outside = np.multiply(tables[2], prior, out=allocate_aligned(*tables[2].shape))
            outside_gradients = gradients[2]
        else:
            # (pairs, classes, root state). The axes are swapped to multiply class by class.
            pair_partials = tables[2, pairs // STATE_COUNT] * tables[3, pairs % STATE_COUNT]
            outside, outside_gradients = allocate_aligned(2, *pair_partials.shape)
            inner_joint = (tables[INNER_BRANCH] * prior).swapaxes(0, 1)
            np.matmul(
                pair_partials.swapaxes(0, 1), inner_joint.swapaxes(1, 2), out=outside.swapaxes(0, 1)
            )
        prune_sisters(
            flat_tables[:2],
            outside.reshape(len(outside), -1),
            self._stratum.states,
            self._outside_rows,
            self._stratum.counts,
            flat_gradients[:2],
            outside_gradients.reshape(len(outside), -1),
            self.probabilities,
        )
        if pairs is not None:
            np.matmul(
                outside_gradients.transpose(1, 2, 0),
                pair_partials.swapaxes(0, 1),
                out=gradients[INNER_BRANCH].swapaxes(0, 1),
            )
            # `outside` is reused for the gradient with respect to `pair_partials`.
            np.matmul(outside_gradients.swapaxes(0, 1), inner_joint, out=outside.swapaxes(0, 1))
            propagate_pair_gradients(
                flat_tables[2:4], pairs, outside.reshape(len(outside), -1), flat_gradients[2:4]
            )
        # In either tree, the last branch's table entered the likelihood multiplied by the prior.
        gradients[-1] *= prior
        return np.einsum("lcu,lcu->u", tables[-1], gradients[-1]).astype(float)


def fit_observed_branch(columns: Columns) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Fit one branch at uniform site rates, from the sequences of its parent and its child.

    Returns:
        The branch's (4, 4, 4, 4) `events` and (4, 4, 4) `triplets`, as in `ContextFit`.
    """
    counts = count_state_pairs(compute_window_keys(*columns))
    parent_states, child_states = np.indices(counts.shape, np.uint8).reshape(2, -1)
    statistics = count_differences(parent_states, child_states, counts.ravel())[None]
    multipliers = np.ones((1, 2))
    partial_sums = allocate_aligned(1, 1, MAX_TERMS, STATE_COUNT, STATE_COUNT)
    tables, gradients = allocate_aligned(2, 1, STATE_COUNT, 1, STATE_COUNT)
    for _ in range(_OBSERVED_BRANCH_ITERATIONS):
        rates = estimate_rates(statistics[None])[0]
        compute_transition_tables(rates, multipliers, partial_sums, tables)
        gradients[0, :, 0] = counts.T / (tables[0, :, 0] + 1e-30)
        compute_expected_statistics(rates, multipliers, partial_sums, gradients, statistics)
    return convert_moves_to_spectrum(statistics[0]), statistics[0, :, DWELL_TIME].reshape(4, 4, 4)


def _unpack_iterate(
    iterate: NDArray[np.float64], shape: tuple[int, ...]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return views of an iterate's statistics, of `shape`, and its (strata, 64) root counts.

    The remaining element, the last, is the variance of the site rates.
    """
    end = math.prod(shape)
    return iterate[:end].reshape(shape), iterate[end:-1].reshape(-1, STATE_COUNT)


def fit_windows(
    windows: Windows,
    class_count: int,
    discretise_rates: Callable[[float], tuple[GammaClasses, NDArray[np.float64]]] | None = None,
) -> ContextFit:
    """Fit three or four species by EM with Anderson acceleration, from a parsimony start.

    The iterate consists of the expected counts, not of the rates, so that its extrapolation is
    itself the result.

    Args:
        class_count: The number of rate classes in each stratum; 1 for uniform site rates.
        discretise_rates: Gives the classes and their (classes, 2) window multipliers for a
            variance, in place of those of `compute_window_multipliers`.
    """
    statistics = np.array(
        [
            estimate_parsimony_statistics(stratum.states, stratum.counts, windows.species_count)
            for stratum in windows.strata
        ]
    )
    shape = stratum_count, branch_count, *_ = statistics.shape
    likelihoods = [_StratumLikelihood(stratum, windows.species_count) for stratum in windows.strata]
    partial_sums = allocate_aligned(branch_count, class_count, MAX_TERMS, STATE_COUNT, STATE_COUNT)
    buffer = allocate_aligned(
        1 + stratum_count, branch_count, STATE_COUNT, class_count, STATE_COUNT
    )
    gradients, tables = buffer[0], buffer[1:]
    covariance = rate_variation.estimate_flank_covariance(windows)

    iterate = np.concatenate(
        [statistics, statistics[:, -1, :, DWELL_TIME], [rate_variation.INITIAL_VARIANCE]], axis=None
    )
    # The norm of a step covers the middle site's events, the root counts and, once its information
    # is known, the variance.
    norm_weights = 1 / np.sqrt(iterate + 1)
    _unpack_iterate(norm_weights, shape)[0][..., MIDDLE_MOVES.stop :] = norm_weights[-1] = 0
    accelerator, converged = AndersonAccelerator(_ACCELERATION_DEPTH), False
    has_isolated_sites = windows.class_share <= _MAX_ISOLATED_CLASS_SHARE
    tolerance = _ISOLATED_SITE_STEP_TOLERANCE if has_isolated_sites else _STEP_TOLERANCE
    for iteration in range(_MAX_ITERATIONS):
        update = iterate.copy()
        statistics, root_counts = _unpack_iterate(update, shape)

        # M-step.
        rates = estimate_rates(statistics)
        if discretise_rates:
            classes, multipliers = discretise_rates(iterate[-1])
        else:
            classes = discretise_gamma(iterate[-1], class_count)
            multipliers = rate_variation.compute_window_multipliers(classes, covariance)
        root_frequencies = (root_counts + 0.01) / (root_counts + 0.01).sum(axis=1, keepdims=True)
        priors = (classes.weights[:, None] * root_frequencies[:, None]).astype(np.float32)

        # E-step, which writes to `update` through its views.
        for index, likelihood in enumerate(likelihoods):
            compute_transition_tables(rates[index], multipliers, partial_sums, tables[index])
            root_counts[index] = likelihood.differentiate(tables[index], priors[index], gradients)
            compute_expected_statistics(
                rates[index], multipliers, partial_sums, gradients, statistics[index]
            )
        if iteration == 0:
            # The parsimony start is too inaccurate to inform the variance or the extrapolation.
            iterate = update
            continue
        if class_count > 1:
            update[-1], rate_scale, information = rate_variation.update_variance(
                classes,
                rate_variation.compute_column_probabilities(tables, priors),
                windows.column_counts_by_stratum,
            )
            statistics[..., MIDDLE_EXPOSURE] /= rate_scale
            if iteration == 1:
                norm_weights[-1] = _VARIANCE_WEIGHT * information**0.5

        previous = iterate
        iterate = accelerator.extrapolate(update, norm_weights * (update - previous))
        # Extrapolation must keep the counts positive, and the variance within its bounds.
        np.maximum(iterate, update / 4, out=iterate)
        iterate[-1] = np.clip(iterate[-1], rate_variation.MIN_VARIANCE, rate_variation.MAX_VARIANCE)
        # Extrapolation can stall far from the fixed point, so the plain step must be short too.
        step_norm = max(
            np.linalg.norm(norm_weights * (end - previous)) for end in (iterate, update)
        )
        converged = bool(step_norm < _STEP_TOLERANCE)
        if step_norm < tolerance:
            break

    statistics = _unpack_iterate(iterate, shape)[0]
    events = convert_moves_to_spectrum(statistics)
    return ContextFit(
        windows,
        rates,
        priors,
        classes,
        tables,
        probabilities=[likelihood.probabilities for likelihood in likelihoods],
        events_by_stratum=events,
        events=events.sum(axis=0),
        triplets=statistics[..., DWELL_TIME].sum(axis=0).reshape(-1, 4, 4, 4),
        flank_events=extract_flank_moves(statistics.sum(axis=0)),
        converged=converged,
    )
