"""Time stiri against other programs, check that their results agree, and print one table.

Needs Linux, and Debian's packages maffilter-examples, phast and time.
"""

import os

# Limit every program to one thread. NumPy reads these variables when it is imported.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

import tempfile
from functools import partial
from pathlib import Path

import ancestors
import click
import commands
import defaults
import fitting
import interfaces
import pandas as pd
import reading
import species

GROUPS = {
    "defaults": defaults.run_benchmarks,
    "species": species.run_benchmarks,
    "reading": reading.run_benchmarks,
    "fitting": fitting.run_benchmarks,
    "commands": commands.run_benchmarks,
    "interfaces": interfaces.run_benchmarks,
    "ancestors": ancestors.run_benchmarks,
    "paper-scale": commands.measure_paper_scale,
    "paper-scale-defaults": partial(commands.measure_paper_scale, has_default_model=True),
    "triplet-peer": defaults.measure_triplet_peer,
    "100-species": partial(species.measure_workflow, 100, 20),
    "500-species": partial(species.measure_workflow, 500, 1),
}
DEFAULT_GROUPS = ("defaults", "species", "reading", "fitting", "commands")


@click.command(help=__doc__)
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
def main(groups):
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for group in groups or DEFAULT_GROUPS:
            for row in GROUPS[group](Path(directory)):
                click.echo(f"{row.seconds:10.4f} s  {row.work}", err=True)
                rows.append(row)
    table = pd.DataFrame(rows).astype(dict.fromkeys(["peer_seconds", "ratio", "target"], float))
    table["met"] = (table["ratio"] >= table["target"]).where(table["target"].notna())
    click.echo(
        table.fillna({"peer": "", "agrees": ""}).to_string(
            index=False, na_rep="", float_format="{:.4g}".format
        )
    )
    if table["agrees"].eq(False).any():
        raise SystemExit("Some results disagree: see the rows in which `agrees` is False.")


if __name__ == "__main__":
    main()
