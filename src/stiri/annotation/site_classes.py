"""Resolving the user's site classes to interval sets on the reference."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from stiri.annotation.chromosome_names import ChromosomeNames
from stiri.annotation.class_sites import ClassSites
from stiri.annotation.covariates import read_covariate
from stiri.annotation.gene_table import check_gene_structure, read_genes
from stiri.annotation.genes import Genes
from stiri.annotation.masks import map_annotations_to_reference
from stiri.annotation.regions import read_annotation
from stiri.config.classes import GENE_KINDS, SiteClass
from stiri.config.parsing import MAX_POSITION
from stiri.config.selection import SiteSelection
from stiri.errors import InputError, add_error_context
from stiri.numeric.arrays import Int64Array, UInt8Array
from stiri.numeric.intervals import (
    NO_KEYS,
    POSITION_BITS,
    intersect_intervals,
    merge_intervals,
    subtract_intervals,
)

MAX_BINNED_INTERVALS = 20_000_000


class SiteCounter(Protocol):
    def count_within(self, edges: Int64Array) -> Int64Array: ...


class ReferenceSource(Protocol):
    """The members of `stiri.alignment.store.store.Store` that building a class requires."""

    declared_lengths: Int64Array
    lengths: Int64Array

    def build_chromosome_names(self, aliases: str | None) -> ChromosomeNames: ...
    def read_reference_bases(self, keys: Int64Array) -> UInt8Array: ...
    def select_sites(self, species: Sequence[str] | None) -> SiteCounter: ...


class ClassInputs:
    """Site classes with their files read and validated, which needs no alignment.

    Args:
        covariates: The path of each covariate's file, by name.
    """

    def __init__(
        self, classes: Sequence[SiteClass], covariates: Mapping[str, str], selection: SiteSelection
    ) -> None:
        self.classes, self.selection = classes, selection
        self.covariates = {name: read_covariate(path) for name, path in covariates.items()}
        self.annotations = {}
        for site_class in classes:
            with add_error_context(f"The class {site_class.name!r}"):
                if site_class.kind in GENE_KINDS:
                    check_gene_structure(selection.mask)
                annotations = self.annotations[site_class.name] = [
                    read_annotation(path, is_coding=False) for path in site_class.files
                ]
                if (
                    annotations
                    and site_class.stranded
                    and not any(annotation.has_strands for annotation in annotations)
                ):
                    raise InputError(
                        f"No region of {', '.join(site_class.files)} has a strand. Put + or - in "
                        "the sixth field of BED, or drop `stranded`."
                    )


def build_classes(
    inputs: ClassInputs, store: ReferenceSource, counted_species: Sequence[str] | None = None
) -> tuple[list[ClassSites], list[str]]:
    """Return the sites of each class, or of each of its bins, and the warnings for the user.

    Args:
        counted_species: The species whose shared sites a covariate's bins divide; by default all.
    """
    if not inputs.classes:
        return [], []
    builder = _ClassBuilder(inputs, store)
    classes: list[ClassSites] = []
    for site_class in inputs.classes:
        with add_error_context(f"The class {site_class.name!r}"):
            classes += (
                builder.iter_bins(site_class, store.select_sites(counted_species))
                if site_class.bins
                else [builder.build_class(site_class)]
            )
    return classes, list(dict.fromkeys(builder.warnings))


class _ClassBuilder:
    def __init__(self, inputs: ClassInputs, store: ReferenceSource) -> None:
        self._inputs, self._store = inputs, store
        self._chromosomes = store.build_chromosome_names(inputs.selection.aliases)
        self.warnings: list[str] = []

    @cached_property
    def _genes(self) -> Genes:
        return read_genes(self._inputs.selection.mask, self._chromosomes, self._store.lengths)

    def _find_chromosome_edges(self, names: tuple[str, ...] = ()) -> Int64Array:
        """Return the edges of the chromosomes in `names`; of all, if `names` is empty."""
        ids = np.flatnonzero(self._chromosomes.select(names))
        starts, lengths = ids << POSITION_BITS, self._store.declared_lengths[ids]
        return merge_intervals(starts, starts + np.where(lengths, lengths, MAX_POSITION))

    def build_class(self, site_class: SiteClass) -> ClassSites:
        forward, reverse = self._find_edges_by_strand(site_class)
        # A key that is on both strands is omitted.
        forward_only = subtract_intervals(forward, reverse)
        reverse_only = subtract_intervals(reverse, forward)
        edges = intersect_intervals(
            merge_intervals(*np.append(forward_only, reverse_only).reshape(-1, 2).T),
            self._find_chromosome_edges(),
        )
        return ClassSites(site_class.name, edges, reverse_only, site_class.kind == "fourfold")

    def _find_edges_by_strand(self, site_class: SiteClass) -> tuple[Int64Array, Int64Array]:
        """Return the edges of the forward-strand and of the reverse-strand keys."""
        match site_class.kind:
            case "intergenic":
                return self._genes.find_intergenic(self._find_chromosome_edges()), NO_KEYS
            case "intron":
                return self._genes.find_introns()
            case "fourfold":
                forward, reverse, warnings = self._genes.find_fourfold_sites(
                    self._store.read_reference_bases
                )
                self.warnings += warnings
                return forward, reverse
            case "chromosomes":
                return self._find_chromosome_edges(site_class.sources), NO_KEYS
        spans, strands, warnings = map_annotations_to_reference(
            self._inputs.annotations[site_class.name],
            self._chromosomes,
            self._store.declared_lengths,
        )
        self.warnings += warnings
        if not site_class.stranded:
            return merge_intervals(*spans.T), NO_KEYS
        if not strands.all():
            self.warnings.append(
                f"The class {site_class.name!r} leaves out the {(strands == 0).sum():,} of its "
                f"{len(strands):,} regions that have no strand."
            )
        return merge_intervals(*spans[strands >= 0].T), merge_intervals(*spans[strands <= 0].T)

    def iter_bins(self, site_class: SiteClass, sites: SiteCounter) -> Iterator[ClassSites]:
        """Yield a covariate's quantile bins, whose site counts are as equal as ties allow."""
        covariate = self._inputs.covariates[site_class.sources[0]]
        self.warnings += covariate.check_names(self._chromosomes, self._store.declared_lengths)
        batches, interval_count = [], 0
        for chromosome_id, batch in covariate.iter_batches(self._chromosomes):
            spans = batch[:2].T.astype(np.int64) + (chromosome_id << POSITION_BITS)
            counts = sites.count_within(spans)
            batches.append((spans[counts > 0], batch[2, counts > 0], counts[counts > 0]))
            interval_count += int(np.count_nonzero(counts))
            if interval_count > MAX_BINNED_INTERVALS:
                raise InputError(
                    f"{covariate.name} has over {MAX_BINNED_INTERVALS:,} intervals. Average it in "
                    "windows first."
                )
        if not interval_count:
            raise InputError(f"{covariate.name} covers no usable site.")
        spans, values, counts = map(np.concatenate, zip(*batches, strict=True))
        levels, ranks = np.unique(values, return_inverse=True)
        if len(levels) < site_class.bins:
            raise InputError(
                f"{covariate.name} takes only {len(levels)} values on the usable sites, too few "
                f"for {site_class.bins} bins."
            )
        sites_below = np.append(0, np.bincount(ranks, counts).cumsum())
        low, bin_sizes = 0, []
        for remaining_bins, name in zip(
            range(site_class.bins, 0, -1), site_class.names, strict=True
        ):
            # Take an equal fraction of the remaining sites, leaving one level for each later bin.
            target = sites_below[low] + (sites_below[-1] - sites_below[low]) / remaining_bins
            candidates = sites_below[low + 1 : len(sites_below) - remaining_bins + 1]
            high = low + 1 + int(np.abs(candidates - target).argmin())
            is_in_bin = (low <= ranks) & (ranks < high)
            mean = float(np.average(values[is_in_bin], weights=counts[is_in_bin]))
            yield ClassSites(
                name,
                merge_intervals(*spans[is_in_bin].T),
                covariate=(float(levels[low]), mean, float(levels[high - 1])),
            )
            bin_sizes.append(sites_below[high] - sites_below[low])
            low = high
        if max(bin_sizes) > 1.25 * min(bin_sizes):
            self.warnings.append(
                f"The bins of {site_class.name!r} have from {min(bin_sizes):,.0f} to "
                f"{max(bin_sizes):,.0f} sites, because sites with one value of the covariate stay "
                "together."
            )
