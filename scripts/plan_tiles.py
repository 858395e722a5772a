"""Divide all sites and each class into tiles, and account for every reference base."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output, resolve_input_path

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import Store
    from stiri.annotation.site_classes import ClassInputs
    from stiri.config.analysis import AnalysisOptions
    from stiri.config.classes import SiteClass
    from stiri.dataset.plan import plan_dataset
    from stiri.files.records import write_json
    from stiri.files.tables import write_table
    from stiri.workflow.planned_tiles import build_job_selection, read_checked_tree

    inputs, params, outputs = snakemake.input, snakemake.params, snakemake.output
    store, checked_tree = Store(inputs.columns), read_checked_tree(inputs)
    counted_species = (
        checked_tree.get_neighbourhood_species(params.focal)
        if params.counts_focal_species
        else None
    )
    classes = [
        site_class._replace(
            sources=tuple(str(resolve_input_path(path)) for path in site_class.files)
            or site_class.sources
        )
        for site_class in map(SiteClass._make, params.classes)
    ]
    covariates = {name: str(resolve_input_path(path)) for name, path in params.covariates.items()}
    class_inputs = ClassInputs(classes, covariates, build_job_selection(inputs, params.site_values))
    options = AnalysisOptions(
        focal=params.focal, tile_size=params.tile_size, tile_by=params.tile_by
    )
    plan = plan_dataset(store, checked_tree, counted_species, options, class_inputs)
    write_table(plan.tiles, outputs.plan)
    write_json(plan.metadata.to_json(), outputs.classes)
    write_table(store.build_accounting_table(counted_species), outputs.accounting)
    write_table(store.build_losses_table(counted_species), outputs.losses)
