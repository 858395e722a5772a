"""Download a file if it is not in the cache, and link to it."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake) as print_on_terminal:
    from stiri.workflow.fetch import link_to_source

    params, link = snakemake.params, Path(snakemake.output.link)
    link_to_source(params.location, link, params.cache, print_on_terminal)
