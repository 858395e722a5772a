"""Draw the paper's figures, and write its table."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.report.paper import write_paper
    from stiri.report.saved_results import read_results

    write_paper(read_results(map(Path, snakemake.input.tables)), Path(snakemake.output.directory))
