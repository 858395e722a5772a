"""The positions of gaps, exons and block ends in a simulated alignment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Close to the real ape alignment of chromosome 22: runs of 250 usable columns, and 2.4% coding.
_MEAN_RUN_LENGTH = 250
_MEAN_GAP_LENGTH = 3
_MEAN_EXON_CODONS = 50
_MAX_UNALIGNED_LENGTH = 200
_SOFT_MASKED_FRACTION = 0.2

GAP, EXON, BLOCK_END = range(3)
_FEATURE_PROBABILITIES = (0.86, 0.04, 0.1)


@dataclass(frozen=True)
class Layout:
    """A region of alignment as segments, each a run of usable columns followed by one feature.

    Attributes:
        run_lengths: (segments,) number of usable columns.
        features: (segments,) GAP, EXON or BLOCK_END. The last is a BLOCK_END.
        feature_lengths: (segments,) number of columns in the feature; 0 for a block end.
        has_gap: (species, segments), whether the feature is a gap in this species.
        unaligned_lengths: (species, segments) number of bases skipped after a block end.
        is_soft_masked: (segments,), whether the run is in lower case.
    """

    run_lengths: NDArray[np.int64]
    features: NDArray[np.int64]
    feature_lengths: NDArray[np.int64]
    has_gap: NDArray[np.bool_]
    unaligned_lengths: NDArray[np.int64]
    is_soft_masked: NDArray[np.bool_]

    @property
    def aligned_lengths(self) -> NDArray[np.int64]:
        """(species, segments): the number of bases in the alignment."""
        return self.run_lengths + np.where(self.has_gap, 0, self.feature_lengths)

    @property
    def genome_lengths(self) -> NDArray[np.int64]:
        """(species, segments): the number of bases in the genome, aligned or not."""
        return self.aligned_lengths + self.unaligned_lengths

    def expand_to_columns(
        self, run_flags: NDArray[np.bool_] | bool, feature_flags: NDArray[np.bool_] | bool
    ) -> NDArray[np.bool_]:
        """Repeat (..., segments) flags of the runs and the features to (..., columns)."""
        flags = np.stack(np.broadcast_arrays(run_flags, feature_flags), axis=-1)
        lengths = np.column_stack([self.run_lengths, self.feature_lengths]).ravel()
        return np.repeat(flags.reshape(*flags.shape[:-2], -1), lengths, axis=-1)


def sample_layout(usable_count: int, species_count: int, rng: np.random.Generator) -> Layout:
    """Sample a layout with exactly `usable_count` columns that are neither coding nor gapped."""
    breakpoints = rng.integers(1, usable_count + 1, usable_count // _MEAN_RUN_LENGTH)
    run_ends = np.unique(np.append(breakpoints, usable_count))
    segment_count = len(run_ends)
    features = rng.choice(len(_FEATURE_PROBABILITIES), segment_count, p=_FEATURE_PROBABILITIES)
    features[-1] = BLOCK_END
    # Half of the blocks abut, so that their edge columns are true neighbours. The next region
    # evolves independently of this one, and must not abut.
    has_unaligned_bases = (features == BLOCK_END) & (rng.random(segment_count) < 0.5)
    has_unaligned_bases[-1] = True
    return Layout(
        run_lengths=np.diff(run_ends, prepend=0),
        features=features,
        feature_lengths=np.select(
            [features == GAP, features == EXON],
            [
                rng.geometric(1 / _MEAN_GAP_LENGTH, segment_count),
                3 * rng.geometric(1 / _MEAN_EXON_CODONS, segment_count),
            ],
        ),
        has_gap=(features == GAP)
        & (np.arange(species_count)[:, None] == rng.integers(species_count, size=segment_count)),
        unaligned_lengths=has_unaligned_bases
        * rng.integers(1, _MAX_UNALIGNED_LENGTH, (species_count, segment_count)),
        is_soft_masked=rng.random(segment_count) < _SOFT_MASKED_FRACTION,
    )
