"""One damped Fisher-scoring step with box constraints, by an active-set method."""

import numpy as np
from numpy.typing import NDArray

from stiri.numeric.compilation import compile_kernel

# Keeps the system non-singular where a parameter has no information.
_EPSILON = 1e-30


@compile_kernel
def _solve_cholesky(matrix: NDArray[np.float64], vector: NDArray[np.float64], size: int) -> None:
    """Solve matrix[:size, :size] x = vector[:size] by Cholesky factorisation, in place.

    Only the lower triangle of the positive definite `matrix` is read. It is replaced by the factor,
    with reciprocals on the diagonal, and `vector` by x.
    """
    for row in range(size):
        for column in range(row + 1):
            remainder = matrix[row, column]
            for k in range(column):
                remainder -= matrix[row, k] * matrix[column, k]
            if column < row:
                matrix[row, column] = remainder * matrix[column, column]
            else:
                matrix[row, row] = 1 / np.sqrt(max(remainder, 1e-14 * matrix[row, row]))
        remainder = vector[row]
        for k in range(row):
            remainder -= matrix[row, k] * vector[k]
        vector[row] = remainder * matrix[row, row]
    for row in range(size - 1, -1, -1):
        solution = vector[row] = vector[row] * matrix[row, row]
        for k in range(row):
            vector[k] -= matrix[row, k] * solution


@compile_kernel
def compute_scoring_step(
    log_parameters: NDArray[np.float64],
    gradient: NDArray[np.float64],
    information: NDArray[np.float64],
    damping: float,
    bounds: NDArray[np.float64],
    min_factors: NDArray[np.float64],
) -> tuple[NDArray[np.float64], float]:
    """Maximise g.d - d.(I + damping x diag I).d / 2 over relative changes d of the parameters.

    The step is linear in the rates, not in their logarithms. The likelihood's ridge along the
    root's position is nearly straight on that scale, and a rate can reach zero and leave it again.

    Args:
        log_parameters, bounds: (at least P,), and the (2, at least P) lower and upper bounds.
        gradient, information: (P,) g and (P, P) I, with respect to the log parameters.
        min_factors: (P,) smallest factor by which the step may multiply each parameter.

    Returns:
        The new log parameters, and the gain that the undamped quadratic predicts for them.
    """
    count = len(gradient)
    lower, upper, step = np.empty(count), np.empty(count), np.zeros(count)
    # The gradient of the damped quadratic at `step`.
    residual = gradient.copy()
    # -1 for a parameter that is fixed at its lower bound, 1 at its upper bound, and 0 if free.
    active_bound = np.zeros(count, np.int64)
    for index in range(count):
        lower[index] = max(np.exp(bounds[0, index] - log_parameters[index]), min_factors[index]) - 1
        upper[index] = np.exp(bounds[1, index] - log_parameters[index]) - 1
        if lower[index] > -1e-6 and gradient[index] <= 0:
            active_bound[index] = -1
        elif upper[index] < 1e-6 and gradient[index] >= 0:
            active_bound[index] = 1

    matrix, direction = np.empty((count, count)), np.empty(count)
    free_indices = np.empty(count, np.int64)
    for _ in range(3 * count):
        # Solve for the Newton direction in the free parameters.
        size = 0
        for index in range(count):
            if not active_bound[index]:
                free_indices[size], direction[size] = index, residual[index]
                for column in range(size + 1):
                    matrix[size, column] = information[index, free_indices[column]]
                matrix[size, size] = matrix[size, size] * (1 + damping) + _EPSILON
                size += 1
        _solve_cholesky(matrix, direction, size)

        # Advance to the first blocking constraint, and add it to the active set.
        step_length, blocking_row = 1.0, -1
        for row in range(size):
            index = free_indices[row]
            slack = (upper[index] if direction[row] > 0 else lower[index]) - step[index]
            if abs(slack) < step_length * abs(direction[row]):
                step_length, blocking_row = abs(slack / direction[row]), row
        for row in range(size):
            index, increment = free_indices[row], step_length * direction[row]
            step[index] += increment
            residual[index] -= damping * information[index, index] * increment
            for column in range(count):
                residual[column] -= information[index, column] * increment
        if blocking_row >= 0:
            active_bound[free_indices[blocking_row]] = 1 if direction[blocking_row] > 0 else -1
            continue

        # Release the constraint whose Lagrange multiplier has the wrong sign by the widest margin.
        released_index, max_violation = -1, 1e-7
        for index in range(count):
            violation = residual[index] ** 2 / (information[index, index] + _EPSILON)
            if active_bound[index] * residual[index] < 0 and violation > max_violation:
                released_index, max_violation = index, violation
        if released_index < 0:
            break
        active_bound[released_index] = 0

    gain, updated = 0.0, log_parameters.copy()
    for index in range(count):
        damping_term = damping * information[index, index] * step[index]
        gain += step[index] * (gradient[index] + residual[index] + damping_term) / 2
        unbounded = log_parameters[index] + np.log(max(1 + step[index], 1e-300))
        updated[index] = min(max(unbounded, bounds[0, index]), bounds[1, index])
    return updated, gain
