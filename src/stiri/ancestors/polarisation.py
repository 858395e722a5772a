"""The ancestral allele of SNPs in the reference's species, one piece of a VCF at a time.

With the reference's own base hidden, pruning gives J(c, s), the joint probability of rate class c
and state s at its leaf. For a set of alleles,

    P(a is ancestral) is proportional to the sum, over c and the states s with middle base a, of
    J(c, s) x the product over the other alleles b of (multiplier of c) x rate(s -> b).
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stiri.alignment.store.store import Store
from stiri.alignment.store.unmasked import find_aligned_edges
from stiri.ancestors.calls import CONFIDENT_PROBABILITY, Piece, build_call_table
from stiri.ancestors.model import TreeModel
from stiri.ancestors.pattern_kernels import CODE_MASK, NO_OBSERVATION, find_patterns
from stiri.ancestors.posteriors import BranchPruner
from stiri.ancestors.pruning_kernels import compute_allele_posteriors
from stiri.ancestors.snps import SKIP_REASONS
from stiri.ancestors.vcf import write_annotated_variants
from stiri.inference.context.moves import MIDDLE_MOVES, STATE_COUNT, TARGET_STATES
from stiri.models.rates import BASES
from stiri.numeric.arrays import RecordArray
from stiri.numeric.intervals import merge_intervals
from stiri.tile import ABSENT


class Polariser:
    """Computes the posteriors of the ancestral allele in the store's reference species."""

    def __init__(self, store: Store, model: TreeModel) -> None:
        node = model.tree.species.index(store.reference)
        self._pruner = BranchPruner(store, model, node)
        # Part of the path through the root runs backwards in time, unlike a new mutation.
        is_forward = node in model.tree.identifiable_branches
        self._mutation_weights = _compute_mutation_weights(
            model.rates[node] if is_forward else model.mean_rates, model.rate_classes.multipliers
        )

    def polarise_piece(self, records: RecordArray) -> Piece:
        """Return the INFO text of `SNP_RECORD`s in any order; it is empty without a call."""
        snp_indices = np.flatnonzero(records["reason"] == 0)
        keys, key_indices = np.unique(records["key"][snp_indices], return_inverse=True)
        edges = merge_intervals(keys, keys + 1)
        slots, columns = self._pruner.read_observations(edges)
        slots = slots.take(columns[key_indices], axis=1)
        # The first slot is the reference's. Only its flanks are kept.
        middle_bases = (slots[0] & CODE_MASK) // 5 % 5
        slots[0] += np.where(slots[0] == NO_OBSERVATION, 0, 5 * (ABSENT - middle_bases))
        slots = np.vstack([slots, records["alleles"][snp_indices]], dtype=np.int32)
        patterns, pattern_indices = find_patterns(slots, np.arange(len(snp_indices)))
        patterns, allele_masks = patterns[:, :-1].copy(), patterns[:, -1].astype(np.uint8)

        posteriors, matrices = np.empty((len(patterns), 4)), self._pruner.path_matrices[0]
        for batch, uppers, lowers in self._pruner.iter_partials(patterns):
            posteriors[batch] = compute_allele_posteriors(
                uppers, lowers, matrices, self._mutation_weights, allele_masks[batch]
            )
        is_called = self._pruner.has_relative(patterns)[pattern_indices]
        fields = np.full(len(records), b"", object)
        fields[snp_indices[is_called]] = _format_fields(posteriors)[pattern_indices[is_called]]

        aligned_edges = find_aligned_edges(self._pruner.store.reader, edges)
        is_aligned = aligned_edges.searchsorted(keys, side="right")[key_indices] % 2 == 1
        is_confident = (posteriors.max(axis=1) >= CONFIDENT_PROBABILITY)[pattern_indices]
        flags_by_reason = {
            "confident": is_called & is_confident,
            "uncertain": is_called & ~is_confident,
            "no_relative": is_aligned & ~is_called,
            "not_aligned": ~is_aligned,
            **{name: records["reason"] == code for code, name in enumerate(SKIP_REASONS) if name},
        }
        counts = Counter({reason: int(flags.sum()) for reason, flags in flags_by_reason.items()})
        return fields.tolist(), counts


def _compute_mutation_weights(
    rates: NDArray[np.float64], multipliers: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the (16, classes, 64) weights of `compute_allele_posteriors`, from (64, 9) rates."""
    masks = np.arange(16)[:, None]
    is_allele = masks >> (np.arange(STATE_COUNT) >> 2 & 3) & 1
    is_target = masks[..., None] >> (TARGET_STATES[:, MIDDLE_MOVES] >> 2 & 3) & 1
    class_rates = np.multiply.outer(multipliers, rates[:, MIDDLE_MOVES])
    return is_allele[:, None] * np.where(is_target[:, None], class_rates, 1).prod(axis=3)


def _format_fields(posteriors: NDArray[np.float64]) -> NDArray[np.object_]:
    """Return the INFO text of each row of (patterns, 4) probabilities."""
    template = b"AA=%c;AA_prob=%.6g;AA_post=%.6g,%.6g,%.6g,%.6g"
    rows = zip(posteriors.argmax(axis=1).tolist(), posteriors.tolist(), strict=True)
    return np.array([template % (ord(BASES[base]), row[base], *row) for base, row in rows], object)


def write_polarised_variants(
    store: Store, path: Path, pieces: Iterable[Piece], output_path: Path
) -> pd.DataFrame:
    """Copy the VCF or BCF file `path` with the calls of all its pieces, and return their table."""
    counts = Counter[str]()

    def iter_fields() -> Iterator[bytes]:
        for fields, piece_counts in pieces:
            counts.update(piece_counts)
            yield from fields

    write_annotated_variants(path, iter_fields(), store.metadata.is_simulated, output_path)
    return build_call_table({store.reference: counts}, "records")
