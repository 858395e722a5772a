"""The reference positions of a site class."""

from typing import NamedTuple

from stiri.numeric.arrays import Int64Array
from stiri.numeric.intervals import ALL_KEYS, NO_KEYS, intersect_intervals
from stiri.tile import ALL_SITES


class ClassSites(NamedTuple):
    """A site class as interval sets of keys. The default is the class of all sites.

    Attributes:
        edges: The keys in the class.
        reverse_edges: The keys that are read on the reverse strand.
        is_coding: Whether the class keeps the sites that the coding mask covers.
        covariate: For a bin of a covariate, its minimum, mean and maximum value.
    """

    name: str = ALL_SITES
    edges: Int64Array = ALL_KEYS
    reverse_edges: Int64Array = NO_KEYS
    is_coding: bool = False
    covariate: tuple[float, float, float] | None = None

    def intersect(self, edges: Int64Array) -> Int64Array:
        return edges if self.edges is ALL_KEYS else intersect_intervals(edges, self.edges)
