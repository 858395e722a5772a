"""Read one alignment file, or a batch of small ones, into a shard and a description each."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output, resolve_input_path

with redirect_job_output(snakemake):
    from stiri.alignment.store.shard import scan_file
    from stiri.config.selection import SiteSelection
    from stiri.files.records import write_json
    from stiri.workflow.provenance import describe_file

    selection, directory = (
        SiteSelection(**snakemake.params.selection),
        Path(snakemake.output.shards),
    )
    paths = map(resolve_input_path, snakemake.input.alignments)
    for path, name in zip(paths, snakemake.params.shard_names, strict=True):
        sha256 = scan_file(path, selection, directory / f"{name}.bin")
        write_json(describe_file(path, sha256), directory / f"{name}.json")
