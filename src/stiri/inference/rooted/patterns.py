"""A tile as weighted patterns: the distinct windows of its columns, counted by block."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from stiri.errors import InputError
from stiri.inference.rooted.counting import count_triplets, count_windows
from stiri.models.states import SITE, Moves, Window
from stiri.tile import BLOCK_COUNT

MAX_PATTERNS = 2_000_000

# The weights of the k-mers within a lumped state need only a few digits, which this sample gives.
_MAX_KMER_SAMPLE_COLUMNS = 50_000


@dataclass(frozen=True)
class Patterns:
    """The distinct observations at the leaves, with their counts.

    Attributes:
        codes: (leaves, patterns). A code is a state of `window`, unless `leaf_indicators` is given.
        block_counts: (patterns, blocks) counts in consecutive blocks of the tile.
        weights: (patterns,) total counts.
        moves: The sparse generator over the window's K states.
        leaf_indicators: For each leaf, (at most K codes, K) with 1 where a code allows a state.
    """

    codes: NDArray[np.uint8]
    block_counts: NDArray[np.uint32]
    weights: NDArray[np.float64]
    window: Window
    moves: Moves
    leaf_indicators: tuple[NDArray[np.float64], ...] = ()

    def count_states(self) -> NDArray[np.float64]:
        """Return the (K,) count of each state, averaged over the leaves."""
        weights = np.tile(self.weights / len(self.codes), len(self.codes))
        return np.bincount(self.codes.ravel(), weights, self.window.state_count).astype(float)

    def get_middle_bases(self) -> NDArray[np.uint8]:
        """Return the (leaves, patterns) bases of each pattern's middle column."""
        return self.window.middle_base_indicator.argmax(axis=1).astype(np.uint8)[self.codes]


@cache
def _build_state_terms(window: Window) -> NDArray[np.uint8]:
    """Return the (width, 4) term that each base at each site adds to the index of the state."""
    kmers = np.outer(4 ** np.arange(window.width)[::-1], np.arange(4))
    return window.kmer_to_state[kmers].astype(np.uint8)


def drop_short_runs(
    bases: NDArray[np.uint8], is_adjacent: NDArray[np.bool_]
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Remove the runs of fewer than three true neighbours from (species, N) and (N,) arrays."""
    is_middle = is_adjacent & np.append(is_adjacent[1:], False)
    is_kept = is_middle | np.roll(is_middle, 1) | np.roll(is_middle, -1)
    if is_kept.all():
        return bases, is_adjacent
    return bases.compress(is_kept, axis=1), is_adjacent[is_kept]


def count_patterns(
    bases: NDArray[np.uint8],
    is_adjacent: NDArray[np.bool_],
    window: Window,
    block_count: int = BLOCK_COUNT,
) -> Patterns:
    """Count the overlapping windows of true neighbours in (species, N) bases."""
    first_columns, counts = count_windows(
        bases,
        is_adjacent,
        _build_state_terms(window),
        window.state_count,
        block_count,
        MAX_PATTERNS,
    )
    if len(first_columns) > MAX_PATTERNS:
        raise InputError(
            f"A tile of {bases.shape[1]:,} columns has {len(first_columns):,} distinct patterns, "
            f"and the limit is {MAX_PATTERNS:,}. Use smaller tiles or fewer species."
        )
    kmers = bases.take(first_columns, axis=1)
    for site in range(1, window.width):
        kmers = 4 * kmers + bases.take(first_columns + site, axis=1)
    if window is SITE:
        codes, moves = kmers, window.get_moves()
    else:
        stride = 1 + bases.shape[1] // _MAX_KMER_SAMPLE_COLUMNS
        codes = window.kmer_to_state.astype(np.uint8)[kmers]
        moves = window.get_moves(count_triplets(bases, is_adjacent, stride) + 1)
    return Patterns(codes, counts, counts.sum(axis=1, dtype=float), window, moves)
