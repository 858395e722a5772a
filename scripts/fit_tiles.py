"""Fit one batch of tiles, with their standard errors, tests and nulls."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.analysis import fit_tiles
    from stiri.config.fit_settings import FitSettings
    from stiri.files.tables import write_table
    from stiri.statistics.counts import write_counts
    from stiri.workflow.planned_tiles import load_tile_batch, read_checked_tree, read_classes

    checked_tree = read_checked_tree(snakemake.input)
    tiles = load_tile_batch(snakemake.input, checked_tree.tree, snakemake.wildcards.batch)
    settings = FitSettings(checked_tree.tree, **snakemake.params.settings)
    fitted = fit_tiles(
        tiles, settings, checked_tree.neighbourhoods, classes=read_classes(snakemake.input)
    )
    write_table(fitted.table, snakemake.output.table)
    write_counts(fitted.counts, snakemake.output.counts)
