"""Validation of a saved tiles.tsv, and its migration from the columns of earlier versions."""

import numpy as np
import pandas as pd

from stiri.errors import InputError
from stiri.files.tables import NAME_COLUMNS, WORD_COLUMNS
from stiri.inference.conditions import compute_parallel_changes
from stiri.inference.status import OK, SHORT, STATUSES
from stiri.models import catalogue
from stiri.statistics.groups import GROUP_COLUMNS
from stiri.statistics.indices import INDICES, IRIS
from stiri.statistics.measure import SELECTION_COLUMNS, TILE_COLUMNS
from stiri.tile import ALL_SITES

_VERSION_1_COLUMNS = TILE_COLUMNS[: TILE_COLUMNS.index("class")]
_VERSION_2_COLUMNS = TILE_COLUMNS[: TILE_COLUMNS.index("iri1_log_shift")]
_TEXT_COLUMNS = (*NAME_COLUMNS, *WORD_COLUMNS)
_REQUIRED_IN_OK_ROWS = ["sites", "sti1", "sti1_se", "sti1_bias", "parallel_changes", "whole"]


def _infer_model(ok_tiles: pd.DataFrame) -> catalogue.Model:
    """Infer the model, which version 0.1 did not record, from the tests and the tied rates."""

    def is_tied(first: str, second: str) -> bool:
        return bool(np.allclose(ok_tiles[first], ok_tiles[second], rtol=1e-8, atol=0))

    if ok_tiles["iri_cpg"].notna().any():
        return catalogue.RCS_CPG
    if ok_tiles["p_reversible"].notna().any():
        return catalogue.GENERAL if ok_tiles["iri2_se"].any() else catalogue.RCS
    if ok_tiles["p_stationary"].isna().all():
        return catalogue.HKY85 if is_tied("C_to_A", "T_to_A") else catalogue.GTR
    return catalogue.JC69 if is_tied("A_to_C", "A_to_G") else catalogue.K80


def _migrate_version_1(tiles: pd.DataFrame) -> pd.DataFrame:
    """Add the later columns. The sister's length is unknown, and is taken to be the branch's."""
    length = tiles["substitutions"].to_numpy(float)
    outgroup_distance = np.maximum(tiles["path_length"].to_numpy(float) - 2 * length, 0)
    variance = tiles["rate_variance"].fillna(0).to_numpy(float)
    derived_columns = {
        "class": ALL_SITES,
        "sites": tiles["columns"].astype(float),
        "whole": (tiles["status"] != SHORT.name).astype("Int64"),
        "model": _infer_model(tiles[tiles["status"] == OK.name]).name,
        "parallel_changes": compute_parallel_changes(
            length, (length, outgroup_distance), (), variance
        ),
    }
    return tiles.assign(
        **{
            name: derived_columns.get(name, "" if name in _TEXT_COLUMNS else np.nan)
            for name in _VERSION_2_COLUMNS[len(_VERSION_1_COLUMNS) :]
        }
    )


def _migrate_version_2(tiles: pd.DataFrame) -> pd.DataFrame:
    """Add the later columns. The shift of an IRI's log ratio follows by the delta method."""
    log_shifts = {
        index.working_shift_column: tiles[f"{index.name}_shift"]
        / index.compute_derivatives(tiles[index.name])[0]
        for index in map(INDICES.__getitem__, IRIS)
    }
    return tiles.assign(
        **log_shifts,
        **dict.fromkeys((*SELECTION_COLUMNS, "parallel_changes_below"), 0.0),
        **dict.fromkeys(GROUP_COLUMNS, ""),
    )


def _check_distinct_tiles(tiles: pd.DataFrame, source: str) -> None:
    """Refuse a table that would count the evidence of some sites twice."""
    # Separate runs can give their pooled tiles the same number.
    if tiles.duplicated(["class", "branch", "tile", "chrom", "start", "columns"]).any():
        raise InputError(f"{source} has a tile twice, which would count its evidence twice.")
    key = ["class", "branch", "chrom"]
    located = tiles[[*key, "start", "end"]].dropna().sort_values("start")
    overlaps = located[located["start"] < located.groupby(key)["end"].shift(fill_value=0)]
    if len(overlaps):
        first = overlaps.iloc[0]
        raise InputError(
            f"{source} has tiles that overlap on {first['chrom']} at {first['start']:,}, which "
            "would count their evidence twice. Join only tables of different regions."
        )


def migrate_tiles(tiles: pd.DataFrame, source: str = "The table") -> pd.DataFrame:
    """Validate some or all rows of any version's tiles.tsv, and return them with all columns.

    Args:
        source: The name of the table in error messages.
    """
    is_version_1 = "class" not in tiles and "model" not in tiles
    later_columns = [*TILE_COLUMNS[len(_VERSION_2_COLUMNS) :], *GROUP_COLUMNS]
    is_current = any(name in tiles for name in later_columns)
    expected_columns = (
        _VERSION_1_COLUMNS
        if is_version_1
        else [*_VERSION_2_COLUMNS, *(later_columns if is_current else ())]
    )
    if missing_columns := [name for name in expected_columns if name not in tiles]:
        raise InputError(
            f"{source} lacks the column {missing_columns[0]!r}. Use a tiles.tsv as stiri wrote it, "
            "with tabs between all its columns."
        )
    # Spreadsheets leave rows of empty cells.
    tiles = tiles.dropna(subset=["tile", "columns", "status"], how="all")
    if tiles.empty:
        raise InputError(f"{source} has no rows.")
    for name in expected_columns:
        if name not in _TEXT_COLUMNS and tiles[name].dtype.kind not in "iuf":
            raise InputError(f"{source} has text among the numbers of the column {name!r}.")
    if unknown_statuses := [name for name in tiles["status"].unique() if name not in STATUSES]:
        raise InputError(f"{source} has the unknown status {unknown_statuses[0]!r}.")
    tiles = _migrate_version_1(tiles) if is_version_1 else tiles
    tiles = tiles if is_current else _migrate_version_2(tiles)
    # pandas.read_csv reads an empty name as a missing value.
    tiles = tiles.assign(
        **{
            name: tiles[name].fillna("")
            for name in (*TILE_COLUMNS, *GROUP_COLUMNS)
            if name in (*NAME_COLUMNS, "method")
        }
    )
    # R writes an empty column as NA.
    tiles = tiles.assign(**{name: tiles[name].replace("NA", "") for name in GROUP_COLUMNS})
    if tiles["model"].nunique() > 1 or tiles["model"].iloc[0] not in catalogue.MODELS:
        raise InputError(
            f"{source} must hold the tiles of one known model, but its column 'model' has "
            f"{tiles['model'].unique().tolist()}. Summarise each model separately."
        )
    _check_distinct_tiles(tiles, source)
    required_values = tiles.loc[tiles["status"] == OK.name, _REQUIRED_IN_OK_ROWS].astype(float)
    if not np.isfinite(required_values).all(axis=None):
        raise InputError(
            f"{source} has a row with the status 'ok' that lacks one of "
            f"{', '.join(_REQUIRED_IN_OK_ROWS)}. The file may have been cut short."
        )
    return tiles
