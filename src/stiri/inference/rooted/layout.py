"""The layout of the vector of log parameters, for one of the paper's models on a rooted tree."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.inference.site_rates import discretise_gamma
from stiri.models.catalogue import Model
from stiri.models.rates import build_design_matrix

# The parents of a tree with two leaves.
PAIR_PARENTS = (2, 2)

# The lower bound is zero for every practical purpose, but has a finite logarithm.
_RATE_BOUNDS = (1e-10, 3.0)
_VARIANCE_BOUNDS = (1e-4, 4.0)
# In the logarithm of the variance.
_FINITE_DIFFERENCE_STEP = 1e-4


class RateClasses(NamedTuple):
    """Two (classes, 1 + S) arrays: values, then derivatives in the S = 0 or 1 log variances.

    Attributes:
        multipliers: By which each class multiplies the rates.
        weights: The mixture weight of each class.
    """

    multipliers: NDArray[np.float64]
    weights: NDArray[np.float64]


UNIFORM_SITE_RATES = RateClasses(np.ones((1, 1)), np.ones((1, 1)))


@dataclass(frozen=True)
class ParameterLayout:
    """The P log parameters: each branch's, the site rates' variance if any, the root's weights.

    Attributes:
        parents: As in `Tree`.
        state_count: K.
        class_count: 1 for uniform site rates, or the number of classes of gamma site rates.
        gamma_collapsed_branch: With gamma site rates, the branch at the root that has length 0;
            otherwise None. Drift along it would give fast and slow sites different compositions,
            which the data barely determine and which would shift every STI by the same amount.
        has_observed_root: Whether the first leaf is the root, as in a pair of ancestor and
            descendant. Its branch then has length 0, and the root's weights are optimised only if
            the model is stationary.
    """

    parents: tuple[int, ...]
    model: Model
    state_count: int
    class_count: int = 1
    gamma_collapsed_branch: int | None = None
    has_observed_root: bool = False

    @property
    def has_gamma_rates(self) -> bool:
        return self.class_count > 1

    @cached_property
    def collapsed_branch(self) -> int | None:
        """The branch of length 0, if any. It has no parameters."""
        return 0 if self.has_observed_root else self.gamma_collapsed_branch

    @cached_property
    def variance_slice(self) -> slice:
        """The position of the site rates' variance; empty with uniform site rates."""
        start = int(self.branch_parameter_indices.max()) + 1
        return slice(start, start + 1 if self.has_gamma_rates else start)

    @cached_property
    def root_slice(self) -> slice:
        """The position of the root's K unnormalised weights."""
        return slice(self.variance_slice.stop, self.variance_slice.stop + self.state_count)

    @cached_property
    def free_parameter_count(self) -> int:
        """The number of leading parameters that are optimised."""
        is_root_fixed = self.has_observed_root and not self.model.is_stationary
        return self.root_slice.start if is_root_fixed else self.root_slice.stop

    @cached_property
    def parent_array(self) -> NDArray[np.int64]:
        return np.array(self.parents)

    @cached_property
    def branch_parameter_indices(self) -> NDArray[np.int64]:
        """The (branches, model size) indices of each branch's parameters; negative if collapsed."""
        has_parameters = np.array(
            [branch != self.collapsed_branch for branch in range(len(self.parents))]
        )
        positions = np.where(has_parameters, has_parameters.cumsum() - 1, -1)
        return positions[:, None] * self.model.parameter_count + np.arange(
            self.model.parameter_count
        )

    @cached_property
    def table_parameter_indices(self) -> NDArray[np.int64]:
        """The (branches, D) indices of the parameters of each branch's transition table."""
        shared = np.r_[
            self.root_slice if self.model.is_stationary else slice(0), self.variance_slice
        ]
        return np.hstack([self.branch_parameter_indices, np.tile(shared, (len(self.parents), 1))])

    @cached_property
    def root_branches(self) -> NDArray[np.int64]:
        """The two branches at the root."""
        return np.flatnonzero(self.parent_array == len(self.parents))

    @cached_property
    def bounds(self) -> NDArray[np.float64]:
        """The (2, P) lower and upper bounds of the log parameters."""
        bounds = np.tile(_RATE_BOUNDS, (self.root_slice.stop, 1))
        if self.model.is_stationary:
            # A rate is then a parameter times a base frequency of about 1/4.
            bounds[:, 1] *= 4
        bounds[self.variance_slice] = _VARIANCE_BOUNDS
        return np.log(bounds.T.copy())

    def compute_log_rates(self, log_parameters: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the (..., branches, 16) log rates, which are linear in (..., P) log parameters.

        The values of a collapsed branch are undefined.
        """
        design = build_design_matrix(self.model)
        indices = self.table_parameter_indices[:, : design.shape[1]]
        return log_parameters.take(indices, axis=-1) @ design.T

    def compute_root_frequencies(self, log_parameters: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the (K,) distribution of the root's state."""
        weights = np.exp(log_parameters[self.root_slice])
        return weights / weights.sum()

    def compute_rate_classes(self, log_parameters: NDArray[np.float64]) -> RateClasses:
        """Return the classes of site rate, with derivatives by central differences."""
        if not self.has_gamma_rates:
            return UNIFORM_SITE_RATES
        step = _FINITE_DIFFERENCE_STEP
        variances = np.exp(log_parameters[self.variance_slice.start] + np.array([0, step, -step]))
        rules = [discretise_gamma(variance, self.class_count) for variance in variances]
        stencil = np.array([[1, 0], [0, 0.5 / step], [0, -0.5 / step]])
        multipliers, weights = np.transpose(
            [(rule.multipliers, rule.weights) for rule in rules], (1, 2, 0)
        )
        return RateClasses(multipliers @ stencil, weights @ stencil)


# Tiles share a layout, and so its cached arrays.
build_layout = cache(ParameterLayout)
