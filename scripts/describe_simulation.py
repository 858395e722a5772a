"""Write a simulated genome's annotation and true values."""

from pathlib import Path

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.synthetic.genome import SimulationSettings, concatenate_annotations, write_truth

    concatenate_annotations(list(map(Path, snakemake.input.genes)), Path(snakemake.output.genes))
    write_truth(SimulationSettings(**snakemake.params.simulation), Path(snakemake.output.truth))
