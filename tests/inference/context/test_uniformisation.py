"""Transition tables and expected sufficient statistics, against dense matrix exponentials."""

from typing import NamedTuple

import numpy as np
import pytest
from inference.context.reference import build_dense_generator
from scipy.linalg import expm

from stiri.inference.context.moves import TARGET_STATES
from stiri.inference.context.uniformisation import (
    MAX_TERMS,
    compute_expected_statistics,
    compute_transition_tables,
)

# Of the middle site and of the flanks, in two rate classes.
MULTIPLIERS = np.array([[0.4, 0.8], [2.5, 1.5]])


class Branch(NamedTuple):
    """A dense generator per rate class, and the arrays of the kernels without the branch axis."""

    generators: list[np.ndarray]
    table: np.ndarray
    table_gradient: np.ndarray
    statistics: np.ndarray


@pytest.fixture(scope="module", params=[0.003, 0.05, 0.4], ids="length-{}".format)
def branch(request):
    rng = np.random.default_rng(1)
    rates = request.param * rng.lognormal(-1, 0.7, (1, 64, 9))
    partial_sums = np.empty((1, 2, MAX_TERMS, 64, 64), np.float32)
    tables, statistics = np.empty((1, 64, 2, 64), np.float32), np.empty((1, 64, 12))
    compute_transition_tables(rates, MULTIPLIERS, partial_sums, tables)
    # A gradient near 1 in every entry weights each path by about its probability.
    gradients = rng.uniform(0.5, 2, tables.shape).astype(np.float32)
    compute_expected_statistics(rates, MULTIPLIERS, partial_sums, gradients, statistics)
    generators = [build_dense_generator(rates[0], multipliers) for multipliers in MULTIPLIERS]
    return Branch(generators, tables[0], gradients[0], statistics[0])


def test_transition_tables_match_the_dense_exponential(branch):
    for class_index, generator in enumerate(branch.generators):
        assert pytest.approx(expm(generator), abs=2e-4) == branch.table[:, class_index].T


def test_transition_probabilities_sum_to_one(branch):
    assert branch.table.sum(axis=0) == pytest.approx(np.ones((2, 64)), abs=2e-6)


def test_expected_statistics_match_van_loans_block_exponential(branch):
    expected = np.zeros((64, 12))
    for class_index, generator in enumerate(branch.generators):
        gradient = branch.table_gradient[:, class_index]
        block_matrix = np.block([[generator.T, gradient.T], [0 * generator, generator.T]])
        integral = expm(block_matrix)[:64, 64:]
        expected[:, :9] += np.take_along_axis(integral * generator, TARGET_STATES, axis=1)
        expected[:, 9:] += np.outer(integral.diagonal(), [1, *MULTIPLIERS[class_index]])
    assert branch.statistics == pytest.approx(expected, rel=3e-3)
