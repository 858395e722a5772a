"""The SNPs of a VCF on the reference's axis, and the check that they are of its assembly."""

from collections import Counter
from functools import cache, lru_cache
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stiri.alignment.store.segment_kernels import KEY, LENGTH
from stiri.alignment.store.store import Store
from stiri.alignment.store.unmasked import load_unmasked_columns
from stiri.ancestors.vcf import has_ancestral_alleles, read_variants
from stiri.errors import InputError
from stiri.files.atomic import write_atomically
from stiri.models.rates import BASES
from stiri.numeric.arrays import Int64Array, RecordArray, UInt8Array, expand_intervals
from stiri.numeric.intervals import POSITION_BITS, POSITION_MASK, merge_intervals
from stiri.tile import ABSENT

# The records of a VCF in one piece.
PIECE_SIZE = 1 << 16
# One for each record. `alleles` has bit b set for base b. `reason` indexes `SKIP_REASONS`, and is
# 0 for a SNP that can be polarised.
SNP_RECORD = np.dtype([("key", "<i8"), ("alleles", "u1"), ("reason", "u1")])
SKIP_REASONS = ("", "not_snp", "other_chromosome", "reference_mismatch")
# These stand for no base at the site: a spanning deletion, or any allele that was not seen.
_PLACEHOLDER_ALLELES = {"*", "<*>", "<NON_REF>", "<X>"}
# On another assembly, about half of the SNPs lack the reference's base.
_MAX_MISMATCH_FRACTION = 0.1


class SnpScan(NamedTuple):
    piece_count: int
    warnings: list[str]


@lru_cache(4096)
def _encode_alleles(alleles: tuple[str, ...] | None) -> tuple[int, int]:
    """Return the code of REF and the mask of all alleles; (`ABSENT`, 0) unless they are a SNP."""
    bases = [allele.upper() for allele in alleles or () if allele not in _PLACEHOLDER_ALLELES]
    if len(set(bases)) < 2 or not set(bases) <= set(BASES):
        return ABSENT, 0
    return BASES.index(bases[0]), sum(1 << BASES.index(base) for base in set(bases))


def _read_reference_bases(store: Store, keys: Int64Array) -> UInt8Array:
    """Return the reference's base at each key, in any order; `ABSENT` where it is not aligned."""
    distinct_keys, indices = np.unique(keys, return_inverse=True)
    segments, columns = load_unmasked_columns(
        store.reader,
        store.species.index(store.reference),
        merge_intervals(distinct_keys, distinct_keys + 1),
    )
    bases = np.full(len(distinct_keys), ABSENT, np.uint8)
    aligned_keys = expand_intervals(segments[:, KEY], segments[:, LENGTH])
    bases[distinct_keys.searchsorted(aligned_keys)] = columns.bases[0]
    return bases[indices]


def scan_variants(store: Store, path: Path, aliases: str | None, output_path: Path) -> SnpScan:
    """Write a `SNP_RECORD` for each record of the VCF or BCF file `path`, in its order.

    Raises:
        InputError: If the reference is not in the tree, or the file is not of its assembly.
    """
    if store.reference not in store.species:
        raise InputError(
            f"The variants are polarised within the reference, {store.reference}, which is not in "
            "the tree. Add it, or name their species with `reference`."
        )
    names, chosen_ids = store.build_chromosome_names(aliases), store.list_chosen_chromosome_ids()
    seen_names: list[str] = []

    @cache
    def find_chromosome_id(name: str) -> int:
        seen_names.append(name)
        chromosome_id = names.find_id(name)
        return chromosome_id if chromosome_id is not None and chromosome_id in chosen_ids else -1

    counts, piece_count = Counter[str](), 0
    rows = (
        (find_chromosome_id(chrom), position, *_encode_alleles(alleles))
        for chrom, position, alleles in read_variants(path)
    )
    with write_atomically(output_path) as temporary_path, temporary_path.open("wb") as stream:
        for batch in batched(rows, PIECE_SIZE, strict=False):
            stream.write(_build_records(store, np.array(batch), counts).tobytes())
            piece_count += 1
        if seen_names:
            names.match(seen_names, str(path))
        warnings = _check_assembly(path, store.reference, counts)
    if has_ancestral_alleles(path):
        warnings.append(
            f"{path} already has ancestral alleles. The output has stiri's in their place, and "
            "none where stiri makes no call."
        )
    return SnpScan(piece_count, warnings)


def _build_records(store: Store, rows: Int64Array, counts: Counter[str]) -> RecordArray:
    """Convert (records, 4) chromosome ids, positions, REF codes and allele masks.

    Args:
        counts: Gains the SNPs that were `compared` with the reference, those in which REF differs
            from it (`ref_differs`), and those in which every allele does (`all_differ`).
    """
    ids, positions, ref_bases, masks = rows.T
    # POS 0 stands for a telomere.
    is_snp = (masks > 0) & (positions >= 0)
    is_located = is_snp & (ids >= 0)
    keys = np.where(is_located, ids << POSITION_BITS | positions.clip(0, POSITION_MASK - 1), 0)
    bases = np.full(len(keys), ABSENT)
    bases[is_located] = _read_reference_bases(store, keys[is_located])
    lengths = store.declared_lengths[ids]
    is_beyond_end = is_located & (lengths > 0) & (positions >= lengths)
    is_compared = (bases != ABSENT) | is_beyond_end
    is_mismatch = is_compared & (masks >> bases & 1 == 0)
    counts.update(
        compared=int(is_compared.sum()),
        ref_differs=int((is_compared & (bases != ref_bases)).sum()),
        all_differ=int(is_mismatch.sum()),
    )
    records = np.empty(len(keys), SNP_RECORD)
    records["key"], records["alleles"] = keys, masks
    records["reason"] = np.select([~is_snp, ~is_located, is_mismatch], [1, 2, 3])
    return records


def _check_assembly(path: Path, reference: str, counts: Counter[str]) -> list[str]:
    """Refuse another assembly, but only warn if REF and ALT are swapped, as PLINK leaves them."""
    if not counts["ref_differs"]:
        return []
    finding = (
        f"In {path}, REF disagrees with the base of {reference} at "
        f"{counts['ref_differs'] / counts['compared']:.1%} of the {counts['compared']:,} SNPs that "
        f"could be compared, and at {counts['all_differ']:,} of them every allele does."
    )
    if counts["all_differ"] > _MAX_MISMATCH_FRACTION * counts["compared"]:
        raise InputError(
            f"{finding} It is of another assembly, or its alleles are not on the forward strand. "
            "Use variants that were called on the alignment's reference."
        )
    return [f"{finding} Only those get no call."]


def load_snp_piece(path: str | Path, piece_index: int) -> RecordArray:
    offset = piece_index * PIECE_SIZE * SNP_RECORD.itemsize
    return np.fromfile(path, SNP_RECORD, PIECE_SIZE, offset=offset)
