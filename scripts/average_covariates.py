"""Average each covariate over the planned tiles, and check its chromosome names."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output, resolve_input_path

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import Store
    from stiri.annotation.covariates import read_covariate
    from stiri.files.records import write_json
    from stiri.files.tables import read_table, write_table
    from stiri.statistics.covariates import build_covariate_table

    inputs = snakemake.input
    paths = dict(zip(snakemake.params.names, map(resolve_input_path, inputs.tracks), strict=True))
    aliases = str(resolve_input_path(inputs.aliases[0])) if inputs.aliases else None
    store = Store(inputs.columns)
    names = store.build_chromosome_names(aliases)
    warnings = [
        warning
        for path in paths.values()
        for warning in read_covariate(path).check_names(names, store.declared_lengths)
    ]
    means = build_covariate_table(read_table(inputs.plan), paths, store.reference, aliases)
    write_table(means, snakemake.output.means)
    write_json(warnings, snakemake.output.warnings)
