"""`stiri simulate`: genomes whose true rates are known."""

import shlex
from pathlib import Path

import click

from stiri.cli.options import build_option
from stiri.config.parsing import parse_size
from stiri.config.workflow import SCENARIO_NAMES
from stiri.errors import InputError
lazy from stiri.synthetic.directory import write_simulated_dataset
lazy from stiri.synthetic.genome import SimulationSettings


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--scenario",
    type=click.Choice(SCENARIO_NAMES, case_sensitive=False),
    default="fly",
    show_default=True,
    help="The paper's rates for flies, or for humans; or the 192 rates measured in humans.",
)
@click.option(
    "--chromosome",
    "chromosomes",
    multiple=True,
    default=["chr1=3Mb"],
    show_default=True,
    metavar="NAME=SIZE",
    help="A chromosome and its usable columns; may be repeated.",
)
@build_option("species", help="Other names for the two sisters and the outgroup.")
@build_option("reference", help="The species that is annotated; by default the first.")
@build_option("seed", help="The seed of the simulation.")
def simulate(
    directory: Path,
    scenario: str,
    chromosomes: tuple[str, ...],
    species: tuple[str, ...],
    reference: str | None,
    seed: int,
) -> None:
    """Simulate three genomes: write MAF, annotation, the truth and a config in DIRECTORY.

    \b
    Example:
      stiri simulate sim --scenario human --chromosome chr1=5Mb --chromosome chr2=3Mb
      stiri run --configfile sim/config.yaml
    """
    sizes = {}
    for chromosome in chromosomes:
        name, _, size = chromosome.rpartition("=")
        if not name or name in sizes:
            raise InputError(f"--chromosome {chromosome}: give each name once, like chr1=5Mb.")
        sizes[name] = parse_size(size)
    write_simulated_dataset(
        SimulationSettings(scenario, species, reference, seed), sizes, directory
    )
    config = shlex.quote(str(directory / "config.yaml"))
    click.echo(
        f"Wrote simulated genomes. Analyse them with: stiri run --configfile {config}", err=True
    )
