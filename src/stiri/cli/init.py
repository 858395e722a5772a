"""`stiri init`: a commented config to edit."""

import shlex
from pathlib import Path

import click

from stiri.config.workflow import PRESETS
from stiri.errors import InputError
lazy from stiri.config.loading import get_preset_path


@click.command()
@click.argument("path", default="config.yaml", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--preset", type=click.Choice(PRESETS), help="Start from a copy of this preset.")
def init(path: Path, preset: str | None) -> None:
    """Write a commented config to edit, at PATH (config.yaml by default).

    \b
    Example:
      stiri init
      stiri run config.yaml
    """
    template = get_preset_path(preset or "template").read_bytes()
    try:
        with path.open("xb") as stream:
            stream.write(template)
    except FileExistsError:
        raise InputError(
            f"{path} exists already. Name another file: stiri init NAME.yaml"
        ) from None
    command = f"stiri run --configfile {shlex.quote(str(path))}"
    click.echo(f"Wrote {path}. Edit it, then: {command}", err=True)
