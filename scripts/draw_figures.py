"""Draw a dataset's figures, and write its browser tracks."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.report.figures import write_figures
    from stiri.report.saved_results import read_results
    from stiri.report.tracks import write_tracks

    (results,) = read_results(map(Path, snakemake.input.tables))
    write_figures(results, Path(snakemake.output.figures))
    write_tracks(results, Path(snakemake.output.tracks))
