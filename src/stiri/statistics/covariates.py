"""covariates.tsv and correlations.tsv: covariates' means over tiles, and their link to indices."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from stiri.annotation.chromosome_names import ChromosomeNames
from stiri.annotation.covariates import read_covariate
from stiri.errors import InputError
from stiri.inference.status import OK
from stiri.models.catalogue import MODELS
from stiri.statistics.correlation import compute_rank_correlation
from stiri.statistics.genome import group_by_class_and_branch, select_rows
from stiri.statistics.indices import INDICES
from stiri.tile import ALL_SITES

_LOCATION_COLUMNS = ["tile", "chrom", "start", "end"]
# The columns to read from tiles.tsv, which can take gigabytes in full.
REQUIRED_COLUMNS = [*_LOCATION_COLUMNS, "branch", "status", "class", "model", *INDICES]


def build_covariate_table(
    plan: pd.DataFrame, paths: Mapping[str, Path], reference: str, aliases: str | None = None
) -> pd.DataFrame:
    """Return covariates.tsv. It needs no fit, so it can check the files before any is made.

    `mean` is over the `covered` fraction of a tile's span, and NaN if that is 0 or it is pooled.

    Args:
        plan: The planned tiles, of which those of all sites are used.
        paths: At least one covariate file, by name.
        reference, aliases: As `ChromosomeNames` takes them.

    Raises:
        InputError: If a file is malformed, or covers no tile.
    """
    tiles = plan.loc[plan["sites"] == ALL_SITES, _LOCATION_COLUMNS].reset_index(drop=True)
    tables = (
        _compute_tile_means(tiles, path, reference, aliases).assign(covariate=name)
        for name, path in paths.items()
    )
    return pd.concat(tables)[["covariate", *_LOCATION_COLUMNS, "mean", "covered"]]


def _compute_tile_means(
    tiles: pd.DataFrame, path: Path, reference: str, aliases: str | None
) -> pd.DataFrame:
    by_chromosome = dict(list(tiles.dropna(subset="start").groupby("chrom", sort=False)))
    if not by_chromosome:
        raise InputError(f"{path} covers no tile, because all are pooled. Use a smaller tile_size.")
    names = ChromosomeNames(list(map(str, by_chromosome)), reference, aliases)
    sums, covered_bases = np.zeros((2, len(tiles)))
    for chromosome_id, (starts, ends, values) in read_covariate(path).iter_batches(names):
        spans = by_chromosome[names.names[chromosome_id]]
        for row, start, end in zip(spans.index, spans["start"], spans["end"], strict=True):
            overlapping = slice(ends.searchsorted(start, "right"), starts.searchsorted(end))
            lengths = np.minimum(ends[overlapping], end) - np.maximum(starts[overlapping], start)
            sums[row] += lengths @ values[overlapping]
            covered_bases[row] += lengths.sum()
    if not covered_bases.any():
        raise InputError(f"{path} covers no tile. Use a file in the reference's coordinates.")
    # Rounding keeps equal means equal, so that ranks do not depend on floating-point error.
    means = [
        float(f"{mean:.10g}") for mean in sums / np.where(covered_bases, covered_bases, np.nan)
    ]
    span_lengths = (tiles["end"] - tiles["start"]).fillna(1).to_numpy(float)
    return tiles.assign(mean=means, covered=covered_bases / span_lengths)


def build_correlation_table(tiles: pd.DataFrame, covariates: pd.DataFrame) -> pd.DataFrame:
    """Return correlations.tsv, from the `REQUIRED_COLUMNS` of tiles.tsv and from covariates.tsv."""
    model = MODELS[tiles["model"].iloc[0]]
    tested_indices = [name for name, index in INDICES.items() if index.is_tested_in(model)]
    groups = group_by_class_and_branch(tiles[tiles["class"] == ALL_SITES])
    ok_tiles = {
        branch: select_rows(group, group["status"] == OK.name)
        for (_, branch), group in groups.items()
    }
    rows = []
    for name, table in covariates.groupby("covariate", sort=False):
        means_by_tile = table.set_index("tile")["mean"]
        for branch, group in ok_tiles.items():
            means = means_by_tile.loc[group["tile"].astype(int)].to_numpy(float)
            rows += [
                {"covariate": name, "branch": branch, "quantity": index}
                | compute_rank_correlation(means, group[index], group["chrom"])._asdict()
                for index in ("gc_equilibrium", *tested_indices)
            ]
    return pd.DataFrame(rows)
