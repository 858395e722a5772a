"""Inputs that several benchmarks share: the real alignments, and single tiles."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from isal import igzip

from stiri.alignment.tiling import read_tiles
from stiri.config.selection import SiteSelection
from stiri.models.scenarios import SCENARIOS, evolve_leaves
from stiri.tile import Tile

EXAMPLE_DIRECTORY = Path("/usr/share/doc/maffilter/examples")
# The tree of the sequences that `write_fasta` writes for three species.
NEWICK = "((a,b),c)"
SMALL_TILE_SIZE, LARGE_TILE_SIZE = 50_000, 1_000_000


class RealAlignment(NamedTuple):
    """An alignment of Debian's maffilter-examples, from the reference species to the outgroup."""

    pattern: str
    species: tuple[str, ...]

    def find_path(self):
        if not (paths := sorted(EXAMPLE_DIRECTORY.glob(self.pattern))):
            raise SystemExit("The benchmarks need Debian's packages maffilter-examples and phast.")
        return paths[0]


REAL_ALIGNMENTS = {
    "apes": RealAlignment("Gorilla/*.maf.gz", ("Hsap", "Ptro", "Ppyg")),
    "four apes": RealAlignment("Gorilla/*.maf.gz", ("Hsap", "Ptro", "Ggor", "Ppyg")),
    "fungi": RealAlignment(
        "Ztritici/*.maf.gz", ("Ztritici_IPO323", "Zpseudotritici_53", "Zardabiliae_111")
    ),
}


def build_fit_arguments(source):
    """Return the arguments that run `stiri fit` on a real alignment of three species."""
    alignment = REAL_ALIGNMENTS[source]
    reference, sister, outgroup = alignment.species
    newick = f"(({reference},{sister}),{outgroup})"
    return ["fit", alignment.find_path(), "--tree", newick, "--reference", reference]


def build_tree_options(species, reference):
    """Return the options of `stiri tree`, with the last of `species` as the outgroup."""
    return ["--species", ",".join(species), "--outgroup", species[-1], "--reference", reference]


def format_options(config):
    """Format config keys as command-line options."""
    return [f"--{key.replace('_', '-')}={value}" for key, value in config.items()]


@cache
def load_tile(source, column_count):
    """Return the tenth whole tile of a real alignment, or a tile of `simulated SCENARIO`."""
    if alignment := REAL_ALIGNMENTS.get(source):
        selection = SiteSelection(alignment.species, alignment.species[0])
        tiles = read_tiles(alignment.find_path(), selection, column_count)
        return [tile for tile in tiles if not tile.is_short][9]
    scenario = SCENARIOS[source.removeprefix("simulated ")]
    bases = evolve_leaves(scenario, column_count, np.random.default_rng(9))
    return Tile(1, source, 0, column_count, bases, np.arange(column_count) > 0)


def write_fasta(tile, directory):
    """Write a tile's sequences under the names a, b, c and d, and return the file's path."""
    path = directory / "tile.fa"
    sequences = (np.frombuffer(b"ACGT", np.uint8)[bases].tobytes().decode() for bases in tile.bases)
    path.write_text(
        "".join(f">{name}\n{sequence}\n" for name, sequence in zip("abcd", sequences, strict=False))
    )
    return path


def write_gzip(path, chunks):
    """Compress `chunks` of bytes to `path` unless it exists, and return `path`."""
    if not path.exists():
        temporary_path = path.with_suffix(".partial")
        with igzip.open(temporary_path, "wb") as stream:
            stream.writelines(chunks)
        temporary_path.replace(path)
    return path
