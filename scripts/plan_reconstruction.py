"""Check the branches to reconstruct, and count the pieces of the reference."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import Store
    from stiri.ancestors.reconstruction import plan_pieces
    from stiri.config.trees import resolve_branches
    from stiri.files.records import write_json
    from stiri.workflow.planned_tiles import read_checked_tree

    resolve_branches(read_checked_tree(snakemake.input).tree, snakemake.params.branches)
    pieces = plan_pieces(Store(snakemake.input.columns))
    write_json({"piece_count": len(pieces)}, snakemake.output.plan)
