"""Copy finished files into a directory of results/, after deleting what they outdate."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.files.manifest import delete_files
    from stiri.workflow.publishing import publish_files

    inputs, params = snakemake.input, snakemake.params
    work, results = map(Path, params.roots)
    for name in params.outdates:
        delete_files(results / name)
    publish_files(
        work / params.directory,
        results / params.directory,
        map(Path, inputs.finished),
        map(Path, snakemake.output),
        keep=params.get("keep", ()),
    )
