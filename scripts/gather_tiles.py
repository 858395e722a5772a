"""Concatenate the batches of tiles.tsv, and add the fits of the groups."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.files.tables import read_tables, write_table
    from stiri.statistics.groups import attach_groups
    from stiri.workflow.planned_tiles import read_groups

    inputs = snakemake.input
    fits = read_tables(inputs.group_batches) if inputs.group_batches else None
    tiles = attach_groups(read_tables(inputs.batches), read_groups(inputs), fits)
    write_table(tiles, snakemake.output.table)
