"""Pool the tiles' counts into rates, spectra, contrasts and the tree's branch lengths."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.dataset.plan import PlanMetadata
    from stiri.files.atomic import write_atomically
    from stiri.files.records import read_json
    from stiri.files.tables import read_table, write_table
    from stiri.statistics.comparisons import build_comparisons
    from stiri.statistics.counts import read_counts
    from stiri.workflow.planned_tiles import read_checked_tree

    inputs, outputs = snakemake.input, snakemake.output
    checked_tree = read_checked_tree(inputs)
    comparisons = build_comparisons(
        read_table(inputs.tiles),
        read_counts(inputs.counts),
        checked_tree.tree,
        checked_tree.resolve_focal_branch(snakemake.params.focal),
        PlanMetadata.from_json(read_json(inputs.classes)).overlaps,
    )
    write_table(comparisons.rates, outputs.rates)
    write_table(comparisons.spectrum, outputs.spectrum)
    write_table(comparisons.contrasts, outputs.contrasts)
    with write_atomically(outputs.tree) as temporary_path:
        temporary_path.write_text(f"{comparisons.tree}\n")
