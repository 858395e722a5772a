"""Issuing warnings about a user's input."""

import warnings
from collections.abc import Iterable
from pathlib import Path


def issue_warnings(messages: Iterable[str]) -> None:
    """Issue each message as a `UserWarning`, attributed to the line that called into stiri."""
    for message in messages:
        warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parent),))
