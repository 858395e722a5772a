"""Random input, and dense reference versions of the context model's arrays."""

import numpy as np

from stiri.inference.context.moves import TARGET_STATES
from stiri.tile import Columns


def create_random_columns(species_count, column_count=4000):
    """Return columns with random breaks and strands, in which one base in ten is redrawn."""
    rng = np.random.default_rng(species_count)
    shape = (species_count, column_count)
    bases = np.where(
        rng.random(shape) < 0.9, rng.integers(4, size=column_count), rng.integers(4, size=shape)
    )
    is_adjacent = (rng.random(column_count) > 0.1) & (np.arange(column_count) > 0)
    strands = rng.integers(-1, 2, column_count, dtype=np.int8)
    return Columns(bases.astype(np.uint8), is_adjacent, strands)


def build_dense_generator(rates, multipliers):
    """Return the (64, 64) generator of (64, 9) rates, with (middle, flank) multipliers."""
    generator = np.zeros((64, 64))
    generator[np.arange(64)[:, None], TARGET_STATES] = rates * np.repeat(multipliers, [3, 6])
    return generator - np.diag(generator.sum(axis=1))
