"""Matching the chromosome names of a user's files to those of the alignment's reference."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from stiri.annotation.formats import read_lines, split_fields
from stiri.errors import InputError, format_suggestion, format_truncated_list

# Stands for the id of a name that matches more than one chromosome.
_AMBIGUOUS = -1
_PREFIX_PATTERN = re.compile(r"chr(om(osome)?)?_?(?=.)")


class ChromosomeNames:
    """Resolves a name to a chromosome id: exactly, else by alias, else ignoring a `chr` prefix.

    Args:
        names: The reference's chromosome names, indexed by id.
        aliases: The path of an alias table.
        concatenated_length: If the reference is one sequence with its contigs end to end, as in
            XMFA, its last aligned position; otherwise 0.
    """

    def __init__(
        self, names: list[str], reference: str, aliases: str | None, concatenated_length: int = 0
    ) -> None:
        self._concatenated_length = concatenated_length
        self.names, self.reference = names, reference
        self._exact_ids = {name: chromosome_id for chromosome_id, name in enumerate(names)}
        self._normalised_ids = _build_id_table(
            (self._normalise_name(name), chromosome_id) for chromosome_id, name in enumerate(names)
        )
        self._alias_ids = _build_id_table(
            (alias, chromosome_id)
            for synonyms in (read_aliases(aliases) if aliases else ())
            for chromosome_id in self._find_synonym_ids(synonyms)
            for alias in synonyms
        )
        if aliases and not self._alias_ids:
            raise InputError(
                f"No line of {aliases} gives an alias for a chromosome of {reference} "
                f"({format_truncated_list(names)}). Put the names of one chromosome on each line."
            )

    def find_id(self, name: str) -> int | None:
        """Return the chromosome's id, or None if it is not in the alignment."""
        if name in self._exact_ids:
            return self._exact_ids[name]
        chromosome_id = self._alias_ids.get(
            name, self._normalised_ids.get(self._normalise_name(name))
        )
        if chromosome_id == _AMBIGUOUS:
            raise InputError(
                f"The name {name!r} matches more than one chromosome of {self.reference}. Use the "
                "names in the alignment, or an alias table that lists each name once."
            )
        return chromosome_id

    def select(self, names: tuple[str, ...]) -> np.ndarray:
        """Return a boolean mask of the chromosomes in `names`; of all, if `names` is empty."""
        is_selected = np.full(len(self.names), not names)
        for name in names:
            if (chromosome_id := self.find_id(name)) is None:
                raise InputError(
                    f"The alignment has no chromosome {name!r} of {self.reference}. "
                    + format_suggestion(name, self.names[:10_000])
                )
            is_selected[chromosome_id] = True
        return is_selected

    def match(
        self, names: Iterable[str], file_name: str, lengths: Mapping[str, int] | None = None
    ) -> dict[str, int]:
        """Return the ids of a file's chromosomes that are aligned; at least one must be.

        Args:
            lengths: Those that the file declares, by its own names.
        """
        ids = {name: self.find_id(name) for name in names}
        matches = {name: value for name, value in ids.items() if value is not None}
        if self._concatenated_length and len(ids) > 1:
            first_name, *other_names = sorted(ids, key=lambda name: name not in matches)
            # Other contigs are harmless if the alignment ends within the one that matches.
            if len(matches) != 1 or (lengths or {}).get(first_name, 0) < self._concatenated_length:
                raise InputError(
                    f"{file_name} names {first_name} and also {format_truncated_list(other_names)}"
                    f", but XMFA lays the contigs of {self.reference} end to end, and does not say "
                    "where each starts. Add to every position the lengths of the contigs before "
                    f"its own in the reference's FASTA, and name them all {self.reference}. Remove "
                    "the lines of any sequence that is not in that FASTA."
                )
        if matches:
            return matches
        raise InputError(
            f"{file_name} matches nothing: it names {format_truncated_list(sorted(ids))}, and the "
            f"alignment's reference, {self.reference}, has {format_truncated_list(self.names)}. "
            "Use a file of that assembly, or give a table of aliases."
        )

    def _normalise_name(self, name: str) -> str:
        name = name.removeprefix(self.reference + ".")
        # Case distinguishes chromosomes (2a and 2A), but not prefixes (Chr1 and chr1).
        if prefix := _PREFIX_PATTERN.match(name.lower()):
            name = name[prefix.end() :]
        return "M" if name == "MT" else name

    def _find_synonym_ids(self, synonyms: list[str]) -> list[int]:
        return [self._exact_ids[name] for name in synonyms if name in self._exact_ids] or [
            self._normalised_ids[name]
            for name in map(self._normalise_name, synonyms)
            if name in self._normalised_ids
        ]


def _build_id_table(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Map each name to its id, or to `_AMBIGUOUS` if it is paired with several."""
    ids: dict[str, int] = {}
    for name, chromosome_id in pairs:
        ids[name] = chromosome_id if ids.get(name, chromosome_id) == chromosome_id else _AMBIGUOUS
    return ids


def read_aliases(path: str) -> list[list[str]]:
    """Return the synonyms of each sequence in an alias table or an NCBI assembly report."""
    rows = set()
    for line_number, line in read_lines(path):
        fields = split_fields(re.sub("[,;]", "\t", line))
        if not fields or fields[0].startswith("#"):
            continue
        # The sixth field of an assembly report relates the GenBank and RefSeq accessions.
        if {"=", "<>"} & set(fields):
            fields = fields if fields[5:6] in (["="], ["<>"]) else split_fields(line)
            if len(fields) < 9 or fields[5] not in ("=", "<>"):
                raise InputError(
                    f"{path}, line {line_number}: it is not a complete row of an assembly report."
                )
            # For a scaffold, the third field names the chromosome that it belongs to.
            molecule = fields[2] if fields[1] == "assembled-molecule" else ""
            fields = [fields[0], molecule, fields[4], fields[6], *fields[9:10]]
        rows.add(tuple(fields))
    table = [["" if field == "na" else field for field in row] for row in sorted(rows)]
    # In a wide table, a column with a repeated value describes sequences and does not name them.
    columns = [list(filter(None, column)) for column in zip(*table, strict=False)]
    ignored = {
        index
        for index, values in enumerate(columns)
        if len(columns) > 3 and len(set(values)) < len(values)
    }
    aliases = [
        names
        for row in table
        if len(names := [name for index, name in enumerate(row) if name and index not in ignored])
        > 1
    ]
    if not aliases:
        raise InputError(f"{path} gives no alias. Put the names of one chromosome on each line.")
    return aliases
