"""The tile, which is the unit of analysis: a sequence of usable alignment columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The `chrom` of a tile that pools short sequences and the remainders of others.
POOLED = "pooled"
# The name of the site class that contains every usable site.
ALL_SITES = "all"
# The code for a missing base. A, C, G and T are 0, 1, 2 and 3.
ABSENT = 4
# The standard errors treat this many equal blocks of a tile as independent.
BLOCK_COUNT = 50


class Columns(NamedTuple):
    """The columns of a tile in which each requested species has A, C, G or T, in reference order.

    Attributes:
        bases: (species, columns) base codes; C-contiguous and writable.
        is_adjacent: (columns,) whether a column directly follows the previous one in every
            requested species. False for the first column.
        strands: (columns,) 1 for a site of the tile, -1 for a site that is read on the reverse
            strand, and 0 for a flank: a column that only provides the context of an adjacent site.
    """

    bases: NDArray[np.uint8]
    is_adjacent: NDArray[np.bool_]
    strands: NDArray[np.int8]


@dataclass(frozen=True)
class Tile:
    """Usable columns in reference order, held in memory.

    The subclass `stiri.alignment.tiling.StoredTile` reads its columns from a store on demand.

    Attributes:
        number: The 1-based index of the tile in its dataset.
        chrom: The reference chromosome, or `POOLED`.
        start, end: The 0-based, half-open span on the reference; None for a pooled tile.
        bases: (species, columns) base codes; C-contiguous and writable. An in-memory tile may
            contain `ABSENT`.
        is_adjacent: (columns,) whether a column directly follows the previous one. False for the
            first column.
        is_short: Whether the tile is smaller than the tile size.
        site_class: The name of the class that the sites belong to.
    """

    number: int
    chrom: str
    start: int | None
    end: int | None
    bases: NDArray[np.uint8]
    is_adjacent: NDArray[np.bool_]
    is_short: bool = False
    site_class: str = ALL_SITES

    def load_columns(self, species: Sequence[int]) -> Columns:
        """Return the sites shared by the rows in `species`, with any flanking columns."""
        bases, is_adjacent = self.bases[list(species)], self.is_adjacent
        if bases.max(initial=0) >= ABSENT:
            shared = np.flatnonzero((bases < ABSENT).all(axis=0))
            bases = bases.take(shared, axis=1)
            is_adjacent = is_adjacent[shared] & (np.diff(shared, prepend=-2) == 1)
        return Columns(bases, is_adjacent, np.ones(len(is_adjacent), np.int8))

    def with_species(self, rows: Sequence[int]) -> Tile:
        """Return a copy of the tile that has only `rows`, in that order."""
        return replace(self, bases=self.bases[list(rows)])
