"""`stiri tree`."""

import sys
import warnings
from typing import Any

import click

from stiri.cli.options import SITE_OPTION_NAMES, add_options, alignment_argument, build_option
from stiri.config.selection import SiteSelection
lazy from stiri.alignment.inspection.inventory import list_species
lazy from stiri.alignment.inspection.quality import collect_input_warnings
lazy from stiri.alignment.inspection.similarity import sample_store
lazy from stiri.alignment.store.store import create_temporary_store
lazy from stiri.files.tables import print_table
lazy from stiri.trees import logdet


@click.command()
@alignment_argument
@build_option("species", help="The species to use, separated by commas; by default all.")
@build_option("outgroup", required=True)
@add_options(*SITE_OPTION_NAMES)
@click.option("--distances", is_flag=True, help="Print the log-det distances instead of the tree.")
def tree(alignment: tuple[str, ...], outgroup: str, distances: bool, **values: Any) -> None:
    """Print the neighbour-joining tree of log-det distances, as Newick.

    These distances assume neither stationarity nor reversibility. Each pair is measured on the
    columns that the two share. A warning says if the data do not resolve the tree.

    \b
    Example:
      stiri tree apes.maf.gz --outgroup Ppyg
    """
    values["species"] = values["species"] or list_species(alignment)
    selection = SiteSelection(**values)
    logdet.check_outgroup(selection.species, outgroup)
    store = create_temporary_store(alignment, selection)
    for warning in collect_input_warnings(store, ()):
        warnings.warn(warning, stacklevel=1)
    sample = sample_store(store)
    if distances:
        table = logdet.build_distance_table(sample, selection.species)
        print_table(table.reset_index(allow_duplicates=True), sys.stdout)
    else:
        click.echo(logdet.infer_tree_with_warnings(sample, selection.species, outgroup).newick())
