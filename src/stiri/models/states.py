"""The generator of eq. 19 on a short window of sites, some of whose bases may be lumped.

A site's CpG rate depends on its left neighbour only through C / T / purine, and on its right
neighbour only through G / A / pyrimidine. A window whose outer sites are lumped in this way evolves
almost independently of the sites outside it.
"""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.models.rates import CONTEXT_RATE_INDEX, NO_NEIGHBOUR

# The class of each of A, C, G and T at one site.
_UNLUMPED = (0, 1, 2, 3)
_LEFT_FLANK = (0, 1, 0, 2)
_RIGHT_FLANK = (0, 1, 2, 1)


class Moves(NamedTuple):
    """A sparse generator: move m adds weight[m] * rates[rate_index[m]] to Q[source[m], target[m]].

    `is_in_flank[m]` is 1 if the move changes a site other than the middle one, and otherwise 0.
    """

    source: NDArray[np.int64]
    target: NDArray[np.int64]
    rate_index: NDArray[np.int64]
    is_in_flank: NDArray[np.int64]
    weight: NDArray[np.float64]


@dataclass(frozen=True)
class Window:
    """Consecutive sites, each of which maps the four bases to classes.

    A state is one class per site, and so represents one or more k-mers.
    """

    base_classes: tuple[tuple[int, ...], ...]

    @property
    def width(self) -> int:
        return len(self.base_classes)

    @cached_property
    def state_count(self) -> int:
        """The number of states."""
        return int(self.kmer_to_state.max()) + 1

    @cached_property
    def _kmers(self) -> NDArray[np.int64]:
        return np.array(list(itertools.product(range(4), repeat=self.width)))

    @cached_property
    def kmer_to_state(self) -> NDArray[np.int64]:
        """(4^width,): the state of each k-mer, in lexicographic order."""
        classes = np.array(self.base_classes)
        kmer_classes = classes[np.arange(self.width), self._kmers]
        return np.ravel_multi_index(tuple(kmer_classes.T), tuple(classes.max(axis=1) + 1))

    def build_base_indicator(self, site: int) -> NDArray[np.float64]:
        """Return a (states, 4) matrix that is 1 where the state allows the base at `site`."""
        indicator = np.zeros((self.state_count, 4))
        indicator[self.kmer_to_state, self._kmers[:, site]] = 1
        return indicator

    @cached_property
    def middle_base_indicator(self) -> NDArray[np.float64]:
        """(states, 4): 1 at the middle base of each state."""
        return self.build_base_indicator(self.width // 2)

    @cached_property
    def state_to_flank_index(self) -> NDArray[np.int64]:
        """(states,): an index for the pair of outer classes of each state."""
        flanks = np.hstack([self.build_base_indicator(0), self.build_base_indicator(-1)])
        return np.unique(flanks, axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def _move_table(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The first four fields of `Moves`, and a (k-mers, moves) indicator of their origins."""
        origins: dict[tuple, NDArray] = defaultdict(lambda: np.zeros(len(self._kmers)))
        for kmer_index, kmer in enumerate(self._kmers):
            padded = (NO_NEIGHBOUR, *kmer, NO_NEIGHBOUR)
            for site, base in itertools.product(range(self.width), range(4)):
                mutant_index = kmer_index + (base - kmer[site]) * 4 ** (self.width - 1 - site)
                source, target = self.kmer_to_state[[kmer_index, mutant_index]]
                if source != target:
                    rate_index = CONTEXT_RATE_INDEX[*padded[site : site + 3], base]
                    origins[source, target, rate_index, site != self.width // 2][kmer_index] = 1
        return np.array(list(origins)).T.copy(), np.column_stack(list(origins.values()))

    @cached_property
    def _same_state_indicator(self) -> NDArray[np.float64]:
        return np.equal.outer(self.kmer_to_state, self.kmer_to_state).astype(float)

    @cached_property
    def _uniform_moves(self) -> Moves:
        return self.get_moves(np.ones(len(self._kmers)))

    def get_moves(self, kmer_frequencies: NDArray[np.float64] | None = None) -> Moves:
        """Return the lumped generator.

        Args:
            kmer_frequencies: (..., 4^width) positive weights of the k-mers within each state;
                uniform by default.
        """
        if kmer_frequencies is None:
            return self._uniform_moves
        (source, target, rate, is_in_flank), origins = self._move_table
        kmer_weights = kmer_frequencies / (kmer_frequencies @ self._same_state_indicator)
        return Moves(source, target, rate, is_in_flank, kmer_weights @ origins)


SITE = Window((_UNLUMPED,))
TRIPLET = Window((_UNLUMPED, _UNLUMPED, _UNLUMPED))
LUMPED_TRIPLET = Window((_LEFT_FLANK, _UNLUMPED, _RIGHT_FLANK))
LUMPED_PAIR = Window((_LEFT_FLANK, _RIGHT_FLANK))
