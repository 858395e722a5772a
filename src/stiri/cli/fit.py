"""`stiri fit`."""

import sys
from pathlib import Path
from typing import Any

import click

from stiri.cli.options import (
    SITE_OPTION_NAMES,
    add_options,
    alignment_argument,
    show_progress,
    tree_option,
)
from stiri.config.analysis import parse_analysis_config
from stiri.config.classes import parse_class_options
lazy from stiri.alignment.inspection.inventory import list_species
lazy from stiri.files.manifest import check_outputs
lazy from stiri.files.tables import print_table
lazy from stiri.results import OUTPUT_FILE_NAMES, analyse_alignment


@click.command()
@alignment_argument
@tree_option
@add_options("species_aliases", "outgroup", "species", "focal", "model", "method", "site_rates")
@add_options("tile_size", "tile_by", *SITE_OPTION_NAMES)
@click.option(
    "--class",
    "plain_classes",
    multiple=True,
    metavar="NAME=KIND",
    help="Also fit these sites: intergenic, intron, fourfold, or a file of regions. Repeatable.",
)
@click.option(
    "--stranded-class",
    "stranded_classes",
    multiple=True,
    metavar="NAME=FILE",
    help="The same for regions that are read on their own strand.",
)
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIRECTORY",
    help="Write all the tables and the tree there, and print nothing.",
)
@add_options("ancestor_update", "seed")
def fit(
    alignment: tuple[str, ...],
    tree: str,
    plain_classes: tuple[str, ...],
    stranded_classes: tuple[str, ...],
    output: Path | None,
    **values: Any,
) -> None:
    """Print rates, indices and tests for each tile and branch.

    ALIGNMENT is MAF, EMF or aligned FASTA, compressed or not, or - for standard input.

    \b
    Example:
      stiri fit chr22.maf.gz --tree '((hg38,panTro5),rheMac8)' \\
          --mask genes.gtf.gz --tile-size 1Mb > tiles.tsv
    """
    classes = parse_class_options(plain_classes, stranded_classes)
    config = parse_analysis_config(
        tree, values | {"classes": classes}, lambda: list_species(alignment)
    )
    if output:
        check_outputs(output, OUTPUT_FILE_NAMES, [tree])
    results = analyse_alignment(alignment, config, show_progress)
    if output:
        results.write(output)
    else:
        print_table(results.tiles, sys.stdout)
