"""Pairwise similarity of aligned sequences, and the detection of an unrelated sequence."""

import numpy as np
from numpy.typing import NDArray

from stiri.alignment.store.store import Store
from stiri.numeric.arrays import Int64Array, UInt8Array
from stiri.trees.sample import AlignmentSample, build_sample

_MIN_COLUMNS = 200
# Cohen's kappa is 0 for two sequences that match as often as their base compositions predict, and
# 1 for identical ones.
_MAX_UNRELATED_KAPPA, _MIN_CLOSE_KAPPA = 0.02, 0.5


def count_pairs(flags: NDArray[np.bool_]) -> Int64Array:
    """For each pair of rows, count the columns that are set in both. Exact up to 2**24 columns."""
    indicators = flags.astype(np.float32)
    return (indicators @ indicators.T).astype(np.int64)


def count_matches(bases: UInt8Array) -> Int64Array:
    """For each pair of rows, count the columns in which both have the same A, C, G or T."""
    return np.sum([count_pairs(bases == base) for base in range(4)], axis=0)


def describe_unrelated_sequences(bases: UInt8Array, species: list[str]) -> list[str]:
    """Return a message for each row of `bases` that matches no other row better than chance.

    Similarity is Cohen's kappa, (observed - expected) / (1 - expected) for the fraction of matching
    columns. Nothing is reported unless at least one pair of rows is close.
    """
    column_count = bases.shape[1]
    if column_count < _MIN_COLUMNS or len(bases) < 3:
        return []
    frequencies = (
        np.array([np.count_nonzero(bases == base, axis=1) for base in range(4)]) / column_count
    )
    expected = frequencies.T @ frequencies
    kappa = (count_matches(bases) / column_count - expected) / np.maximum(1 - expected, 1e-9)
    np.fill_diagonal(kappa, 0)
    max_kappa = kappa.max(axis=1)
    # The second term allows for sampling error.
    is_unrelated = max_kappa < _MAX_UNRELATED_KAPPA + 2 / np.sqrt(column_count)
    return [
        f"{species[row]} matches the other species no better than chance, so it is unrelated or "
        "not aligned to them. It may be reverse-complemented, or shifted. Align it again, or "
        "leave it out."
        for row in np.flatnonzero(is_unrelated & (max_kappa.max() > _MIN_CLOSE_KAPPA))
    ]


def sample_store(store: Store, columns: int | None = None) -> AlignmentSample:
    """Sample up to `columns` evenly spread positions, with one row for each of `store.species`.

    The default size keeps the sample within 100 MB, and its pairwise counts within seconds.
    """
    species_count = len(store.species)
    default_size = min(
        30_000_000, 200_000_000 // species_count, max(100_000, 50_000_000_000 // species_count**2)
    )
    return build_sample(store.iter_sample_batches(columns or default_size))
