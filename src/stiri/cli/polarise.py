"""`stiri polarise`."""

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
lazy from stiri.ancestors.whole_runs import polarise_alignment
lazy from stiri.report.terminal import format_call_lines


@click.command()
@alignment_argument
@tree_option
@click.option(
    "--variants",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="VCF or BCF, called on the alignment's reference.",
)
@click.option(
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The annotated copy: .vcf, .vcf.gz or .bcf.",
)
@add_options("species_aliases", "outgroup", "species", *SITE_OPTION_NAMES)
def polarise(
    alignment: tuple[str, ...], tree: str, variants: Path, output: Path, **values: Any
) -> None:
    """Add each SNP's ancestral allele to a VCF, as INFO AA, AA_prob and AA_post.

    Neither allele frequencies nor the reference's own base are used. An existing AA is replaced,
    and removed where there is no call. Masks only choose the sites that rates are fitted on.

    \b
    Example:
      stiri polarise chr22.maf.gz --tree '((hg38,panTro5),rheMac8)' \\
          --variants snps.vcf.gz --output polarised.vcf.gz
    """
    config = parse_analysis_config(tree, values, lambda: list_species(alignment))
    progress = partial(show_progress, label="Polarising", unit=" pieces")
    table = polarise_alignment(alignment, config, variants, output, progress)
    click.echo("\n".join(format_call_lines(table.to_dict("records"))), err=True)
