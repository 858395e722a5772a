"""The exception for users' mistakes, and helpers that format its messages."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

MEMORY_MESSAGE = (
    "There is not enough memory. Allow more, or use smaller tiles or fewer species. PHYLIP, NEXUS, "
    "Clustal, Stockholm and XMFA take up to three times their size, whereas MAF and aligned FASTA "
    "are streamed."
)


class InputError(ValueError):
    """A mistake in a user's files or options. The message names its location and the remedy."""


@contextmanager
def add_error_context(location: str) -> Iterator[None]:
    """Prefix `location` to the message of any InputError that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}".rstrip()) from None


def format_suggestion(name: str, choices: Iterable[str], label: str = "Found") -> str:
    """Return sentences that give the closest match to a mistyped `name` and list the choices."""
    by_casefold = {choice.casefold(): choice for choice in sorted(choices)}
    if not by_casefold:
        return ""
    matches = difflib.get_close_matches(name.casefold(), by_casefold, n=1, cutoff=0.5)
    suggestion = f"Did you mean {by_casefold[matches[0]]!r}? " if matches else ""
    return f"{suggestion}{label}: {format_truncated_list(list(by_casefold.values()), 20)}."


def format_truncated_list(names: Sequence[str], max_count: int = 5) -> str:
    """Return text such as `a, b and 7 more`."""
    remainder = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + remainder
