"""The block sandwich estimator of a tile's standard errors, and the delta method.

A block's *influence* is its first-order effect on an estimate. Blocks are treated as independent,
while the sites within a block need not be. The influence on the composition is propagated together
with that on the rates, which accounts for their covariance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The fraction of each block's influence by which an estimate is perturbed.
_FINITE_DIFFERENCE_STEP = 1e-2


def build_perturbations(influence: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return (1 + 2 x blocks, ...) offsets: zero, then plus and minus each block's `influence`."""
    zero = np.zeros_like(influence[:1])
    return _FINITE_DIFFERENCE_STEP * np.concatenate([zero, influence, -influence])


class DeltaEstimate(NamedTuple):
    """A function's (...) value and bias, and the (blocks, ...) influence on it."""

    value: NDArray[np.float64]
    bias: NDArray[np.float64]
    influence: NDArray[np.float64]


def apply_delta_method(values: NDArray[np.float64]) -> DeltaEstimate:
    """Propagate the influence on unbiased arguments to a function, by central differences.

    The bias is half the function's second derivative, summed over the blocks' influences.

    Args:
        values: (1 + 2 x blocks, ...) the function at the offsets of `build_perturbations`.
    """
    block_count = len(values) // 2
    forward, backward = np.split(values[1:] - values[0], 2)
    curvature = (forward + backward).sum(axis=0) / (2 * _FINITE_DIFFERENCE_STEP**2)
    return DeltaEstimate(
        value=values[0],
        bias=curvature * block_count / (block_count - 1),
        influence=(forward - backward) / (2 * _FINITE_DIFFERENCE_STEP),
    )


def estimate_frequencies(
    counts: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return (..., 4) base frequencies and the influence on them, from (blocks, ..., 4) counts."""
    fractions = counts / counts.sum(axis=(0, -1))[..., None]
    frequencies = fractions.sum(axis=0)
    return frequencies, fractions - fractions.sum(axis=-1, keepdims=True) * frequencies


def compute_standard_errors(influence: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return (...) standard errors from (blocks, ...) influences."""
    return np.sqrt((influence**2).sum(axis=0) * len(influence) / (len(influence) - 1))
