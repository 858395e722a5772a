"""`stiri summarise`."""

import sys
from typing import Any

import click

from stiri.cli.options import add_options
lazy from stiri import api
lazy from stiri.files.tables import print_table


@click.command()
@click.argument("tiles", type=click.Path(exists=True, dir_okay=False))
@click.option("--tree", metavar="NEWICK", help="The run's tree, or its file, to record and check.")
@add_options("species_aliases", "outgroup", "focal", "simulated")
def summarise(tiles: str, tree: str | None, **values: Any) -> None:
    """Print the genome-wide estimates and verdicts of a saved table of tiles.

    TILES is a tiles.tsv from the workflow or from `stiri fit`, of any version, or some of its rows.

    \b
    Example:
      stiri summarise tiles.tsv > summary.tsv
    """
    summary = api.summarise(tiles, tree, **values)
    for warning in summary.loc[summary["section"] == "warning", "note"]:
        click.echo(f"Warning: {warning}", err=True)
    print_table(summary, sys.stdout)
