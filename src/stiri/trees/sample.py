"""A bit-packed sample of alignment columns, with pairwise counts and log-det distances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stiri.errors import InputError
from stiri.numeric.bits import count_bits
from stiri.numeric.compilation import compile_kernel

# A log-det distance is about this many times the number of substitutions per site.
LOGDET_SCALE = 4
# The bits of two species in a batch of this many words fit in the processor's L1 cache.
_WORD_BATCH_SIZE = 512


@dataclass(frozen=True, eq=False)
class AlignmentSample:
    """Columns in reference order, 64 per word. A pair is compared wherever both have a base.

    Attributes:
        base_bits: (species, 4, words), set where the species has A, C, G or T respectively.
    """

    base_bits: NDArray[np.uint64]

    @cached_property
    def coverage_bits(self) -> NDArray[np.uint64]:
        """(species, words), set where the species has any base."""
        return np.bitwise_or.reduce(self.base_bits, axis=1)

    @cached_property
    def joint_counts(self) -> NDArray[np.int32]:
        """(species, species, 4, 4): [a, b, i, j] counts the columns with base i in a and j in b."""
        species_count, _, word_count = self.base_bits.shape
        counts = np.zeros((species_count, species_count, 4, 4), np.int32)
        for start in range(0, word_count, _WORD_BATCH_SIZE):
            _add_joint_counts(self.base_bits, start, start + _WORD_BATCH_SIZE, counts)
        return counts

    @cached_property
    def shared_counts(self) -> NDArray[np.int64]:
        """(species, species): the number of columns in which both species have a base."""
        return self.joint_counts.sum(axis=(2, 3), dtype=np.int64)

    @cached_property
    def distances(self) -> NDArray[np.float64]:
        """(species, species): `compute_logdet` of every pair, and 0 on the diagonal."""
        upper_triangle = np.zeros(self.joint_counts.shape[:2])
        for row, counts in enumerate(self.joint_counts):
            upper_triangle[row, row + 1 :] = compute_logdet(counts[row + 1 :])
        return upper_triangle + upper_triangle.T

    def reorder_species(
        self, species: Sequence[str], requested_species: Sequence[str]
    ) -> AlignmentSample:
        """Return the rows of `requested_species`, where `species` names this sample's rows."""
        if tuple(species) == tuple(requested_species):
            return self
        rows = [species.index(name) for name in requested_species]
        reordered = AlignmentSample(self.base_bits[rows])
        # Filling the cached property avoids counting every pair again.
        vars(reordered)["joint_counts"] = self.joint_counts[np.ix_(rows, rows)]
        return reordered

    def count_pairs_by_block(self, rows: Sequence[int], block_count: int) -> NDArray[np.int32]:
        """Return (blocks, rows, rows, 4, 4) joint counts of the columns that all `rows` share.

        Blocks are consecutive along the reference and hold about equally many columns. Empty blocks
        are dropped, so there may be fewer than `block_count`.
        """
        shared_bits = np.bitwise_and.reduce(self.coverage_bits[list(rows)])
        cumulative_counts = np.cumsum(np.bitwise_count(shared_bits), dtype=np.int64)
        start_columns = np.linspace(0, cumulative_counts[-1], block_count, endpoint=False)
        start_words = np.searchsorted(cumulative_counts, start_columns, "right")
        boundaries = np.unique([*start_words, len(shared_bits)])
        return _count_block_pairs(self.base_bits[list(rows)] & shared_bits, boundaries)


def build_sample(batches: Iterable[NDArray[np.uint8]]) -> AlignmentSample:
    """Pack batches of (species, columns) base codes, which may include ABSENT, into a sample."""
    packed_batches = []
    for bases in batches:
        species_count, column_count = bases.shape
        packed = np.zeros((species_count, 4, 8 * -(-column_count // 64)), np.uint8)
        for row, base in np.ndindex(species_count, 4):
            packed[row, base, : -(-column_count // 8)] = np.packbits(bases[row] == base)
        packed_batches.append(packed.view(np.uint64))
    if not packed_batches:
        raise InputError("The alignment has no usable column from which to compute distances.")
    return AlignmentSample(np.concatenate(packed_batches, axis=2))


def compute_logdet(joint_counts: NDArray) -> NDArray[np.float64]:
    """Compute the log-det distance -1/2 log det(P_ab P_ba) (Steel 1994; Def. 9.9 of Roch 2010).

    The distance is additive along any tree, whatever the process on each branch.

    Args:
        joint_counts: (..., 4, 4) joint counts or probabilities of the bases of two species.

    Returns:
        (...) distances; infinite for a pair that is saturated, or whose columns lack some base.
    """
    counts = joint_counts.astype(np.float64)
    sign, log_determinant = np.linalg.slogdet(counts)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_marginals = (np.log(counts.sum(axis=-1)) + np.log(counts.sum(axis=-2))).sum(axis=-1)
        return np.where(sign > 0, np.maximum(log_marginals / 2 - log_determinant, 0), np.inf)


@compile_kernel
def _add_joint_counts(
    base_bits: NDArray[np.uint64], start: int, stop: int, counts: NDArray[np.int32]
) -> None:
    for row_a in range(len(base_bits)):
        for row_b in range(row_a, len(base_bits)):
            for base_a in range(4):
                for base_b in range(4):
                    bits_a = base_bits[row_a, base_a, start:stop]
                    bits_b = base_bits[row_b, base_b, start:stop]
                    count = 0
                    for word in range(len(bits_a)):
                        count += count_bits(bits_a[word] & bits_b[word])
                    counts[row_a, row_b, base_a, base_b] += np.int32(count)
                    if row_a != row_b:
                        counts[row_b, row_a, base_b, base_a] = counts[row_a, row_b, base_a, base_b]


@compile_kernel
def _count_block_pairs(
    base_bits: NDArray[np.uint64], boundaries: NDArray[np.int64]
) -> NDArray[np.int32]:
    counts = np.zeros((len(boundaries) - 1, len(base_bits), len(base_bits), 4, 4), np.int32)
    for block in range(len(counts)):
        _add_joint_counts(base_bits, boundaries[block], boundaries[block + 1], counts[block])
    return counts
