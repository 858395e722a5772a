"""Anderson acceleration of a fixed-point iteration (Walker & Ni 2011)."""

import numpy as np
from numpy.typing import NDArray


class AndersonAccelerator:
    """Extrapolates the iteration x <- g(x) from its last `depth` + 1 steps."""

    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._steps: list[tuple[NDArray[np.float64], NDArray[np.float64]]] = []

    def extrapolate(
        self, update: NDArray[np.float64], residual: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Record a step, and return the next iterate.

        The iterate is the combination of the recorded updates, with coefficients that sum to 1,
        whose combined residual has the smallest norm.

        Args:
            update: (n,) g(x) at the current iterate x.
            residual: (m,) weighted g(x) - x.
        """
        self._steps = [*self._steps[-self._depth :], (update, residual)]
        updates, residuals = map(np.array, zip(*self._steps, strict=True))
        gram = residuals @ residuals.T
        # Successive residuals are nearly collinear, so the Gram matrix is regularised.
        gram[np.diag_indices(len(gram))] *= 1 + 1e-6
        coefficients = np.linalg.solve(gram + 1e-12 * np.eye(len(gram)), np.ones(len(gram)))
        return coefficients / coefficients.sum() @ updates
