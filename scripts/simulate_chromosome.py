"""Simulate one chromosome."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.synthetic.genome import SimulationSettings, write_chromosome

    chrom, column_count = snakemake.params.chromosome
    alignment, genes = Path(snakemake.output.alignment), Path(snakemake.output.genes)
    write_chromosome(
        SimulationSettings(**snakemake.params.simulation), chrom, column_count, alignment, genes
    )
