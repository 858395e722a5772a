"""Correlate each covariate's means with the indices."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.files.tables import read_table, write_table
    from stiri.statistics.covariates import REQUIRED_COLUMNS, build_correlation_table

    tiles = read_table(snakemake.input.tiles, REQUIRED_COLUMNS)
    correlations = build_correlation_table(tiles, read_table(snakemake.input.means))
    write_table(correlations, snakemake.output.correlations)
