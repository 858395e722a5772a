"""The paths of the Snakefile, and of what a run writes in the working directory."""

from stiri.sources import WORKFLOW_ROOT

SNAKEFILE = WORKFLOW_ROOT / "Snakefile"
# Everything in these two directories is stiri's own. The rules spell them out.
WORK_DIRECTORY = "work/stiri"
LOG_DIRECTORY = "logs/stiri"
JOB_TABLE = "logs/jobs.tsv"
JOB_TABLE_HEADER = b"finished\tscript\tlog\twall_seconds\tcpu_seconds\tpeak_mb\n"


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))
