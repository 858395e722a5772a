"""`stiri columns`."""

import sys
import warnings
from typing import Any

import click

from stiri.cli.options import SITE_OPTION_NAMES, add_options, alignment_argument, build_option
from stiri.config.selection import SiteSelection
lazy from stiri.alignment.inspection.quality import collect_input_warnings
lazy from stiri.alignment.store.accounting import require_sites
lazy from stiri.alignment.store.runs import print_runs
lazy from stiri.alignment.store.store import create_temporary_store
lazy from stiri.files.tables import print_table


@click.command()
@alignment_argument
@build_option("species", required=True, help="The species to use, separated by commas.")
@add_options(*SITE_OPTION_NAMES)
@click.option(
    "--accounting", is_flag=True, help="Print instead why reference bases are used or dropped."
)
def columns(alignment: tuple[str, ...], accounting: bool, **values: Any) -> None:
    """Print the usable columns of an alignment.

    Each line is a run of neighbours: chromosome, 0-based start, end, and each species' bases.
    ALIGNMENT is MAF, EMF, aligned FASTA or the like, compressed or not; - is standard input.

    \b
    Example:
      stiri columns chr*.maf.gz --species hg38,panTro5,rheMac8 --mask genes.gtf.gz
    """
    store = create_temporary_store(alignment, SiteSelection(**values))
    require_sites(store.select_sites(), store.metadata)
    for warning in collect_input_warnings(store):
        warnings.warn(warning, stacklevel=1)
    if accounting:
        print_table(store.build_accounting_table(), sys.stdout)
    else:
        print_runs(store, sys.stdout.buffer)
