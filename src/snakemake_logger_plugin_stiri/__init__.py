"""What `stiri run` shows on the terminal: one line per job, and one message for a failure.

Snakemake's full log goes to .snakemake/log/, and to the terminal under -n or --verbose.
"""

import datetime
import logging
import sys
import time
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from stiri.workflow.failures import format_disk_error, format_failure

_STARTUP_PREFIXES = (
    "Updating checkpoint",
    "Assuming unrestricted",
    "Building DAG",
    "Conda environments:",
    "Using ",
    "host: ",
)
_FAILURE_ECHOES = (
    "CalledProcessError",
    "At least one job",
    "Exiting because",
    "Shutting down",
)


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        settings = self.common_settings
        self._is_verbose = settings.dryrun or settings.verbose or settings.printshellcmds
        self._start_time = time.monotonic()
        self._finished_count = self._job_count = 0
        self._printed: set[str] = set()
        # Otherwise each line that a full disk keeps out of Snakemake's log file prints a traceback.
        logging.raiseExceptions = False

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record) if self._is_verbose else self._format_briefly(record)
        if text and text != "None":
            print(text, file=sys.stdout if self.common_settings.dryrun else sys.stderr, flush=True)

    def _deduplicate(self, text: str) -> str | None:
        text = format_disk_error(text)
        if text in self._printed:
            return None
        self._printed.add(text)
        return text

    def _format_briefly(self, record: Any) -> str | None:
        event = getattr(record, "event", None)
        if event == LogEvent.RUN_INFO:
            self._job_count = record.stats["total"]
        elif event == LogEvent.PROGRESS:
            self._finished_count, self._job_count = record.done, record.total
        elif event == LogEvent.JOB_INFO and record.log:
            elapsed = datetime.timedelta(seconds=round(time.monotonic() - self._start_time))
            job = record.rule_msg or " ".join([record.rule_name, *record.wildcards.values()])
            return f"[{elapsed}, {self._finished_count}/{self._job_count} done] {job}"
        elif event == LogEvent.JOB_ERROR and record.log:
            return self._deduplicate(format_failure(record.log, record.rule_msg))
        elif record.levelno >= logging.WARNING:
            text = self.format(record)
            is_echo = any(echo in text for echo in _FAILURE_ECHOES)
            return None if is_echo else self._deduplicate(text)
        elif (
            event is None
            and not self._job_count
            and not record.getMessage().startswith(_STARTUP_PREFIXES)
        ):
            return self.format(record)
        return None
