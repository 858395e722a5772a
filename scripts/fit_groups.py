"""Fit one batch of groups of tiles."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.analysis import fit_groups
    from stiri.config.fit_settings import FitSettings
    from stiri.files.tables import write_table
    from stiri.statistics.counts import write_counts
    from stiri.workflow.planned_tiles import load_group_batch, read_checked_tree, read_classes

    checked_tree = read_checked_tree(snakemake.input)
    groups = load_group_batch(snakemake.input, checked_tree.tree, snakemake.wildcards.batch)
    settings = FitSettings(checked_tree.tree, **snakemake.params.settings)
    fitted = fit_groups(
        groups, settings, checked_tree.neighbourhoods, read_classes(snakemake.input)
    )
    write_table(fitted.table, snakemake.output.table)
    write_counts(fitted.counts, snakemake.output.counts)
