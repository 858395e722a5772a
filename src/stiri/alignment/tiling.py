"""Dividing the sites of a store into tiles, and loading the tiles."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from stiri.alignment.inspection.quality import collect_input_warnings, require_valid_alignment
from stiri.alignment.readers.detection import AlignmentSource
from stiri.alignment.store.accounting import require_sites
from stiri.alignment.store.sites import Sites
from stiri.alignment.store.store import SpeciesSubset, Store, create_temporary_store
from stiri.annotation.class_sites import ClassSites
from stiri.config.parsing import parse_size
from stiri.config.selection import TILE_UNITS, SiteSelection
from stiri.errors import InputError
from stiri.files.streams import FilePath
from stiri.numeric.arrays import Int64Array, compute_offsets
from stiri.numeric.intervals import (
    ALL_KEYS,
    POSITION_BITS,
    POSITION_MASK,
    intersect_intervals,
    merge_intervals,
    subtract_intervals,
)
from stiri.tile import ALL_SITES, POOLED, Columns, Tile

MAX_TILES = 1_000_000
MAX_TILE_BYTES = 1 << 30
# Where the counted species are sparse, a tile is split so that it covers at most this many aligned
# reference positions, at which other species may have data.
MAX_COVERED_POSITIONS = 1 << 24
# A fixed-length reference interval with a smaller fraction of sites is pooled.
_MIN_USABLE_FRACTION = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredTile(Tile):
    """A tile that reads from a store on demand, and only the requested species.

    Attributes:
        bases, is_adjacent: Those of the sites that all of `rows` share, read on first access.
        edges: The keys that the tile covers, within `class_sites`.
        rows: The index in the store of each species of the tile.
    """

    # A field with `init=False` is read from its default, so a property makes it lazy.
    bases: Any = field(default=property(lambda self: self._columns.bases), init=False, repr=False)
    is_adjacent: Any = field(
        default=property(lambda self: self._columns.is_adjacent), init=False, repr=False
    )
    store: Store
    class_sites: ClassSites
    edges: Int64Array
    rows: Sequence[int]

    @cached_property
    def _columns(self) -> Columns:
        sites = self.store.select_sites_by_rows(self.rows, self.class_sites)
        return sites.load(sites.find_segments(self.edges))

    def load_columns(self, species: Sequence[int]) -> Columns:
        rows = [self.rows[index] for index in species]
        sites = self.store.select_sites_by_rows(rows, self.class_sites)
        return sites.load(sites.find_segments(self.edges, include_flanks=True))

    def with_species(self, rows: Sequence[int]) -> Tile:
        return replace(self, rows=[self.rows[index] for index in rows])


class _PlanRow(NamedTuple):
    """A planned tile. All fields but `edges` are columns of the plan."""

    chrom: str
    start: int | None
    end: int | None
    columns: int
    short: bool
    edges: Int64Array


def plan_tiles(
    store: Store,
    tile_size: int | None,
    tile_by: str = "columns",
    counted_species: SpeciesSubset = None,
    site_class: ClassSites | None = None,
) -> pd.DataFrame:
    """Return a table with one row per tile.

    Its columns are tile, chrom, start, end, columns (the number of sites), short, ranges (the edges
    that the tile covers), class, and sites (the label of its class in the store).

    Args:
        tile_size: The number of sites, or of reference positions, per tile. None makes one tile.
        tile_by: The unit of `tile_size`: `columns` or `reference`.
        counted_species: The species whose shared sites are counted; by default all. If some are
            omitted, the tiles also cover every position at which only those have data.
        site_class: The class to tile, which is always divided by columns. It is saved in the
            store's directory.
    """
    size = _parse_tile_size(tile_size, tile_by)
    label = ALL_SITES if site_class is None else store.save_class(site_class)
    sites = store.select_sites(counted_species, store.load_class(label))
    require_sites(sites, store.metadata)
    if site_class is None:
        require_valid_alignment(store, sites)
    rows = _build_plan_rows(
        store, sites, size or len(sites), tile_by if size and site_class is None else "columns"
    )

    largest, max_columns = max(row.columns for row in rows), MAX_TILE_BYTES // (len(sites.rows) + 1)
    if largest > max_columns:
        raise InputError(
            f"A tile would hold {largest:,} columns, and the limit for {len(sites.rows)} "
            f"species is {max_columns:,}. Give a smaller tile size, such as 1Mb."
        )
    plan = pd.DataFrame(rows).drop(columns="edges")
    plan.insert(0, "tile", range(1, len(plan) + 1))
    plan["class"] = ALL_SITES if site_class is None else site_class.name
    return plan.assign(
        ranges=["-".join(map(str, row.edges.tolist())) for row in rows], sites=label
    ).astype({"start": "Int64", "end": "Int64"})


def load_tiles(store: Store, plan_rows: pd.DataFrame) -> Iterator[Tile]:
    """Yield the tile of each row, which may come from the plans of several classes."""
    load_class = cache(store.load_class)
    row: Any
    for row in plan_rows.itertuples():
        class_sites = load_class(row.sites)
        yield StoredTile(
            number=int(row.tile),
            chrom=row.chrom,
            start=None if pd.isna(row.start) else int(row.start),
            end=None if pd.isna(row.end) else int(row.end),
            is_short=bool(row.short),
            site_class=class_sites.name,
            store=store,
            class_sites=class_sites,
            edges=class_sites.intersect(np.array(row.ranges.split("-"), np.int64)),
            rows=range(len(store.species)),
        )


def merge_plan_rows(plan_rows: pd.DataFrame, number: int) -> pd.DataFrame:
    """Return the plan of one pooled tile that has the sites of all `plan_rows`, of one class."""
    edges = np.array("-".join(plan_rows["ranges"]).split("-"), np.int64)
    return plan_rows.iloc[:1].assign(
        tile=number,
        chrom=POOLED,
        start=None,
        end=None,
        columns=plan_rows["columns"].sum(),
        ranges="-".join(map(str, merge_intervals(edges[::2], edges[1::2]).tolist())),
    )


def read_tiles(
    paths: FilePath | Iterable[FilePath | AlignmentSource],
    selection: SiteSelection,
    tile_size: int | None = None,
    tile_by: str = "columns",
    counted_species: SpeciesSubset = None,
) -> Iterator[Tile]:
    """Yield the tiles of alignment files, after issuing the input warnings as UserWarnings."""
    _parse_tile_size(tile_size, tile_by)  # Reject invalid options before the scan.
    store = create_temporary_store(paths, selection)
    plan = plan_tiles(store, tile_size, tile_by, counted_species)
    for message in collect_input_warnings(store, counted_species):
        warnings.warn(message, stacklevel=2)
    yield from load_tiles(store, plan)


def _parse_tile_size(tile_size: int | None, tile_by: str) -> int | None:
    if tile_by not in TILE_UNITS:
        raise InputError(f"tile_by cannot be {tile_by!r}. Choose columns or reference.")
    return None if tile_size is None else parse_size(tile_size)


def _check_tile_count(tile_count: int, size: int) -> None:
    if tile_count > MAX_TILES:
        raise InputError(
            f"A tile size of {size:,} makes over {MAX_TILES:,} tiles. Give a larger tile size."
        )


def _build_plan_rows(store: Store, sites: Sites, size: int, tile_by: str) -> list[_PlanRow]:
    """Return the tiles that lie on one chromosome each, followed by the pooled tiles."""
    _check_tile_count(len(sites) // size, size)
    has_uncounted_species = len(sites.rows) < len(store.species)
    covered = store.select_sites((), sites.site_class) if has_uncounted_species else sites
    partition = _partition_by_columns if tile_by == "columns" else _partition_by_reference
    tile_spans, short_flags = partition(store, sites, size)
    _check_tile_count(len(tile_spans), size)
    chromosome_ids = tile_spans[:, 0] >> POSITION_BITS
    if tile_by == "columns":
        # From the first to the last position at which the tile has data.
        first_sites, stop_sites = covered.count_before(tile_spans.ravel()).reshape(-1, 2).T
        data_spans = np.column_stack(
            [covered.find_keys(first_sites), covered.find_keys(stop_sites - 1) + 1]
        )
    else:
        data_spans = tile_spans
    coordinates = data_spans - (chromosome_ids << POSITION_BITS)[:, None]
    rows = [
        _PlanRow(store.chromosomes[chromosome_id], start, end, count, is_short, span)
        for chromosome_id, (start, end), count, is_short, span in zip(
            chromosome_ids,
            coordinates.tolist(),
            sites.count_within(tile_spans).tolist(),
            short_flags,
            tile_spans,
            strict=True,
        )
    ]
    pool = subtract_intervals(ALL_KEYS, merge_intervals(*tile_spans.T)).reshape(-1, 2)
    rows += [
        _PlanRow(POOLED, None, None, count, count < size, edges)
        for edges, count in _partition_sites(
            pool[covered.count_within(pool) > 0].ravel(), sites, size
        )
    ]
    _check_tile_count(len(rows), size)
    return list(_split_wide_tiles(rows, sites, covered, size)) if has_uncounted_species else rows


def _partition_by_columns(store: Store, sites: Sites, size: int) -> tuple[Int64Array, np.ndarray]:
    """Divide each chromosome into tiles of `size` sites.

    A chromosome with fewer sites, and a remainder of less than half a tile, are left for the pool.

    Returns:
        For each tile: the span of keys that it covers, and whether it is short.
    """
    chromosome_keys = np.arange(len(store.chromosomes) + 1) << POSITION_BITS
    site_offsets = sites.count_before(chromosome_keys)
    site_counts = np.diff(site_offsets)
    tile_counts = np.where(site_counts >= size, (site_counts + size // 2) // size, 0)
    ids = np.arange(len(site_counts)).repeat(tile_counts)
    ranks = np.arange(len(ids)) - compute_offsets(tile_counts)[ids]
    first_sites = site_offsets[ids] + size * ranks
    stop_sites = np.minimum(first_sites + size, site_offsets[ids + 1])
    last_keys = sites.find_keys(stop_sites - 1)
    ends = np.where(stop_sites < site_offsets[ids + 1], last_keys + 1, chromosome_keys[ids + 1])
    starts = np.where(ranks > 0, np.roll(ends, 1), chromosome_keys[ids])
    return np.column_stack([starts, ends]), stop_sites - first_sites < size


def _partition_by_reference(store: Store, sites: Sites, size: int) -> tuple[Int64Array, np.ndarray]:
    """Divide chromosomes into intervals of `size` positions. See `_partition_by_columns`."""
    # An interval that is not pooled has at least `size / 10` sites, so it contains a sampled key.
    keys = sites.find_keys(np.arange(0, len(sites), max(size // 10, 1)))
    starts = np.unique(keys - (keys & POSITION_MASK) % size)
    chromosome_lengths = store.lengths[starts >> POSITION_BITS]
    lengths = np.minimum(chromosome_lengths - (starts & POSITION_MASK), size)
    spans = np.column_stack([starts, starts + lengths])
    is_tile = (
        (chromosome_lengths >= size)
        & (2 * lengths >= size)
        & (sites.count_within(spans) >= _MIN_USABLE_FRACTION * lengths)
    )
    return spans[is_tile], lengths[is_tile] < size


def _partition_sites(edges: Int64Array, sites: Sites, size: int) -> list[tuple[Int64Array, int]]:
    """Split an interval set after every `size` sites; return each piece's edges and site count."""
    if not len(edges):
        return []
    first_sites, stop_sites = sites.count_before(edges).reshape(-1, 2).T
    counts = stop_sites - first_sites
    offsets, total = compute_offsets(counts), int(counts.sum())
    split_ranks = np.arange(size, total, size)
    interval_indices = offsets.searchsorted(split_ranks, side="right") - 1
    split_keys = sites.find_keys((first_sites - offsets)[interval_indices] + split_ranks)
    return [
        (intersect_intervals(np.array(bounds), edges), min(size, total - index * size))
        for index, bounds in enumerate(pairwise([ALL_KEYS[0], *split_keys, ALL_KEYS[1]]))
    ]


def _split_wide_tiles(
    rows: list[_PlanRow], sites: Sites, covered: Sites, size: int
) -> Iterator[_PlanRow]:
    """Yield the tiles, splitting into equal pieces each that has too many sites of `covered`."""
    for row in rows:
        position_count = int(covered.count_within(row.edges).sum())
        piece_count = -(-position_count // max(MAX_COVERED_POSITIONS, 2 * size))
        if piece_count <= 1:
            yield row
            continue
        for edges, _ in _partition_sites(row.edges, covered, -(-position_count // piece_count)):
            piece = row._replace(
                columns=int(sites.count_within(edges).sum()), short=True, edges=edges
            )
            if row.end is not None:
                start, end = (edges - (edges[0] & ~POSITION_MASK)).tolist()
                piece = piece._replace(start=max(start, row.start or 0), end=min(end, row.end))
            yield piece
