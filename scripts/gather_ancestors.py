"""Join each branch's pieces into compressed and indexed files."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import Store
    from stiri.ancestors.ancestor_files import write_ancestor_files
    from stiri.files.tables import write_table
    from stiri.workflow.saved_pieces import load_pieces

    inputs, outputs = snakemake.input, snakemake.output
    pieces = {
        branch: load_pieces(inputs[f"batches_{index}"])
        for index, branch in enumerate(snakemake.params.branches)
    }
    table = write_ancestor_files(Store(inputs.columns), pieces, Path(outputs.directory))
    write_table(table, outputs.calls)
