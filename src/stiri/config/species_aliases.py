"""The table that translates a tree's labels into the alignment's species names."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from stiri.errors import InputError
from stiri.files.text import read_text

_MAX_LINE_LENGTH = 10_000
_USAGE = "Give a tree's label and then the alignment's name, separated by a tab."


class SpeciesAliases:
    """The names in the file `path`, or none. As in Newick, a space in a label equals `_`."""

    def __init__(self, path: str | None) -> None:
        self._name_by_label: dict[str, str] = {}
        if path is None:
            return
        for line_number, line in enumerate(read_text(Path(path).expanduser()).splitlines(), 1):
            if not (fields := _split_fields(line[:_MAX_LINE_LENGTH])) or fields[0].startswith("#"):
                continue
            location = f"{path}, line {line_number}"
            if len(fields) != 2:
                raise InputError(
                    f"{location}: expected 2 fields, found {len(fields)} in {line[:60]!r}. "
                    f"{_USAGE} A title or comment must start with #."
                )
            label, name = fields
            if self._name_by_label.setdefault(label.replace(" ", "_"), name) != name:
                raise InputError(
                    f"{location}: the label {label!r} stands for both {self.get_name(label)!r} and "
                    f"{name!r}. Give each label once."
                )
        if not self._name_by_label:
            raise InputError(f"{path} gives no species alias. {_USAGE}")

    def get_name(self, label: str) -> str:
        """Return the alignment's name for `label`; `label` itself if the table lacks it."""
        return self._name_by_label.get(label.replace(" ", "_"), label)

    def get_names(self, labels: Iterable[str]) -> list[str]:
        """Return the distinct names for `labels`, in their order."""
        return list(dict.fromkeys(map(self.get_name, labels)))

    def has_name(self, name: str) -> bool:
        return name in self._name_by_label.values()


def _split_fields(line: str) -> list[str]:
    """Split at tabs, else at semicolons, commas or spaces; drop quotes and empty cells."""
    delimiter = next((character for character in "\t;," if character in line.strip()), " ")
    cells = next(csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True))
    return [re.sub(r"^'(.*)'$", r"\1", cell.strip()) for cell in cells if cell.strip()]
