"""Record what made a dataset's results."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.files.records import read_json, write_json
    from stiri.workflow.provenance import build_provenance, describe_file

    params = snakemake.params
    files = read_json(snakemake.input.alignments)
    files += [describe_file(Path(path)) for path in snakemake.input.other_files]
    record = build_provenance(params.config, params.locations, files, params.versions)
    write_json(record, snakemake.output.provenance)
