"""`stiri reconstruct`."""

from functools import partial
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
lazy from stiri.alignment.inspection.inventory import list_species
lazy from stiri.ancestors.whole_runs import reconstruct_alignment
lazy from stiri.report.terminal import format_call_lines


@click.command()
@alignment_argument
@tree_option
@click.option(
    "--branch",
    "branches",
    multiple=True,
    metavar="NAME",
    help="A leaf, or an inner branch like A+B; by default every identifiable one. Repeatable.",
)
@click.option(
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIRECTORY",
    help="Where to write each branch's files.",
)
@add_options("species_aliases", "outgroup", "species", *SITE_OPTION_NAMES)
def reconstruct(
    alignment: tuple[str, ...], tree: str, branches: tuple[str, ...], output: Path, **values: Any
) -> None:
    """Write a branch's ancestor and substitutions, in reference coordinates.

    BRANCH.ancestor.fa.gz is the node at the branch's upper end, in upper case where it is
    confident. BRANCH.substitutions.tsv.gz lists the changes with their probabilities. Both are
    indexed. Masks only choose the sites that rates are fitted on: calls are made inside them too.

    \b
    Example:
      stiri reconstruct chr22.maf.gz --tree '((hg38,panTro5),rheMac8)' \\
          --mask genes.gtf.gz --branch hg38 --output ancestors
    """
    config = parse_analysis_config(tree, values, lambda: list_species(alignment))
    progress = partial(show_progress, label="Reconstructing", unit=" pieces")
    table = reconstruct_alignment(alignment, config, branches, output, progress)
    click.echo("\n".join(format_call_lines(table.to_dict("records"))), err=True)
