"""Infer the tree or check the given one, and choose each branch's neighbourhood."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import Store
    from stiri.dataset.checked_tree import check_tree
    from stiri.files.records import write_json
    from stiri.trees.tree import parse_tree

    params = snakemake.params
    tree = parse_tree(params.tree) if params.tree else None
    checked_tree = check_tree(Store(snakemake.input.columns), tree, params.outgroup)
    write_json(checked_tree.to_json(), snakemake.output.tree)
