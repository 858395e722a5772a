"""The declaration of options.

An option is a field of a frozen dataclass, made by `define_option`. The field gives its name, type
and default, and its metadata the parser and description. A config's schema, the command line's
options and the API's keyword arguments all follow from those fields.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, NamedTuple

from stiri.config import parsing
from stiri.errors import InputError, add_error_context, format_suggestion


class ValueType(NamedTuple):
    """How an option's value is parsed, and its placeholder in a command's help."""

    parse: Callable[[Any], Any]
    metavar: str = ""


TEXT = ValueType(parsing.parse_text, "NAME")
NAMES = ValueType(parsing.parse_names, "A,B,C")
FILE = ValueType(parsing.parse_text, "FILE")
FILES = ValueType(parsing.parse_list, "FILE")
FLAG = ValueType(parsing.parse_flag)
INTEGER = ValueType(parsing.parse_integer, "N")
SIZE = ValueType(parsing.parse_size, "SIZE")
LENGTH = ValueType(parsing.parse_length, "N")


def create_choice_type(*choices: str) -> ValueType:
    return ValueType(partial(parsing.parse_choice, choices=choices), f"[{'|'.join(choices)}]")


class Option(NamedTuple):
    value_type: ValueType
    description: str
    default: Any


def define_option(value_type: ValueType, description: str, default: Any = None) -> Any:
    """Return the dataclass field of an option."""
    return field(default=default, metadata={"option": Option(value_type, description, default)})


def get_options(*record_types: type) -> dict[str, Option]:
    """Return the options that some dataclasses declare, by name."""
    all_fields = (item for record_type in record_types for item in fields(record_type))
    return {item.name: item.metadata["option"] for item in all_fields if item.metadata}


def is_unset(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value)


def parse_options(values: Mapping[Any, Any], options: Mapping[str, Option]) -> dict[str, Any]:
    """Parse `values`, and drop those that are unset.

    Raises:
        InputError: For an invalid value, or a key that is not among `options`.
    """
    parsed = {}
    for key, value in values.items():
        if key not in options:
            suggestion = format_suggestion(str(key), options, "Keys")
            raise InputError(f"{key!r} is not a key here. {suggestion}")
        if not is_unset(value):
            with add_error_context(key):
                parsed[key] = options[key].value_type.parse(value)
    return parsed


def select_values(values: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in keys}


@dataclass(frozen=True)
class OptionRecord:
    """A dataclass whose options are parsed on construction. An unset one takes its default."""

    def __post_init__(self) -> None:
        options = get_options(type(self))
        parsed = parse_options(select_values(vars(self), options), options)
        for key, option in options.items():
            object.__setattr__(self, key, parsed.get(key, option.default))

    def get_values(self) -> dict[str, Any]:
        """Return the values of the options, by name."""
        return select_values(vars(self), get_options(type(self)))
