"""Simulate and analyse one experiment, and measure what it must show."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.files.tables import write_table
    from stiri.validation.checks import check_experiment, run_experiment

    tiles = run_experiment(snakemake.wildcards.experiment)
    write_table(tiles, snakemake.output.tiles)
    write_table(check_experiment(snakemake.wildcards.experiment, tiles), snakemake.output.figures)
