"""Fail if any check of the validation did."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.files.tables import read_table
    from stiri.validation.checks import require_passed

    require_passed(read_table(snakemake.input.checks))
