"""The options that select an alignment's species and sites. Imports no NumPy."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from stiri.config.options import (
    FILE,
    FILES,
    FLAG,
    LENGTH,
    NAMES,
    TEXT,
    OptionRecord,
    create_choice_type,
    define_option,
)
from stiri.errors import InputError
from stiri.trees.tree import MAX_SPECIES

TILE_UNITS = ("columns", "reference")
MAX_GAP_MARGIN = 1_000_000


@dataclass(frozen=True)
class SiteSelection(OptionRecord):
    """The rules that make a column usable. `species` is in the order of a tile's rows."""

    species: tuple[str, ...] = define_option(NAMES, "The species to use; they prune a tree.", ())
    reference: str | None = define_option(
        TEXT, "The species whose coordinates to use; by default the one that opens every block."
    )
    mask: tuple[str, ...] = define_option(
        FILES, "Genes (GFF3, GTF, BED or genePred) whose coding bases to drop.", ()
    )
    exclude: tuple[str, ...] = define_option(FILES, "Regions to drop.", ())
    include: tuple[str, ...] = define_option(FILES, "The only regions to use.", ())
    chromosomes: tuple[str, ...] = define_option(
        NAMES, "The only reference chromosomes to use.", ()
    )
    aliases: str | None = define_option(FILE, "A table with a chromosome's names on each line.")
    drop_soft_masked: bool = define_option(FLAG, "Drop columns with a lower-case base.", False)
    gap_margin: int = define_option(LENGTH, "The columns to drop on each side of a gap.", 0)
    duplicates: str = define_option(
        create_choice_type("drop", "first"),
        "Drop a block in which a species has several rows, or use the first row.",
        "drop",
    )
    fasta_chrom: str | None = define_option(
        TEXT, "The chromosome of a FASTA alignment; by default the file's name."
    )
    fasta_offset: int = define_option(
        LENGTH, "The 0-based position at which a FASTA alignment starts.", 0
    )
    skip_malformed: bool = define_option(
        FLAG, "Skip and count blocks with a malformed row, instead of stopping.", False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.species or not all(self.species):
            raise InputError("A species has no name. List the species like A,B,C.")
        if len(self.species) > MAX_SPECIES:
            raise InputError(f"Over {MAX_SPECIES:,} species are chosen. Choose fewer.")
        for name, count in Counter(name.replace(" ", "_") for name in self.species).items():
            if count > 1:
                raise InputError(f"The species {name!r} is chosen twice. Give each name once.")
        if self.gap_margin > MAX_GAP_MARGIN:
            raise InputError(f"gap_margin is {self.gap_margin:,}; the limit is {MAX_GAP_MARGIN:,}.")

    def to_scan_selection(self) -> Self:
        """Reset the options that apply only when shards are merged, and so need no new scan."""
        return replace(
            self, mask=(), exclude=(), include=(), chromosomes=(), aliases=None, gap_margin=0
        )

    @cached_property
    def scan_digest(self) -> str:
        """A digest that is equal for selections that give the same shards."""
        return hashlib.sha256(repr(self.to_scan_selection()).encode()).hexdigest()
