"""Compile the readers' kernels once, before many jobs need them."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import compile_reader_kernels

    compile_reader_kernels()
