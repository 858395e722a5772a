"""`stiri run`: the whole workflow, in the current directory."""

from pathlib import Path

import click

from stiri.config.workflow import PRESETS
lazy from stiri.workflow.launch import launch_workflow


@click.command(context_settings={"ignore_unknown_options": True})
@click.option(
    "--configfile",
    "config_files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your config; `stiri init` writes one to edit.",
)
@click.option(
    "--preset", type=click.Choice(PRESETS, case_sensitive=False), help="A built-in config."
)
@click.argument(
    "arguments", nargs=-1, type=click.UNPROCESSED, metavar="[CONFIG.yaml] [SNAKEMAKE'S OPTIONS]"
)
def run(config_files: tuple[Path, ...], preset: str | None, arguments: tuple[str, ...]) -> None:
    """Run the workflow, from alignments to results/report.html.

    With no config named it takes config.yaml or config/config.yaml, and with neither it runs
    the simulated example. Only what is missing or out of date is made, so the same command
    resumes a stopped run. Other options go to Snakemake, such as --cores N (all by default),
    --dry-run, --config KEY=VALUE, --profile slurm and --sdm conda.

    \b
    Examples:
      stiri run config.yaml --cores 4
      stiri run --preset paper --config method=fast --dry-run
    """
    launch_workflow(list(config_files), preset, list(arguments))
