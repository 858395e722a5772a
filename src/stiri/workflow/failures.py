"""Messages that explain why a job failed."""

import errno
import os
import re
from collections.abc import Sequence
from pathlib import Path

# Starts the line of a job's log that gives a cause which the user can fix.
FAILURE_PREFIX = "Error: "
_LOG_TAIL_LINES = 20


def format_disk_error(message: str) -> str:
    """Replace any library's message about a full disk by one with the remedy."""
    if any(os.strerror(code) in message for code in (errno.ENOSPC, errno.EDQUOT)):
        return (
            f"{FAILURE_PREFIX}The disk is full, or its quota is used up: that of {Path.cwd()}, or "
            "of a cache. Free some space and run the same command again; finished steps are kept."
        )
    return message


def format_failure(log_paths: Sequence[str], executor_message: str | None = None) -> str:
    """Return a failed job's error message, or else the executor's reason and the end of a log."""
    # Slurm's plugin follows its reason with the whole sbatch command.
    reasons = [executor_message.partition("sbatch call:")[0].strip()] if executor_message else []
    for path in filter(Path.exists, map(Path, log_paths)):
        text = path.read_text(errors="replace")
        if match := re.search(rf"^{FAILURE_PREFIX}.*", text, re.M | re.S):
            return match[0].strip()
        if text.strip():
            tail = text.splitlines()[-_LOG_TAIL_LINES:]
            return "\n".join([*reasons, f"A job failed. The end of {path}:", *tail])
    fallback = f"A job failed or was killed, and {log_paths[0]} is empty."
    return FAILURE_PREFIX + (reasons[0] if reasons else fallback)
