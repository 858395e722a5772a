"""Reading the small text files that users type: configs and trees."""

import json
from pathlib import Path

from stiri.errors import InputError

MAX_TEXT_BYTES = 20_000_000


def read_text(path: Path) -> str:
    """Read a small file in UTF-8, 16 or 32. Bytes of another encoding become U+FFFD."""
    try:
        with path.open("rb") as stream:
            raw = stream.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > MAX_TEXT_BYTES:
        raise InputError(
            f"{path} exceeds the limit of {MAX_TEXT_BYTES // 10**6} MB for a tree or a config. "
            "Check that it is the right file."
        )
    return raw.decode(json.detect_encoding(raw), errors="replace")
