"""Copy a VCF with the ancestral alleles of all its pieces."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output, resolve_input_path

with redirect_job_output(snakemake):
    from stiri.alignment.store.store import Store
    from stiri.ancestors.polarisation import write_polarised_variants
    from stiri.files.atomic import write_atomically
    from stiri.files.tables import write_table
    from stiri.workflow.saved_pieces import load_pieces

    inputs, outputs = snakemake.input, snakemake.output
    store, path = Store(inputs.columns), resolve_input_path(inputs.variants[0])
    with write_atomically(outputs.variants) as temporary_path:
        table = write_polarised_variants(store, path, load_pieces(inputs.batches), temporary_path)
    write_table(table, outputs.calls)
