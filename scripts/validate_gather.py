"""Gather the experiments' figures, and draw the QQ plots."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    import pandas as pd

    from stiri.files.tables import read_table, write_table
    from stiri.validation.qq_plots import draw_qq_plots

    write_table(pd.concat(map(read_table, snakemake.input.figures)), snakemake.output.checks)
    tiles = {Path(path).parent.name: read_table(path) for path in snakemake.input.tiles}
    draw_qq_plots(tiles, Path(snakemake.output.plot))
