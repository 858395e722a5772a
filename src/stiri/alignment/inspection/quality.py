"""Checks of the quality of an alignment and its masks."""

import numpy as np

from stiri.alignment.inspection.copied_stretches import describe_copied_stretches
from stiri.alignment.inspection.similarity import describe_unrelated_sequences
from stiri.alignment.readers.variable_sites import SAMPLE_COLUMN_COUNT, require_invariant_sites
from stiri.alignment.store.accounting import count_bases_by_filter_reason, describe_large_losses
from stiri.alignment.store.segment_kernels import CODING
from stiri.alignment.store.sites import Sites
from stiri.alignment.store.store import SpeciesSubset, Store
from stiri.annotation.masks import find_unannotated_chromosomes
from stiri.errors import InputError, format_truncated_list
from stiri.numeric.arrays import UInt8Array
from stiri.numeric.intervals import POSITION_BITS

_MAX_SAMPLE_BASES = 1 << 21


def collect_input_warnings(store: Store, species: SpeciesSubset = None) -> list[str]:
    """Return the warnings that apply when `species` are used together."""
    sites = store.select_sites(species)
    warnings = store.metadata.warnings + describe_large_losses(sites, store.metadata)
    warnings += describe_unrelated_sequences(
        _read_first_columns(sites), [store.species[row] for row in sites.rows]
    )
    warnings += describe_copied_stretches(store)
    if unusable_files := [
        name
        for shard_index, name in enumerate(store.metadata.alignment_names)
        if name and shard_index not in sites.counts.usable_shards
    ]:
        warnings.append(
            f"No column of {format_truncated_list(unusable_files)} has a base of every chosen "
            "species."
        )
    if CODING not in store.masks:
        return warnings
    if not count_bases_by_filter_reason(sites, store.metadata)["coding"]:
        warnings.append("The coding mask covers no usable column.")
    chromosome_ids = np.arange(len(store.chromosomes) + 1)
    site_counts = np.diff(sites.count_before(chromosome_ids << POSITION_BITS))
    has_gene = np.isin(chromosome_ids[:-1], store.masks[CODING][::2] >> POSITION_BITS)
    if names := find_unannotated_chromosomes(store.chromosomes, site_counts, has_gene):
        warnings.append(
            f"The coding mask names no gene on {format_truncated_list(names, 10)} "
            f"({site_counts[~has_gene].sum():,} usable columns), so nothing is masked there."
        )
    return warnings


def require_valid_alignment(store: Store, sites: Sites) -> None:
    """Reject an alignment of only variable sites, or of three species with one unrelated."""
    bases = _read_first_columns(sites)
    require_invariant_sites(np.bitwise_or.reduce(1 << bases), "The alignment")
    # With more than three species the others can still be fitted, so a warning is enough.
    species = [store.species[row] for row in sites.rows]
    if len(species) == 3 and (messages := describe_unrelated_sequences(bases, species)):
        raise InputError(messages[0])


def _read_first_columns(sites: Sites) -> UInt8Array:
    """Return the (species, columns) bases of the first few thousand sites."""
    count = min(len(sites), SAMPLE_COLUMN_COUNT, _MAX_SAMPLE_BASES // (len(sites.rows) + 1))
    if not count:
        return np.empty((len(sites.rows), 0), np.uint8)
    edges = sites.site_class.intersect(sites.find_keys(np.array([0, count - 1])) + np.arange(2))
    return sites.reader.read_bases(sites.rows, sites.find_segments(edges))
