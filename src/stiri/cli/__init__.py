"""The `stiri` command. Each subcommand imports the numerical code lazily, so help is quick."""

import atexit
import os
import signal
import sys
import warnings
from functools import partial
from typing import Any

import click

from stiri.cli import (
    ancestor,
    columns,
    export,
    fit,
    init,
    inspect,
    polarise,
    reconstruct,
    run,
    simulate,
    summarise,
    tree,
)
from stiri.errors import MEMORY_MESSAGE, InputError
from stiri.gc_tuning import reduce_gc_frequency

_COMMANDS = [
    *(run.run, init.init, fit.fit, summarise.summarise, columns.columns, inspect.inspect),
    *(tree.tree, reconstruct.reconstruct, polarise.polarise, export.export),
    *(ancestor.ancestor, simulate.simulate),
]
# These write files, and remove the unfinished ones as an exception propagates.
_UNWINDING_COMMANDS = (run.run.name, init.init.name, simulate.simulate.name)


class _CommandGroup(click.Group):
    """Lists the commands in their given order, and shows users' mistakes without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda text, *_: click.echo(f"Warning: {text}", err=True)
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException(MEMORY_MESSAGE) from None


def _exit_on_signal(signal_number: int, _frame: Any) -> None:
    """An exception raised instead could crash the compiled code that it interrupts."""
    atexit._run_exitfuncs()  # These remove the temporary directories.
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)


@click.group(
    cls=_CommandGroup, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="stiri")
@click.pass_context
def main(context: click.Context) -> None:
    """Measure how far DNA substitution is from stationary and from time-reversible.

    \b
    Example, on simulated genomes:
      stiri run --cores 2
    """
    # Tables are UTF-8 even where PYTHONIOENCODING or PYTHONUTF8=0 says otherwise.
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    reduce_gc_frequency()
    # The matrices are too small to gain from threads, which cost time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if context.invoked_subcommand not in _UNWINDING_COMMANDS:
        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(signal_number) != signal.SIG_IGN:
                previous_handler = signal.signal(signal_number, _exit_on_signal)
                context.call_on_close(partial(signal.signal, signal_number, previous_handler))
