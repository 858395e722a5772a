"""The rows of summary.tsv that describe one class and branch, and on which no verdict depends."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from stiri.models.catalogue import Model
from stiri.models.rates import RATE_NAMES
from stiri.numeric.arrays import group_indices
from stiri.statistics.genome import TileArrays, TileSeries, select_ok_rows, select_rows
from stiri.statistics.indices import HYPOTHESES, INDICES, NULL_INDICES
from stiri.statistics.records import SummaryRow
from stiri.statistics.significance import compute_welch_p_value, count_rejections
from stiri.statistics.verdicts import BranchAssessment, GenomeEstimate

_AVERAGED_COLUMNS = (
    *RATE_NAMES,
    "substitutions",
    *INDICES,
    *(f"{name}_null" for name in NULL_INDICES),
    "rate_variance",
    "lack_of_fit",
)


def build_descriptive_rows(
    tiles: TileArrays, assessment: BranchAssessment, model: Model
) -> Iterator[SummaryRow]:
    """Yield statuses and coverage, and for the `ok` tiles, their variance and their test counts."""
    for status, tile_count in Counter[str](tiles["status"]).items():
        yield SummaryRow("status", status, tile_count)
    ok_tiles = select_ok_rows(tiles)
    yield SummaryRow("coverage", "usable", tiles["columns"].sum())
    yield SummaryRow("coverage", "in_ok_tiles", ok_tiles["columns"].sum())
    yield SummaryRow("coverage", "in_ok_fits", assessment.columns)
    yield SummaryRow("coverage", "fitted", assessment.sites)
    if not len(ok_tiles["tile"]):
        return
    for name in assessment.estimates:
        if name in assessment.allowances or not INDICES[name].hypothesis:
            share = TileSeries.from_index(INDICES[name], ok_tiles).compute_real_variance_share()
            yield SummaryRow("real_variance_share", name, share)
    for hypothesis in HYPOTHESES:
        if len(p_values := _drop_nan(ok_tiles[f"p_{hypothesis.name}"])):
            for correction, count in count_rejections(p_values).items():
                yield SummaryRow("rejections", f"{hypothesis.name}_{correction}", count)
    yield from _build_paper_rows(select_rows(ok_tiles, ok_tiles["whole"] == 1), model)


def _drop_nan(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def build_chromosome_rows(tiles: TileArrays) -> Iterator[SummaryRow]:
    """Yield each chromosome's estimates, from the `ok` fits of one class and branch."""
    chromosome_ids, chromosomes = pd.factorize(tiles["chrom"])
    for chromosome, (_, rows) in zip(chromosomes, group_indices(chromosome_ids), strict=True):
        chromosome_tiles = select_rows(tiles, rows)
        for index in INDICES.values():
            if len((series := TileSeries.from_index(index, chromosome_tiles)).values):
                estimate = GenomeEstimate.from_mean(
                    index, series.to_contributions().estimate_mean()
                )
                yield SummaryRow("estimate", index.name, **estimate._asdict(), region=chromosome)


def _build_paper_rows(whole_tiles: TileArrays, model: Model) -> Iterator[SummaryRow]:
    """Yield the paper's statistics: unweighted means, eq. 8, and t-tests against the null."""
    yield SummaryRow("paper_test", "whole_tiles", len(whole_tiles["tile"]))
    if not len(whole_tiles["tile"]):
        return
    for name in _AVERAGED_COLUMNS:
        if len(values := _drop_nan(whole_tiles[name])):
            sd = values.std(ddof=1) if len(values) > 1 else np.nan
            yield SummaryRow("mean_of_tiles", name, values.mean(), sd)
    rejections = count_rejections(whole_tiles["p_chi2_paper"])
    yield SummaryRow("paper_test", "eq8_bonferroni", rejections["bonferroni"])
    for name in NULL_INDICES:
        if name in model.free_iris:
            samples = _drop_nan(whole_tiles[name]), _drop_nan(whole_tiles[f"{name}_null"])
            yield SummaryRow("paper_test", f"{name}_t_test", compute_welch_p_value(*samples))
