"""Fit a few tiles by both the fast method and the paper's."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.config.fit_settings import FitSettings
    from stiri.files.tables import write_table
    from stiri.paper.cross_check import run_cross_check
    from stiri.workflow.planned_tiles import load_tile_sample, read_checked_tree

    checked_tree = read_checked_tree(snakemake.input)
    tree = checked_tree.tree
    table, trace = run_cross_check(
        load_tile_sample(snakemake.input, tree, snakemake.params.tiles),
        FitSettings(tree, **snakemake.params.settings),
        focal=checked_tree.resolve_focal_branch(snakemake.params.focal),
    )
    write_table(table, snakemake.output.table)
    write_table(trace, snakemake.output.trace)
