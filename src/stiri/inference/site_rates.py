"""Gamma-distributed rates among sites (Yang 1993), discretised by Gauss-Laguerre quadrature."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_MIN_RATE_CLASSES, _MAX_RATE_CLASSES = 3, 12
_QUADRATURE_TOLERANCE = 2e-4


class GammaClasses(NamedTuple):
    """The rate classes of a gamma distribution with mean 1.

    Attributes:
        multipliers: (classes,) quadrature nodes, by which each class multiplies the rates.
        weights: (classes,) quadrature weights, which are the mixture weights of the classes.
        moment_scores: (classes, classes - 1) Laguerre polynomials at the nodes. Column k is the
            relative change of the weights that raises moment k + 1 by one and leaves the lower
            moments unchanged.
    """

    variance: float
    multipliers: NDArray[np.float64]
    weights: NDArray[np.float64]
    moment_scores: NDArray[np.float64]


def choose_rate_class_count(constant_column_count: float, column_count: float) -> int:
    """Return the number of rate classes that keeps the quadrature error within its tolerance.

    At variance 1, a tree of length L leaves 1 / (1 + L) of the columns constant, which gives L. A
    rule with n nodes integrates exp(-s r) with an error of about (s / (2 + s))^2n, where the decay
    rate s is at most about 1.7 L.
    """
    decay_rate = 1.7 * ((column_count + 2) / (constant_column_count + 1) - 1)
    node_count = math.log(_QUADRATURE_TOLERANCE) / math.log(decay_rate / (2 + decay_rate)) / 2
    return min(max(math.ceil(node_count), _MIN_RATE_CLASSES), _MAX_RATE_CLASSES)


def discretise_gamma(variance: float, class_count: int) -> GammaClasses:
    """Compute the classes from the eigensystem of the Jacobi matrix (Golub & Welsch 1969)."""
    degrees = np.arange(class_count)
    subdiagonal = np.sqrt(degrees[1:] * variance * (1 + degrees[:-1] * variance))
    nodes, vectors = np.linalg.eigh(np.diag(1 + 2 * degrees * variance) + np.diag(subdiagonal, -1))
    moment_scores = (vectors[1:] / vectors[0]).T / subdiagonal.cumprod()
    return GammaClasses(variance, nodes, vectors[0] ** 2, moment_scores)
