"""`stiri export`."""

import sys
from pathlib import Path

import click

lazy from stiri.report.export import EXPORTS, read_spectra


@click.command()
@click.argument("spectrum_tsv", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--format",
    "format_name",
    required=True,
    type=click.Choice(["sbs96", "sbs96-opportunities", "slim"], case_sensitive=False),
    help="The events of the 96 types, the sites open to them, or a 64 x 4 matrix of rates.",
)
@click.option(
    "--class", "site_class", default="all", show_default=True, metavar="NAME", help="Which sites."
)
@click.option("--branch", metavar="NAME", help="The only branch to print; slim takes one.")
def export(spectrum_tsv: Path, format_name: str, site_class: str, branch: str | None) -> None:
    """Print a spectrum.tsv for signature tools or for SLiM.

    Rates are per site over the whole branch: for SLiM, divide them by its generations.

    \b
    Example:
      stiri export results/apes/spectrum.tsv --format sbs96 > counts.tsv
    """
    column, print_spectra = EXPORTS[format_name]
    print_spectra(read_spectra(spectrum_tsv, column, site_class, branch), sys.stdout)
