"""The records that describe a run and its classes of sites, and the row of summary.tsv."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stiri.tile import ALL_SITES
from stiri.trees.tree import Tree, parse_tree

NO_SELECTION_BIAS = (0.0, 0.0, 0.0)


class ClassDescription(NamedTuple):
    """A class of sites, as summary.tsv describes it.

    Attributes:
        sites: The number of its usable sites.
        covariate: For a bin of the covariate `covariate_name`, its lowest, mean and highest value.
        selection_bias: How far the choice of its sites may have moved each STI.
        caveat: That bias in words, if there is any.
    """

    name: str
    kind: str
    sites: int
    covariate: Sequence[float] = ()
    covariate_name: str = ""
    caveat: str = ""
    selection_bias: Sequence[float] = NO_SELECTION_BIAS

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> ClassDescription:
        return cls(**fields)._replace(
            covariate=tuple(fields["covariate"]), selection_bias=tuple(fields["selection_bias"])
        )


class ClassOverlap(NamedTuple):
    """The usable sites that two classes share. A class's overlap with itself gives its size."""

    first: str
    second: str
    same_strand_sites: int
    opposite_strand_sites: int


@dataclass(frozen=True)
class RunMetadata:
    """What summary.tsv reports about a run, beyond what tiles.tsv holds.

    Attributes:
        focal: By default the tree's default focal branch, or without a tree the table's first.
        warnings: By their source, such as `tree` or `input`.
    """

    tree: Tree | None = None
    focal: str | None = None
    is_simulated: bool = False
    warnings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    classes: Sequence[ClassDescription] = ()
    dataset: str = ""

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "tree": self.tree and self.tree.newick(),
            "warnings": {source: list(messages) for source, messages in self.warnings.items()},
            "classes": [description._asdict() for description in self.classes],
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> RunMetadata:
        tree = parse_tree(fields["tree"]) if fields["tree"] else None
        classes = tuple(map(ClassDescription.from_json, fields["classes"]))
        return cls(**{**fields, "tree": tree, "classes": classes})


class SummaryRow(NamedTuple):
    """A row of summary.tsv, without `truth`. docs/outputs.md describes the sections."""

    section: str
    quantity: str
    value: float = math.nan
    sd: float = math.nan
    low: float = math.nan
    high: float = math.nan
    note: str = ""
    region: str = ""
    branch: str = ""
    site_class: str = ALL_SITES
