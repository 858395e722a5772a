"""Reconstruct one branch in a batch of pieces of the reference."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import Store
    from stiri.ancestors.model import TreeModel
    from stiri.ancestors.reconstruction import Reconstructor, plan_pieces
    from stiri.workflow.planned_tiles import parse_batch
    from stiri.workflow.saved_pieces import save_pieces

    store, model = Store(snakemake.input.columns), TreeModel.read(snakemake.input.model)
    reconstructor = Reconstructor(store, model, snakemake.params.branch)
    batch = plan_pieces(store)[parse_batch(snakemake.wildcards.batch)]
    save_pieces(map(reconstructor.reconstruct_piece, batch), snakemake.output.pieces)
