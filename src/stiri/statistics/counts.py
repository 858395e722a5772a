"""The additive counts of each fitted branch, from which rates, spectra and contrasts are made.

They are stored as a structured array with the fields of `COUNT_KEY` and `COUNT_VALUES`, and one
record for each row of tiles.tsv whose status is `ok`.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stiri.files.atomic import write_atomically
from stiri.inference.estimator import IndexInputs
from stiri.inference.sandwich import compute_standard_errors
from stiri.statistics.indices import INDICES
from stiri.statistics.quantities import QUANTITIES, compute_log_gradients

# What contrasts.tsv compares: an index on its working scale, and a quantity as its logarithm.
COMPARED = INDICES | QUANTITIES

COUNT_KEY = ["class", "tile", "branch"]
COUNT_VALUES = np.dtype(
    [
        ("totals", "<f4", 16),
        # The standard error of the logarithm of each of `QUANTITIES`.
        ("errors", "<f4", len(QUANTITIES)),
        # Between the errors of the branch and of its sister; 0 unless they were fitted together.
        ("sister_correlation", "<f4", len(COMPARED)),
        ("outgroup_distance", "<f4"),
        # The fields of `SpectrumCounts`; 0 under a model that has no spectrum.
        ("events", "<f4", (4, 4, 4, 4)),
        ("triplets", "<f4", (4, 4, 4)),
        ("dispersion", "<f4", 48),
    ]
)


def compute_quantity_influence(inputs: IndexInputs) -> NDArray[np.float64]:
    """Return the (blocks, quantities) influence on the logarithm of each of `QUANTITIES`."""
    totals = inputs.totals
    on_log_sites = inputs.composition_influence * totals[12:].sum() / totals[12:]
    on_log_events = inputs.log_rate_influence + on_log_sites.repeat(3, axis=1)
    return np.hstack([on_log_events, on_log_sites]) * totals @ compute_log_gradients(totals)


def build_count_values(
    inputs: IndexInputs,
    influence: NDArray[np.float64],
    sister_influence: NDArray[np.float64] | None,
) -> NDArray[np.void]:
    """Return one record of `COUNT_VALUES`, given (blocks, compared) influences."""
    record = np.zeros((), COUNT_VALUES)
    record["totals"], record["outgroup_distance"] = inputs.totals, inputs.outgroup_distance
    record["errors"] = compute_standard_errors(influence[:, len(INDICES) :])
    if sister_influence is not None:
        scale = np.sqrt((influence**2).sum(axis=0) * (sister_influence**2).sum(axis=0))
        record["sister_correlation"] = (influence * sister_influence).sum(axis=0) / (scale + 1e-300)
    if inputs.spectrum:
        record["events"], record["triplets"], record["dispersion"] = inputs.spectrum
    return record


def create_counts(tiles: pd.DataFrame) -> NDArray[np.void]:
    """Return a record for each row of `tiles`, with that row's key and with zero values."""
    keys = {name: tiles[name].to_numpy(int if name == "tile" else str) for name in COUNT_KEY}
    key_fields = [(name, column.dtype) for name, column in keys.items()]
    counts = np.zeros(len(tiles), [*key_fields, *COUNT_VALUES.descr])
    for name, column in keys.items():
        counts[name] = column
    return counts


def find_count_indices(counts: NDArray[np.void], tiles: pd.DataFrame) -> NDArray[np.intp]:
    """Return the index in `counts` of the record with the key of each row of `tiles`."""
    keys = pd.MultiIndex.from_arrays([counts[name] for name in COUNT_KEY])
    indices = keys.get_indexer(pd.MultiIndex.from_frame(tiles[COUNT_KEY]))
    if (indices < 0).any():
        raise KeyError(
            f"counts has no record for {tiles[COUNT_KEY].iloc[indices.argmin()].to_dict()}"
        )
    return indices


def write_counts(counts: NDArray[np.void], path: str | Path) -> None:
    """Write `counts` in NumPy's .npy format, whose header describes the fields."""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
        np.save(stream, counts)


def read_counts(paths: Iterable[str | Path]) -> NDArray[np.void]:
    return np.concatenate([np.load(path) for path in paths])
