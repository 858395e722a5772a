"""Counting the reference bases of the input by the reason that they are used or dropped."""

from collections import Counter
from itertools import pairwise, product

import numpy as np

from stiri.alignment.store import segment_kernels as flags
from stiri.alignment.store.merge import StoreMetadata
from stiri.alignment.store.sites import Sites, count_bases_by_state
from stiri.errors import InputError, format_truncated_list
from stiri.numeric.arrays import Int64Array
from stiri.tile import ALL_SITES

# A base to which several reasons apply is counted under the first, except that `malformed_block`
# takes precedence.
REASON_MEANINGS = {
    "used": "in a usable column",
    "other_chromosome": "on a chromosome that was not chosen",
    "species_missing": "in a block that lacks a chosen species",
    "species_duplicated": "in a block with several rows of a chosen species or the reference",
    "gap": "opposite a gap",
    "ambiguous_base": "in a column with N or another code than A, C, G or T",
    "repeated_position": "a further copy of a position",
    "conflicting_copies": "at a position whose copies have different bases",
    "not_included": "outside the regions to include",
    "coding": "in the coding mask",
    "excluded": "in a region to exclude",
    "soft_masked": "in a column with a lower-case base",
    "near_gap": "within the margin of a gap or another break",
    "malformed_block": "in a malformed block that was skipped",
}
# The state flag of each reason that can be attributed to one species.
SPECIES_REASON_FLAGS = {
    "species_missing": flags.MISSING,
    "species_duplicated": flags.DUPLICATED,
    "gap": flags.GAPPED,
    "ambiguous_base": flags.AMBIGUOUS,
}
_REASON_FLAGS = SPECIES_REASON_FLAGS | {
    "conflicting_copies": flags.CONFLICTING,
    "not_included": flags.NOT_INCLUDED,
    "coding": flags.CODING,
    "excluded": flags.EXCLUDED,
    "soft_masked": flags.SOFT_MASKED,
    "near_gap": flags.NEAR_GAP,
}
# A reason that drops more than this fraction of the aligned bases is reported.
_MAX_LOSS_FRACTION = 0.25


def count_bases_by_filter_reason(sites: Sites, metadata: StoreMetadata) -> Counter[str]:
    """Return the number of reference bases of the input for each key of `REASON_MEANINGS`."""
    return Counter(
        metadata.dropped_base_counts
        | {"repeated_position": sites.counts.repeated_base_count, "used": len(sites)}
        # The states whose highest flag is `flag` are those from `flag` up to `2 * flag`.
        | {
            reason: int(sites.counts.bases_by_state[flag : 2 * flag].sum())
            for reason, flag in _REASON_FLAGS.items()
        }
    )


def count_losses_by_species(sites: Sites) -> Int64Array:
    """Return the reference bases that each species alone drops, by `SPECIES_REASON_FLAGS`."""
    losses = np.zeros((len(sites.rows), len(SPECIES_REASON_FLAGS)), np.int64)
    # Windows are the outer loop, so that their segments stay cached for all the species.
    for window, (index, row) in product(pairwise(sites.windows), enumerate(sites.rows)):
        copies = sites.reader.find_copies([row], np.array(window), keep_unusable=True)
        losses[index] += count_bases_by_state(copies)[list(SPECIES_REASON_FLAGS.values())]
    return losses


def require_sites(sites: Sites, metadata: StoreMetadata) -> None:
    """Raise an InputError that names the main causes if `sites` is empty."""
    if len(sites):
        return
    if sites.site_class.name != ALL_SITES:
        raise InputError(f"The class {sites.site_class.name!r} has no usable site.")
    counts = count_bases_by_filter_reason(sites, metadata)
    reasons = [f"{count:,} {REASON_MEANINGS[key]}" for key, count in counts.most_common(3) if count]
    causes = "".join(f"{cause} " for cause in describe_large_losses(sites, metadata))
    raise InputError(
        f"No column is usable. Of the {counts.total():,} aligned bases of {metadata.reference}, "
        f"there are {'; '.join(reasons) or 'none to use'}. {causes}`stiri inspect` shows each "
        "species' coverage of the reference."
    )


def describe_large_losses(sites: Sites, metadata: StoreMetadata) -> list[str]:
    """Describe each large loss of bases to repeated keys, missing or duplicated species."""
    counts, messages = count_bases_by_filter_reason(sites, metadata), []
    total = max(counts.total() - counts["other_chromosome"], 1)
    total_phrase = f"of the {total:,} aligned bases of {metadata.reference}"
    copy_fraction = (counts["repeated_position"] + counts["conflicting_copies"]) / total
    if copy_fraction > _MAX_LOSS_FRACTION:
        messages.append(
            f"Copies of positions take {copy_fraction:.0%} {total_phrase}. A file may be given "
            "twice, or its coordinates may not be real ones; then choose another reference."
        )
    for column, (reason, phrase) in enumerate(
        [("species_missing", "lack a species"), ("species_duplicated", "hold a species twice")]
    ):
        if counts[reason] > _MAX_LOSS_FRACTION * total:
            fractions = count_losses_by_species(sites)[:, column] / total
            main_species = [
                f"{metadata.species[sites.rows[index]]} ({fractions[index]:.0%})"
                for index in np.argsort(-fractions, kind="stable")[:3]
                if fractions[index] > fractions.max() / 4
            ]
            messages.append(
                f"Blocks that {phrase} take {counts[reason] / total:.0%} {total_phrase}, most of "
                f"all for {format_truncated_list(main_species) or metadata.reference}."
            )
    return messages
