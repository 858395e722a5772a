"""Fit the six independent-site models to one batch of tiles."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.config.fit_settings import FitSettings
    from stiri.files.tables import write_table
    from stiri.paper.comparison import compare_models
    from stiri.workflow.planned_tiles import load_tile_batch, read_checked_tree

    tree = read_checked_tree(snakemake.input).tree
    tiles = load_tile_batch(snakemake.input, tree, snakemake.wildcards.batch)
    settings = FitSettings(tree, method=snakemake.params.method, site_rates="uniform")
    write_table(compare_models(tiles, settings), snakemake.output.table)
