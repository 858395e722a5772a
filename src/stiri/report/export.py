"""spectrum.tsv in the formats of signature tools and of SLiM."""

from itertools import product
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stiri.errors import InputError, format_suggestion, format_truncated_list
from stiri.files.tables import print_table, read_table
from stiri.models.rates import BASES
from stiri.models.spectra import IS_SUBSTITUTION, reverse_complement_spectrum

type Spectrum = NDArray[np.float64]

_CONTEXT_COLUMNS = ["left", "from", "right", "to"]
_CONTEXTS = [bases for bases in product(BASES, repeat=4) if bases[1] != bases[3]]


def read_spectra(
    path: Path, column: str, site_class: str, branch: str | None
) -> dict[str, Spectrum]:
    """Return one column of spectrum.tsv as a (4, 4, 4, 4) array for each chosen branch."""
    table = read_table(path)
    if missing := [
        name for name in ("class", "branch", *_CONTEXT_COLUMNS, column) if name not in table
    ]:
        raise InputError(
            f"{path} lacks the columns {format_truncated_list(missing)}. Give a spectrum.tsv as "
            "stiri writes it: tab-separated, with its header on the first line."
        )
    if table.empty:
        raise InputError(f"{path} has no rows. Only the model `context` gives a spectrum.")
    for key, choice in (("class", site_class), ("branch", branch)):
        if choice is not None:
            if choice not in (names := set(table[key].dropna())):
                raise InputError(
                    f"{path} has no {key} {choice!r}. {format_suggestion(choice, names)}"
                )
            table = table[table[key] == choice]
    spectra = {}
    for name, rows in table.groupby("branch", sort=False):
        contexts = pd.MultiIndex.from_frame(rows[_CONTEXT_COLUMNS])
        if len(contexts) != len(_CONTEXTS) or set(contexts) != set(_CONTEXTS):
            raise InputError(f"{path} does not list each of the 192 substitutions of {name} once.")
        cells = rows[column].set_axis(contexts)[_CONTEXTS]
        values = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        if (is_invalid := ~(np.isfinite(values) & (values >= 0))).any():
            left, source, right, target = _CONTEXTS[is_invalid.argmax()]
            raise InputError(
                f"{path}: `{column}` of {left}[{source}>{target}]{right} on {name} is "
                f"{cells.iloc[is_invalid.argmax()]}. It must be a number of at least 0, with a "
                "decimal point; a context without sites has no rate."
            )
        spectra[str(name)] = np.zeros((4, 4, 4, 4))
        spectra[str(name)][IS_SUBSTITUTION] = values
    return spectra


def print_sbs96(spectra: dict[str, Spectrum], stream: TextIO) -> None:
    """Print the sum of both strands for the 96 types with C or T as the source, in text order."""
    types = sorted(
        (f"{left}[{source}>{target}]{right}", [*map(BASES.index, (left, source, right, target))])
        for left, source, right, target in _CONTEXTS
        if source in "CT"
    )
    labels, indices = zip(*types, strict=True)
    table = pd.DataFrame(
        {
            branch: (spectrum + reverse_complement_spectrum(spectrum))[*np.transpose(indices)]
            for branch, spectrum in spectra.items()
        }
    )
    table.insert(0, "MutationType", list(labels), allow_duplicates=True)
    print_table(table, stream)


def print_slim_matrix(spectra: dict[str, Spectrum], stream: TextIO) -> None:
    """Print one branch's 64 x 4 rates: a row for each of AAA to TTT, a column for each new base."""
    if len(spectra) > 1:
        raise InputError(
            f"SLiM takes one branch. Choose it with --branch: {format_truncated_list([*spectra])}."
        )
    (spectrum,) = spectra.values()
    np.savetxt(stream, spectrum.reshape(64, 4), fmt="%.9e", delimiter="\t")


# By format: the column of spectrum.tsv, and the function that prints it.
EXPORTS = {
    "sbs96": ("events", print_sbs96),
    "sbs96-opportunities": ("sites", print_sbs96),
    "slim": ("rate", print_slim_matrix),
}
