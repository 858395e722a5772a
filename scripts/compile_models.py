"""Compile the models' kernels once, before many jobs need them."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.analysis import compile_model_kernels

    compile_model_kernels()
