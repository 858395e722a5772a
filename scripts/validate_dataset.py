"""Simulate a dataset, analyse it through the API, and measure what the results must show."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.files.tables import write_table
    from stiri.validation.checks import run_dataset_experiment

    write_table(run_dataset_experiment(snakemake.wildcards.experiment), snakemake.output.figures)
