"""Concatenate the batches' tables as text, so that the bytes cannot depend on the batch size."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.files.tables import concatenate_tables

    concatenate_tables(snakemake.input.batches, snakemake.output.table)
