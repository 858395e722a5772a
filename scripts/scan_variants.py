"""Locate a VCF's SNPs on the reference, and check its assembly."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output, resolve_input_path

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import Store
    from stiri.ancestors.snps import scan_variants
    from stiri.files.records import write_json

    inputs, outputs = snakemake.input, snakemake.output
    aliases = str(resolve_input_path(inputs.aliases[0])) if inputs.aliases else None
    path = resolve_input_path(inputs.variants[0])
    scan = scan_variants(Store(inputs.columns), path, aliases, Path(outputs.snps))
    write_json({"piece_count": scan.piece_count}, outputs.plan)
    write_json(scan.warnings, outputs.warnings)
