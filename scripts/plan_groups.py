"""Find the tiles that are too small alone, and join them in groups."""

from __main__ import snakemake
from stiri.workflow.job import redirect_job_output

with redirect_job_output(snakemake):
    from stiri.files.records import write_json
    from stiri.files.tables import read_tables
    from stiri.statistics.groups import PLANNING_COLUMNS, describe_group_sizes, find_groups

    groups = find_groups(read_tables(snakemake.input.batches, PLANNING_COLUMNS))
    write_json(groups, snakemake.output.groups)
    write_json(describe_group_sizes(groups), snakemake.output.sizes)
