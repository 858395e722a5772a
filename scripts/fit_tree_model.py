"""Fit the rates of every branch, from which ancestors are inferred."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import Store
    from stiri.ancestors.fitting import fit_tree_model, list_model_warnings
    from stiri.ancestors.precompilation import compile_ancestor_kernels
    from stiri.files.records import write_json
    from stiri.workflow.planned_tiles import read_checked_tree

    store = Store(snakemake.input.columns)
    model = fit_tree_model(store, read_checked_tree(snakemake.input))
    compile_ancestor_kernels(store, model)
    model.write(snakemake.output.model)
    write_json(list_model_warnings(model), snakemake.output.warnings)
