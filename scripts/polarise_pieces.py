"""Polarise a batch of pieces of a VCF's records."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import Store
    from stiri.ancestors.model import TreeModel
    from stiri.ancestors.polarisation import Polariser
    from stiri.ancestors.snps import load_snp_piece
    from stiri.workflow.planned_tiles import parse_batch
    from stiri.workflow.saved_pieces import save_pieces

    inputs, batch = snakemake.input, parse_batch(snakemake.wildcards.batch)
    polariser = Polariser(Store(inputs.columns), TreeModel.read(inputs.model))
    records = (load_snp_piece(inputs.snps, index) for index in range(batch.start, batch.stop))
    save_pieces(map(polariser.polarise_piece, records), snakemake.output.pieces)
