"""Reading and writing tab-separated tables, in which users' names stay text."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

lazy import pandas as pd

from stiri.errors import InputError
from stiri.files.atomic import write_atomically
from stiri.files.formulas import escape_formula, unescape_formula

# Columns that hold users' names: a chromosome called 01 or NA must be read back unchanged.
NAME_COLUMNS = (
    *("dataset", "chrom", "branch", "region", "species", "covariate", "note", "class"),
    *(
        "fitted_with",
        "spans",
        "second_outgroup",
        "versus_class",
        "versus_branch",
        "group",
        "group_fit",
    ),
)
# Columns that hold text from a fixed set of values.
WORD_COLUMNS = (
    *("status", "model", "method", "section", "quantity", "left", "from", "right", "to"),
    *("stationary", "reversible"),
)
_INTEGER_COLUMNS = ("tile", "start", "end", "columns", "whole")
# Columns of names that may be empty, where R writes NA.
_OPTIONAL_NAME_COLUMNS = ("fitted_with", "spans", "second_outgroup")


def build_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """Return a table with the dtypes of `read_table`. A key that a row lacks is a missing value."""

    def build_column(name: str) -> Any:
        if name in NAME_COLUMNS or name in WORD_COLUMNS:
            return pd.array([row.get(name, "") for row in rows], "str")
        if name in _INTEGER_COLUMNS:
            return pd.array([row.get(name) for row in rows], "Int64")
        return pd.array([row.get(name, math.nan) for row in rows], "float64")

    return pd.DataFrame({name: build_column(name) for name in columns})


def _map_text(table: pd.DataFrame, convert: Callable[[str], str]) -> pd.DataFrame:
    """Return `table` with `convert` applied to its headers and its text cells."""
    table = table.rename(columns=lambda name: convert(name) if isinstance(name, str) else name)
    for index, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            column = table.iloc[:, index]
            texts = (value for value in column.unique() if isinstance(value, str))
            if changes := {text: convert(text) for text in texts if convert(text) != text}:
                table.isetitem(index, column.replace(changes).array)
    return table


def print_table(table: pd.DataFrame, stream: TextIO) -> None:
    _map_text(table, escape_formula).to_csv(
        stream, sep="\t", index=False, na_rep="NA", float_format="%.10g", lineterminator="\n"
    )


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("w") as stream:
        print_table(table, stream)


def read_table(path: str | Path, columns: list[str] | None = None) -> pd.DataFrame:
    """Read a table that stiri wrote. A column of names has no missing values, only text."""
    dtypes = dict.fromkeys(_INTEGER_COLUMNS, "Int64") | dict.fromkeys(NAME_COLUMNS, "str")
    try:
        header = pd.read_csv(path, sep="\t", nrows=0).columns
        missing = {name: ["NA", ""] for name in header if name not in NAME_COLUMNS}
        table = pd.read_csv(
            path, sep="\t", usecols=columns, dtype=dtypes, keep_default_na=False, na_values=missing
        )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, TypeError, OverflowError, EOFError) as error:
        raise InputError(
            f"{path} is not a table as stiri writes them: {_describe_parse_error(error)}."
        ) from error
    return _clear_missing_names(_map_text(table, unescape_formula))


def read_tables(paths: Iterable[str], columns: list[str] | None = None) -> pd.DataFrame:
    """Read one or more tables that share a header, as one."""
    return pd.concat([read_table(path, columns) for path in paths], ignore_index=True)


def _describe_parse_error(error: Exception) -> str:
    match error:
        case UnicodeError():
            return "it is not UTF-8 text"
        case pd.errors.EmptyDataError() | EOFError():
            return "it is empty or truncated"
        case pd.errors.ParserError():
            return (
                "a line has more fields than the first, which must be the header, or an open quote"
            )
    return (
        f"it lacks a column, or one of {', '.join(_INTEGER_COLUMNS)} has a cell that is not a "
        "whole number in plain digits"
    )


def _clear_missing_names(table: pd.DataFrame) -> pd.DataFrame:
    """Empty the NA cells of optional names, unless a species or a branch is called NA."""
    names = [name for name in _OPTIONAL_NAME_COLUMNS if name in table]
    if "branch" not in table or not names or (table["branch"] == "NA").any():
        return table
    is_missing = table[names] == "NA"
    if "second_outgroup" in names:
        # An outgroup need have no branch in the table, but it has shifts.
        is_missing["second_outgroup"] &= table.filter(regex="_shift$").isna().all(axis=1)
    return table.assign(**{name: table[name].mask(is_missing[name], "") for name in names})


def concatenate_tables(paths: Iterable[str], output_path: str) -> None:
    """Concatenate tables that share a header, as bytes, keeping only the first header."""
    with write_atomically(output_path) as temporary_path, temporary_path.open("wb") as stream:
        for path in paths:
            header, _, rows = Path(path).read_bytes().partition(b"\n")
            stream.write(rows if stream.tell() else header + b"\n" + rows)
