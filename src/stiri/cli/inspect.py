"""`stiri inspect`."""

from collections.abc import Sequence

import click

from stiri.cli.options import alignment_argument, build_option
lazy from stiri.alignment.inspection.inventory import Inventory

_MAX_LISTED_CHROMOSOMES = 30


def _print_aligned(table: Sequence[Sequence[object]]) -> None:
    """Print rows with the first column left-aligned and the others right-aligned."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*table, strict=True)]
    formats = [f"{{!s:<{widths[0]}}}", *(f"{{!s:>{width}}}" for width in widths[1:])]
    click.echo("\n".join("  ".join(formats).format(*row) for row in table))


@click.command()
@alignment_argument
@build_option(
    "reference",
    help="The species whose chromosomes and coverage to show; by default that of the first row.",
)
@click.option("--all", "show_all", is_flag=True, help="List every chromosome, however many.")
@build_option("species", help="Also compare every two of these, and show how much they all share.")
def inspect(
    alignment: tuple[str, ...], reference: str | None, show_all: bool, species: tuple[str, ...]
) -> None:
    """List an alignment's species, how near they are, and how they cover the reference.

    `coverage` is the share of the reference's aligned bases that lie in blocks with a species, and
    `aligned` the share opposite which it has a base. `differs` is the share of those bases that
    differ from the reference's. The last three columns say the same of its nearest species.

    \b
    Example:
      stiri inspect chr22.maf.gz
    """
    inventory = Inventory(alignment, reference)
    species_table, chromosomes = inventory.build_species_table(), inventory.build_chromosome_table()
    pair_table, shared_fraction = inventory.build_pair_table(species)
    click.echo(f"# {inventory.block_count:,} blocks of {len(species_table) - 1:,} species")
    _print_aligned(species_table)
    for name, genomes in inventory.find_merged_names().items():
        click.echo(f"# {name} may be several genomes, with longer names: {', '.join(genomes)}")
    if species:
        click.echo(f"\n# The chosen species all have a base at {shared_fraction} of the reference")
        _print_aligned(pair_table)
    click.echo(f"\n# Chromosomes of the reference, {inventory.reference}")
    listed = chromosomes if show_all else chromosomes[: _MAX_LISTED_CHROMOSOMES + 1]
    _print_aligned(listed)
    if len(listed) < len(chromosomes):
        click.echo(f"# and {len(chromosomes) - len(listed):,} more, which --all lists")
    if not inventory.is_reference_first_in_every_block():
        click.echo(
            f"\n# {inventory.reference} does not open every block, so other commands need "
            "--reference."
        )
