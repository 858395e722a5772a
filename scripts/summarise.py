"""Summarise a dataset's tiles, with its warnings and any true values."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output, resolve_input_path

with redirect_job_output(snakemake):
    from stiri.analysis import require_fitted_tile
    from stiri.dataset.plan import PlanMetadata
    from stiri.files.records import read_json
    from stiri.files.tables import read_table, write_table
    from stiri.paper.cross_check import describe_disagreements
    from stiri.statistics.records import RunMetadata
    from stiri.statistics.summary import DatasetAssessment
    from stiri.workflow.planned_tiles import read_checked_tree

    inputs, params = snakemake.input, snakemake.params
    tiles, checked_tree = read_table(inputs.tiles), read_checked_tree(inputs)
    plan = PlanMetadata.from_json(read_json(inputs.classes))
    require_fitted_tile(tiles, [*checked_tree.warnings, *plan.warnings])
    disagreements = [
        warning
        for path in inputs.cross_check
        for warning in describe_disagreements(read_table(path))
    ]
    step_warnings = [text for path in inputs.warnings for text in read_json(path)]
    metadata = RunMetadata(
        tree=checked_tree.tree,
        focal=checked_tree.resolve_focal_branch(params.focal),
        is_simulated=params.simulated or plan.is_simulated,
        warnings={
            "cross_check": disagreements,
            "tree": checked_tree.warnings,
            # The plan has the warnings of a binned covariate too.
            "input": list(dict.fromkeys([*plan.warnings, *step_warnings])),
        },
        classes=plan.classes,
        dataset=snakemake.wildcards.dataset,
    )
    truth = read_table(resolve_input_path(inputs.truth[0])) if inputs.truth else None
    assessment = DatasetAssessment(tiles, metadata)
    write_table(assessment.build_summary(truth), snakemake.output.summary)
    write_table(assessment.build_branch_table(), snakemake.output.branches)
