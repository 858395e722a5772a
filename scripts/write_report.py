"""Write the page that gives every dataset's answers."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.report.page import write_report
    from stiri.report.saved_results import read_results

    write_report(
        read_results(map(Path, snakemake.input.tables)),
        list(map(Path, snakemake.input.figures)),
        list(map(Path, snakemake.input.paper)),
        Path(snakemake.output.page),
    )
