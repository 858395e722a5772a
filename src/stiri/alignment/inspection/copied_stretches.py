"""Detecting a genome whose uncovered stretches were filled with another genome's bases.

A consensus of mapped reads is often completed from the mapping reference. It then equals that
genome over stretches in which the two should differ, which moves substitutions between branches.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from stiri.alignment.store.store import Store
from stiri.numeric.arrays import BoolArray, Int64Array, expand_intervals
from stiri.numeric.bits import WORD_BITS
from stiri.numeric.intervals import POSITION_BITS, POSITION_MASK
from stiri.trees.sample import AlignmentSample, build_sample

_MAX_SAMPLE_POSITIONS, _MAX_SAMPLE_BASES = 1 << 21, 1 << 24
# With more species, only the pairs that include the reference are compared.
_MAX_SPECIES_FOR_ALL_PAIRS = 32
# A stretch without a difference counts if this many were expected in it. By chance, under 0.01% of
# the columns lie in such stretches.
_MIN_EXPECTED_DIFFERENCES = 12
# What those stretches must add up to: a fraction of the pair's columns, and expected differences.
_MIN_COPIED_FRACTION, _MIN_MISSING_DIFFERENCES = 0.02, 30
# Two genomes that are each other's nearest may be of one population, and share haplotypes.
_MIN_COPIED_FRACTION_OF_NEAREST = 0.1
_MAX_REPORTED_PAIRS = 3


class _Stretches(NamedTuple):
    """Where two species are identical.

    Attributes:
        fraction: Of the sampled columns that they share.
        word_spans: (stretches, 2) the first and last word of each in the sample, longest first.
    """

    fraction: float
    word_spans: Int64Array


def describe_copied_stretches(store: Store) -> list[str]:
    """Return a warning for the pairs of species that are identical over improbable stretches."""
    species = store.species
    if len(species) < 3:
        return []
    position_count = min(_MAX_SAMPLE_POSITIONS, _MAX_SAMPLE_BASES // len(species))
    if not (regions := list(store.iter_sample_regions(position_count))):
        return []
    sample = build_sample(bases for _, bases in regions)
    reference_row = species.index(store.reference) if store.reference in species else 0
    other_rows = [row for row in range(len(species)) if row != reference_row]
    pairs = [(reference_row, row) for row in other_rows]
    if len(species) <= _MAX_SPECIES_FOR_ALL_PAIRS:
        pairs += combinations(other_rows, 2)
    # The first key of each word. Each batch of the sample starts a new word.
    batch_keys = [
        expand_intervals(edges[::2], np.diff(edges)[::2])[::WORD_BITS] for edges, _ in regions
    ]
    keys = np.concatenate(batch_keys)
    # A stretch ends with its batch or its chromosome.
    is_last_word = np.concatenate(
        [np.diff(batch >> POSITION_BITS, append=-1) != 0 for batch in batch_keys]
    )
    matches = [
        (pair, stretches)
        for pair in pairs
        if (stretches := _find_stretches(sample, *pair, is_last_word))
        and stretches.fraction >= _choose_min_fraction(sample, *pair)
    ]

    def format_location(first_word: int, last_word: int) -> str:
        start, end = (keys[[first_word, last_word]] & POSITION_MASK) + 1
        return f"{store.chromosomes[keys[first_word] >> POSITION_BITS]}:{start}-{end}"

    matches.sort(key=lambda match: -match[1].fraction)
    return [
        f"{species[copy]} is identical to {species[source]} over {stretches.fraction:.0%} of the "
        "columns compared, in stretches too long for their divergence, such as "
        f"{', '.join(format_location(*span) for span in stretches.word_spans[:3])}. "
        "If either is a consensus whose uncovered stretches were filled from the other, the rates "
        "of their branches and of their sisters' are wrong: write N there, or exclude those "
        "stretches. Recent gene flow leaves the same trace."
        for (source, copy), stretches in matches[:_MAX_REPORTED_PAIRS]
    ]


def _choose_min_fraction(sample: AlignmentSample, first_row: int, second_row: int) -> float:
    distances = sample.distances
    other_distances = np.delete(distances[[first_row, second_row]], [first_row, second_row], axis=1)
    are_nearest = distances[first_row, second_row] < other_distances.min()
    return _MIN_COPIED_FRACTION_OF_NEAREST if are_nearest else _MIN_COPIED_FRACTION


def _find_stretches(
    sample: AlignmentSample, first_row: int, second_row: int, is_last_word: BoolArray
) -> _Stretches | None:
    """Return the runs of words without a difference, if there are too many for chance.

    The differences to expect in a run follow from its length, and also from how often a third
    species differs there. The lesser counts, so that conserved sequence is not reported.
    """
    bits, coverage = sample.base_bits, sample.coverage_bits
    shared = coverage[first_row] & coverage[second_row]
    identical = np.bitwise_or.reduce(bits[first_row] & bits[second_row])
    # The third species is the one with the most differences from the pair, where that agrees.
    third_differences = identical & coverage & ~np.bitwise_or.reduce(bits & bits[first_row], axis=1)
    third_row = np.bitwise_count(third_differences).sum(axis=1).argmax()
    differences = shared & ~identical
    columns, third_counts, difference_counts = np.bitwise_count(
        [shared, third_differences[third_row], differences]
    ).astype(np.int64)
    if not difference_counts.any() or not third_counts.any():
        return None

    breaks = np.flatnonzero((difference_counts > 0) | is_last_word)
    starts, stops = np.append(0, breaks + 1), np.append(breaks, len(columns))
    cumulative = np.pad(np.cumsum([columns, third_counts], axis=1), ((0, 0), (1, 0)))
    run_columns, run_third_counts = cumulative[:, stops] - cumulative[:, starts]
    # Each difference of the third species is instead one of the pair with probability
    # d / (d + t), for their totals d and t where all three have a base.
    comparable_count = np.bitwise_count(differences & coverage[third_row]).sum()
    expected = np.minimum(
        run_columns * difference_counts.sum() / columns.sum(),
        run_third_counts * np.log1p(comparable_count / third_counts.sum()),
    )
    runs = np.flatnonzero(expected >= _MIN_EXPECTED_DIFFERENCES)
    if expected[runs].sum() < _MIN_MISSING_DIFFERENCES:
        return None
    runs = runs[np.argsort(-run_columns[runs], kind="stable")]
    return _Stretches(
        run_columns[runs].sum() / columns.sum(), np.column_stack([starts[runs], stops[runs] - 1])
    )
