"""Parsers for option values, shared by configs, the command line and the API.

Each accepts a value as a user may type it, and also its own result. Any other value raises
InputError.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from decimal import Decimal
from typing import Any

from stiri.errors import InputError, add_error_context, format_suggestion

MAX_POSITION = 10**12

_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
_SIZE = re.compile(
    r"(?P<number>\d{1,3}(?:[,_ ]\d{3})+|\d+(?:\.\d+)?(?:e\+?\d{1,2})?) ?(?P<unit>[kmg]?)(?:bp?)?"
)


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def parse_text(value: Any) -> str:
    """Return one name or path as text."""
    if _is_collection(value):
        raise InputError(f"expected one value, found {value!r}.")
    return os.fsdecode(value) if isinstance(value, os.PathLike | bytes) else str(value)


def parse_list(value: Any) -> tuple[str, ...]:
    """Return the items of a list as text. A single value stands for a list of one."""
    if isinstance(value, Mapping):
        raise InputError(f"expected a list, found {value!r}.")
    items = value if _is_collection(value) else [value]
    return tuple(parse_text(item) for item in items if item is not None)


def parse_names(value: Any) -> tuple[str, ...]:
    """Return names from a list, or from text that separates them by commas or else semicolons."""
    if not isinstance(value, str):
        return parse_list(value)
    return tuple(filter(None, map(str.strip, value.split("," if "," in value else ";"))))


def parse_mapping(value: Any, parse_item: Callable[[Any], Any] = parse_text) -> dict[str, Any]:
    """Return a mapping with text keys and parsed values, without the keys that have no value."""
    if not isinstance(value, Mapping):
        raise InputError(f"expected lines of 'key: value', found {value!r}.")
    parsed = {}
    for key, item in value.items():
        if item is not None:
            with add_error_context(str(key)):
                parsed[str(key)] = parse_item(item)
    return parsed


def parse_choice(value: Any, choices: Collection[str]) -> str:
    """Return the one of `choices` that equals `value`, ignoring case and spaces."""
    choice = "".join(parse_text(value).lower().split())
    if choice not in choices:
        suggestion = format_suggestion(str(value), choices, "Choices")
        raise InputError(f"{value!r} is not known. {suggestion}")
    return choice


def parse_flag(value: object) -> bool:
    """Return a boolean from itself, or from `yes`, `off`, `1` and the like."""
    if (flag := _FLAGS.get(str(value).strip().lower())) is None:
        raise InputError(f"expected true or false, found {value!r}.")
    return flag


def parse_integer(value: object, minimum: int = 0) -> int:
    text = str(value).strip()
    if not re.fullmatch(r"[-+]?[0-9]{1,100}", text) or int(text) < minimum:
        raise InputError(f"expected a whole number of at least {minimum}, found {value!r}.")
    return int(text)


def parse_size(size: object) -> int:
    """Return a positive integer from `50000`, `50,000`, `5e4`, `50kb` or `0.05 Mb`."""
    match = _SIZE.fullmatch(" ".join(str(size).lower().split()))
    # 50.000 is fifty thousand in much of the world, and 1,500 kb is one and a half.
    is_ambiguous = match and re.fullmatch(
        r"\d{1,3},\d{3}" if match["unit"] else r"\d{1,3}\.\d{3}", match["number"]
    )
    if match and not is_ambiguous:
        scale = 1000 ** ("", "k", "m", "g").index(match["unit"])
        value = Decimal(re.sub("[,_ ]", "", match["number"])) * scale
        if 0 < value <= MAX_POSITION and value == int(value):
            return int(value)
    raise InputError(f"{size!r} is not a size. Write a whole number, like 50000, 50kb or 1e6.")


def parse_length(length: object) -> int:
    """Return a size, or 0."""
    return 0 if str(length).strip() in ("0", "0.0") else parse_size(length)
