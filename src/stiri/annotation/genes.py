"""Gene structures, and the introns, intergenic regions and fourfold degenerate sites they imply."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stiri.annotation.genetic_codes import STANDARD_CODE, build_codon_tables
from stiri.numeric.arrays import (
    BoolArray,
    Int64Array,
    UInt8Array,
    expand_intervals,
    find_run_starts,
    group_indices,
)
from stiri.numeric.compilation import compile_kernel
from stiri.numeric.intervals import NO_KEYS, POSITION_BITS, merge_intervals, subtract_intervals
from stiri.tile import ABSENT

# The roles of a feature. Those below RNA are components of a transcript. RNA is a non-coding
# transcript, SPAN is the extent of another transcript, GENE is that of a gene, and PLAIN is an
# interval of no known gene.
EXON, CDS, STOP_CODON, RNA, SPAN, GENE, PLAIN = range(7)
# The phase of a CDS from BED12 or genePred, which is 0 unless the CDS lacks its start codon.
PRESUMED_PHASE = 3

_FOURFOLD_FORWARD, _FOURFOLD_REVERSE, _NOT_FOURFOLD = 1, 2, 4
# 4.7% of the codons of a random sequence are stops, and almost none of a gene's internal codons.
_MAX_STOP_FRACTION = 0.015


@dataclass(frozen=True)
class Genes:
    """The features of all genes, sorted by transcript and start; one array entry per feature.

    Attributes:
        transcript_ids: A transcript lies on one chromosome and one strand.
        gene_ids: A gene lies on one chromosome.
        starts, ends: Keys.
        genetic_codes: NCBI's number of the code that the feature states; by default 1.
    """

    transcript_ids: Int64Array
    gene_ids: Int64Array
    starts: Int64Array
    ends: Int64Array
    strands: Int64Array
    roles: Int64Array
    phases: Int64Array
    genetic_codes: Int64Array

    def select(self, indices: np.ndarray) -> Genes:
        return Genes(*(column[indices] for column in vars(self).values()))

    def _find_gaps(self) -> Genes:
        """Return the gaps between the components of each transcript."""
        components = self.select(self.roles < RNA)
        starts, ids = components.starts, components.transcript_ids
        # Components may overlap, as a CDS does its exon. Sorting the ends separately merges them.
        ends = components.ends[np.lexsort((components.ends, ids))]
        before_gap = np.flatnonzero((np.diff(ids) == 0) & (ends[:-1] < starts[1:]))
        return replace(
            components.select(before_gap), starts=ends[before_gap], ends=starts[before_gap + 1]
        )

    def find_introns(self) -> tuple[Int64Array, Int64Array]:
        """Return the edges of the forward-strand and reverse-strand introns, minus all exons."""
        is_component = self.roles < RNA
        # An RNA without components, as is usual for a tRNA, is a single exon.
        is_single_exon = (self.roles == RNA) & ~np.isin(
            self.transcript_ids, self.transcript_ids[is_component]
        )
        is_exon = is_component | is_single_exon | (self.roles == PLAIN)
        exon_edges = merge_intervals(self.starts[is_exon], self.ends[is_exon])
        gaps = self._find_gaps()
        forward, reverse = gaps.select(gaps.strands >= 0), gaps.select(gaps.strands <= 0)
        return (
            subtract_intervals(merge_intervals(forward.starts, forward.ends), exon_edges),
            subtract_intervals(merge_intervals(reverse.starts, reverse.ends), exon_edges),
        )

    def find_intergenic(self, genome_edges: Int64Array) -> Int64Array:
        """Return the edges of the keys of `genome_edges` that lie in no gene."""
        gaps, chromosome_ids = self._find_gaps(), self.starts >> POSITION_BITS
        # On a chromosome with only plain intervals, introns cannot be told from intergenic DNA.
        unresolved_ids = np.setdiff1d(
            chromosome_ids[self.roles == PLAIN], chromosome_ids[self.roles != PLAIN]
        )
        starts = np.concatenate([self.starts, gaps.starts, unresolved_ids << POSITION_BITS])
        ends = np.concatenate([self.ends, gaps.ends, (unresolved_ids + 1) << POSITION_BITS])
        return subtract_intervals(genome_edges, merge_intervals(starts, ends))

    def find_fourfold_sites(
        self, read_bases: Callable[[Int64Array], UInt8Array]
    ) -> tuple[Int64Array, Int64Array, list[str]]:
        """Return the edges of the forward and of the reverse fourfold sites, and any warning.

        Args:
            read_bases: Returns the reference's bases at sorted keys.
        """
        features = self.select((self.roles == CDS) | (self.roles == STOP_CODON))
        ids = features.starts >> POSITION_BITS
        # Any line of a gene may state its code.
        gene_codes = np.full(self.gene_ids.max(initial=0) + 1, STANDARD_CODE)
        np.maximum.at(gene_codes, self.gene_ids, self.genetic_codes)
        order = np.lexsort(
            (features.starts * features.strands, features.roles, features.transcript_ids, ids)
        )
        forward_keys, reverse_keys, codon_counts = [NO_KEYS], [NO_KEYS], np.zeros(2, np.int64)
        for _, indices in group_indices(ids[order]):
            batch = features.select(order[indices])
            starts, ends = merge_intervals(batch.starts, batch.ends).reshape(-1, 2).T
            keys = expand_intervals(starts, ends - starts)
            # The stop codon features of a transcript form a group of their own.
            group_starts = find_run_starts(2 * batch.transcript_ids + batch.roles)
            flags = _classify_coding_bases(
                read_bases(keys),
                np.append(group_starts, len(batch.starts)),
                keys.searchsorted(batch.starts),
                batch.ends - batch.starts,
                np.where(batch.roles == CDS, batch.strands, 0),
                batch.phases,
                gene_codes[batch.gene_ids],
                *build_codon_tables(),
                codon_counts,
            )
            forward_keys.append(keys[flags == _FOURFOLD_FORWARD])
            reverse_keys.append(keys[flags == _FOURFOLD_REVERSE])
        codon_count, stop_count = codon_counts.tolist()
        warning = (
            f"{stop_count / max(codon_count, 1):.1%} of the codons inside the genes of `mask` are "
            "stops in the reference. The annotation may be for another assembly or genetic code, "
            "and then the fourfold sites are wrong."
        )
        forward, reverse = np.concatenate(forward_keys), np.concatenate(reverse_keys)
        return (
            merge_intervals(forward, forward + 1),
            merge_intervals(reverse, reverse + 1),
            [warning] if stop_count > _MAX_STOP_FRACTION * codon_count + 10 else [],
        )


@compile_kernel
def _classify_coding_bases(
    bases: UInt8Array,
    transcript_bounds: Int64Array,
    starts: Int64Array,
    sizes: Int64Array,
    strands: Int64Array,
    phases: Int64Array,
    genetic_codes: Int64Array,
    is_fourfold: BoolArray,
    is_stop: BoolArray,
    codon_counts: Int64Array,
) -> UInt8Array:
    """Return for each base the union of the degeneracy flags of all transcripts that cover it.

    Args:
        transcript_bounds: The index of each transcript's first feature, and then the number of
            features. A transcript's features are in the order of transcription.
        starts, sizes: (features,) the interval of each feature in `bases`.
        strands: (features,) 0 for a feature that cannot have a fourfold site.
        genetic_codes: (features,) indices into `is_fourfold` and `is_stop`, which are the tables of
            `build_codon_tables`.
        codon_counts: (2,) incremented by the number of codons before each transcript's last, and
            by the number of stop codons among them.
    """
    flags = np.zeros(len(bases), np.uint8)
    # Numba does not support the `strict` argument of zip.
    for first, stop in zip(transcript_bounds[:-1], transcript_bounds[1:]):  # noqa: B905
        strand, remaining = strands[first], sizes[first:stop].sum()
        code = genetic_codes[first]
        phase = phases[first] if 0 <= phases[first] < PRESUMED_PHASE else 0
        has_whole_codons = (remaining - phase) % 3 == 0
        if phases[first] == PRESUMED_PHASE and not has_whole_codons:
            first_codon = 0
            for step in range(min(3, sizes[first])):
                first_codon = (
                    5 * first_codon
                    + _read_base(bases, starts[first], sizes[first], strand, step)[1]
                )
            if first_codon != 17:  # Not ATG in base 5, so the reading frame is unknown.
                continue
        has_valid_phases = not (
            has_whole_codons and _has_misstated_phases(sizes[first:stop], phases[first:stop])
        )
        codon_position, first_base, second_base = -phase % 3, ABSENT, ABSENT
        for feature in range(first, stop):
            if (
                has_valid_phases
                and 0 <= phases[feature] < PRESUMED_PHASE
                and -phases[feature] % 3 != codon_position
            ):
                codon_position, first_base, second_base = -phases[feature] % 3, ABSENT, ABSENT
            for step in range(sizes[feature]):
                index, base = _read_base(bases, starts[feature], sizes[feature], strand, step)
                is_third_position = strand != 0 and codon_position == 2
                if is_third_position and is_fourfold[code, first_base, second_base]:
                    flags[index] |= _FOURFOLD_FORWARD if strand > 0 else _FOURFOLD_REVERSE
                else:
                    flags[index] |= _NOT_FOURFOLD
                remaining -= 1
                if is_third_position and remaining and max(first_base, second_base, base) < ABSENT:
                    codon_counts[0] += 1
                    codon_counts[1] += is_stop[code, first_base, second_base, base]
                codon_position, first_base, second_base = (
                    (codon_position + 1) % 3,
                    second_base,
                    base,
                )
    return flags


@compile_kernel
def _read_base(bases: UInt8Array, start: int, size: int, strand: int, step: int) -> tuple[int, int]:
    """Return the index of the base at `step` along a feature's strand, and its code on it."""
    index = start + step if strand >= 0 else start + size - 1 - step
    base = int(bases[index])
    return index, 3 - base if strand < 0 and base < ABSENT else base


@compile_kernel
def _has_misstated_phases(sizes: Int64Array, phases: Int64Array) -> bool:
    """Detect two converter errors: every phase is 0, or is the frame (1 and 2 swapped)."""
    return not phases.any() or bool(((sizes.cumsum() - sizes) % 3 == phases).all())
