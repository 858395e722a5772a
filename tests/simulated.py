"""Simulated tiles and reference formulas that the tests of several subpackages share."""

import numpy as np

from stiri.models.scenarios import evolve_leaves
from stiri.tile import Tile


def as_tile(bases, number=1, is_adjacent=None):
    column_count = bases.shape[1]
    is_adjacent = np.arange(column_count) > 0 if is_adjacent is None else is_adjacent
    bases = np.ascontiguousarray(bases, dtype=np.uint8)
    return Tile(
        number, "chr1", (number - 1) * column_count, number * column_count, bases, is_adjacent
    )


def simulate_tiles(scenario, column_count, tile_count=1, seed=0):
    rng = np.random.default_rng(seed)
    return [
        as_tile(evolve_leaves(scenario, column_count, rng), number)
        for number in range(1, tile_count + 1)
    ]


def get_sixteen_rates(scenario):
    """Return the (branches, 16) rates of a scenario that follows the paper's model."""
    plain_rates = scenario.spectra[:, 0, :, 3][:, ~np.eye(4, dtype=bool)]
    cpg_indices = [(0, 1, 2, 3), (0, 3, 2, 1), (1, 2, 3, 0), (1, 0, 3, 2)]
    return np.column_stack([plain_rates, *(scenario.spectra[:, *index] for index in cpg_indices)])


def as_generator(rates):
    """Return the 4 x 4 generator, with row = from, of the first twelve rates."""
    matrix = np.zeros((4, 4))
    matrix[~np.eye(4, dtype=bool)] = rates[:12]
    return matrix - np.diag(matrix.sum(axis=1))


def build_sequence_generator(rates, is_adjacent):
    """Build eqs. 19-22 by Kronecker products, with row = from, for len(is_adjacent) sites."""
    site_generator, site_count = as_generator(rates), len(is_adjacent)
    decay_rate, reverse_rate = rates[12] - site_generator[1, 3], rates[13] - site_generator[3, 1]
    ca, cg, tg = 4, 6, 14
    pair_generator = np.zeros((16, 16))
    pair_generator[cg, [ca, tg]], pair_generator[[ca, tg], cg] = decay_rate, reverse_rate
    pair_generator -= np.diag(pair_generator.sum(axis=1))

    def pad_generator(matrix, left_count, right_count):
        return np.kron(np.kron(np.eye(4**left_count), matrix), np.eye(4**right_count))

    site_terms = sum(
        pad_generator(site_generator, site, site_count - site - 1) for site in range(site_count)
    )
    return site_terms + sum(
        pad_generator(pair_generator, site - 1, site_count - site - 1)
        for site in range(1, site_count)
        if is_adjacent[site]
    )
