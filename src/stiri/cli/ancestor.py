"""`stiri ancestor`."""

import sys
from typing import Any

import click
lazy from Bio import SeqIO

from stiri.cli.options import (
    SITE_OPTION_NAMES,
    add_options,
    alignment_argument,
    build_option,
    show_progress,
    tree_option,
)
from stiri.config.analysis import AUTO_TILE_SIZE, parse_analysis_config
from stiri.errors import InputError
lazy from stiri.alignment.inspection.inventory import list_species
lazy from stiri.alignment.tiling import read_tiles
lazy from stiri.paper.ancestors import sample_ancestors


@click.command()
@alignment_argument
@tree_option
@add_options("species_aliases", "outgroup")
@build_option("tile_size", help="Like 50000, 50kb or 1e6; by default all the input is one tile.")
@add_options("tile_by", *SITE_OPTION_NAMES, "ancestor_update", "seed")
def ancestor(alignment: tuple[str, ...], tree: str, **values: Any) -> None:
    """Print a sampled sequence of two sisters' ancestor, as FASTA.

    It is MCML's last draw under the CpG model: one plausible sequence, not the likeliest. Each tile
    is a record of its usable columns, with one N wherever two of them are not neighbours.
    For the likeliest ancestor in reference coordinates, use `stiri reconstruct`.

    \b
    Example:
      stiri ancestor chr22.maf.gz --tree '((hg38,panTro5),rheMac8)' \\
          --tile-size 1Mb > ancestor.fa
    """
    config = parse_analysis_config(
        tree, values | {"method": "paper"}, lambda: list_species(alignment)
    )
    options = config.options
    if options.tile_size == AUTO_TILE_SIZE:
        raise InputError("--tile-size cannot be auto here. Give a size, such as 1Mb.")
    tiles = read_tiles(alignment, config.selection, options.tile_size, options.tile_by)
    SeqIO.write(sample_ancestors(show_progress(tiles), config.settings), sys.stdout, "fasta")
