"""Merge the shards into a store, and map the masks to its reference."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.alignment.store.merge import merge_shards
    from stiri.files.records import read_json, write_json
    from stiri.workflow.planned_tiles import build_job_selection

    inputs, outputs = snakemake.input, snakemake.output
    selection = build_job_selection(inputs, snakemake.params.site_values)
    paths = {path.stem: path for batch in inputs.shards for path in Path(batch).glob("*.bin")}
    shards = [paths[name] for name in snakemake.params.shard_names]
    merge_shards(shards, selection, outputs.columns)
    write_json([read_json(shard.with_suffix(".json")) for shard in shards], outputs.alignments)
