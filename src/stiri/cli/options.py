"""Command-line options, built from the declarations in `stiri.config`."""

from collections.abc import Callable, Iterable
from typing import Any

import click
lazy from tqdm import tqdm

from stiri.config.analysis import ANALYSIS_OPTIONS
from stiri.config.options import FILE, FILES, FLAG, NAMES, get_options
from stiri.config.selection import SiteSelection
from stiri.errors import InputError

SITE_OPTION_NAMES = [name for name in get_options(SiteSelection) if name != "species"]

alignment_argument = click.argument(
    "alignment",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
tree_option = click.option(
    "--tree",
    required=True,
    metavar="NEWICK",
    help="The rooted tree, like '((A,B),C)'; its file; or auto, to infer it given --outgroup.",
)


def build_option(name: str, **overrides: Any) -> Callable[[Any], Any]:
    """Return the click option of a declared option. `overrides` go to `click.option`."""
    value_type, description, default = ANALYSIS_OPTIONS[name]

    def parse_value(_context: Any, _option: Any, value: Any) -> Any:
        try:
            value = ",".join(value) if value_type is NAMES else value
            return None if value is None else value_type.parse(value)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    is_repeatable = value_type in (FILES, NAMES)
    settings: dict[str, Any] = {
        "callback": parse_value,
        "help": description + (" Repeatable." if value_type is FILES else ""),
        "metavar": value_type.metavar or None,
        "multiple": is_repeatable,
        "is_flag": value_type is FLAG,
    }
    if value_type in (FILE, FILES):
        settings["type"] = click.Path(exists=True, dir_okay=False)
    if default:
        settings |= {"default": str(default), "show_default": True}
    return click.option(f"--{name.replace('_', '-')}", **settings | overrides)


def add_options(*names: str) -> Callable[[Any], Any]:
    """Return a decorator that adds these declared options to a command, in this order."""

    def decorate_command(command: Any) -> Any:
        for name in reversed(names):
            command = build_option(name)(command)
        return command

    return decorate_command


def show_progress[Item](
    items: Iterable[Item], total: int | None = None, label: str = "Fitting", unit: str = " tiles"
) -> Iterable[Item]:
    """Wrap `items` in a progress bar, which a terminal shows after two seconds."""
    return tqdm(items, label, total, unit=unit, disable=None, delay=2, leave=False)
