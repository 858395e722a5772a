"""The genome-wide estimates of each branch, their allowances, and the verdicts."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stiri.models.catalogue import Model
from stiri.statistics.allowance import ALLOWANCE_COLUMNS, compute_allowances
from stiri.statistics.genome import MeanEstimate, TileArrays, TileSeries
from stiri.statistics.indices import HYPOTHESES, INDICES, Hypothesis, Index, get_tested_indices
from stiri.statistics.significance import (
    SIGNIFICANCE_LEVEL,
    adjust_by_benjamini_hochberg,
    adjust_by_sidak,
)
from stiri.tile import ALL_SITES

REJECTED, NOT_REJECTED = "rejected", "not rejected"
ASSUMED, NOT_TESTED = "assumed by the model", "not tested"
# The notes on an estimate that lies significantly beyond its allowance.
SIGNS = ("positive", "negative")

# A class and a branch.
type BranchKey = tuple[str, str]


class GenomeEstimate(NamedTuple):
    """A mean over tiles, with its standard error and 95% interval, named as in summary.tsv."""

    value: float
    sd: float
    low: float = np.nan
    high: float = np.nan
    note: str = ""

    @classmethod
    def from_mean(cls, index: Index, mean: MeanEstimate) -> GenomeEstimate:
        """Convert `mean` from the working scale of `index`."""
        working_values = np.array([mean.value, *mean.compute_interval()])
        value, low, high = index.from_working_scale(working_values).tolist()
        return cls(value, mean.standard_error * index.compute_derivatives(value)[0], low, high)


class Verdict(NamedTuple):
    """The verdict on a hypothesis as tables word it, and its p-values; NaN if it was not tested.

    Attributes:
        adjusted_p_value: For the false discovery rate among branches. It decides the verdict.
    """

    note: str
    p_value: float = np.nan
    adjusted_p_value: float = np.nan


class BranchAssessment(NamedTuple):
    """The genome-wide results of one class and branch. All but `verdicts` are keyed by index.

    Attributes:
        columns, sites: The usable columns of the `ok` fits, and those that counted there.
        substitutions: Per site.
        allowances: Of the tested indices, on the side of 0 on which the estimate lies.
        outgroup_shifts: The mean effect of the second outgroup, whose name is the `note`.
    """

    verdicts: dict[Hypothesis, Verdict]
    columns: float = 0
    sites: float = 0
    substitutions: float = np.nan
    estimates: Mapping[str, GenomeEstimate] = {}
    allowances: Mapping[str, float] = {}
    outgroup_shifts: Mapping[str, GenomeEstimate] = {}


class _BranchTests(NamedTuple):
    """An assessment without its verdicts, and the p-value of each index that they depend on."""

    assessment: BranchAssessment
    p_values: Mapping[Hypothesis, dict[str, float]]


def compute_index_p_values(
    means: Mapping[str, MeanEstimate], margins: Mapping[str, float], model: Model
) -> dict[Hypothesis, dict[str, float]]:
    """Test whether each index lies beyond its margin. Tiles and genomes use this one test.

    The p-values are corrected for the number of a hypothesis's indices, so the smallest is that of
    the hypothesis. An index that `means` lacks is omitted.
    """
    p_values = {}
    for hypothesis in HYPOTHESES:
        names = [
            index.name for index in get_tested_indices(model, hypothesis) if index.name in means
        ]
        p_values[hypothesis] = {
            name: adjust_by_sidak(means[name].compute_p_value(margins[name]), len(names))
            for name in names
        }
    return p_values


def assess_branches(
    fits: Mapping[BranchKey, TileArrays], model: Model
) -> dict[BranchKey, BranchAssessment]:
    """Assess each class and branch from its `ok` fits, at a false discovery rate of 5%.

    For each hypothesis, the branches in the class of all sites are one family of tests, and those
    in all other classes another. Adding a class therefore changes no verdict on all sites.
    """
    tests = {key: _test_branch(tiles, model) for key, tiles in fits.items()}
    families: dict[tuple[Hypothesis, bool], dict[BranchKey, float]] = defaultdict(dict)
    for key, branch in tests.items():
        for hypothesis, p_values in branch.p_values.items():
            if p_values:
                families[hypothesis, key[0] == ALL_SITES][key] = min(p_values.values())
    adjusted: dict[BranchKey, dict[Hypothesis, float]] = defaultdict(dict)
    for (hypothesis, _), family in families.items():
        adjusted_values = adjust_by_benjamini_hochberg(np.array(list(family.values())))
        for key, value in zip(family, adjusted_values.tolist(), strict=True):
            adjusted[key][hypothesis] = value
    return {key: _add_verdicts(branch, adjusted[key], model) for key, branch in tests.items()}


def _add_verdicts(
    tests: _BranchTests, adjusted_p_values: Mapping[Hypothesis, float], model: Model
) -> BranchAssessment:
    verdicts, estimates = {}, dict(tests.assessment.estimates)
    notes = {name: ASSUMED for name in estimates if INDICES[name].hypothesis}
    for hypothesis in HYPOTHESES:
        if hypothesis not in adjusted_p_values:
            is_testable = get_tested_indices(model, hypothesis) or not estimates
            verdicts[hypothesis] = Verdict(NOT_TESTED if is_testable else ASSUMED)
            continue
        p_values, adjusted = tests.p_values[hypothesis], adjusted_p_values[hypothesis]
        p_value, is_rejected = min(p_values.values()), adjusted <= SIGNIFICANCE_LEVEL
        verdicts[hypothesis] = Verdict(REJECTED if is_rejected else NOT_REJECTED, p_value, adjusted)
        # Every index gets the adjustment of the smallest p-value, so notes and verdict agree.
        max_p_value = max(p_value, SIGNIFICANCE_LEVEL * (p_value + 1e-300) / (adjusted + 1e-300))
        for name, index_p_value in p_values.items():
            is_significant = is_rejected and index_p_value <= max_p_value
            sign = SIGNS[int(estimates[name].value < 0)]
            notes[name] = sign if is_significant else "not distinguishable from 0"
    estimates |= {name: estimates[name]._replace(note=note) for name, note in notes.items()}
    return tests.assessment._replace(verdicts=verdicts, estimates=estimates)


def _test_branch(tiles: TileArrays, model: Model) -> _BranchTests:
    """Estimate each index from a branch's `ok` fits, and test it against its allowance."""
    if not len(sites := tiles["sites"]):
        return _BranchTests(BranchAssessment({}), {})
    series = {name: TileSeries.from_index(index, tiles) for name, index in INDICES.items()}
    means = {
        name: index_series.to_contributions().estimate_mean()
        for name, index_series in series.items()
        if len(index_series.values)
    }
    mean_values = {
        name: float(np.average(np.nan_to_num(tiles[name]), weights=sites))
        for name in ALLOWANCE_COLUMNS
    }
    margins, shifts = {}, {}
    for name, allowance in compute_allowances(mean_values, model).items():
        if shift := _estimate_mean_shift(tiles, f"{name}_shift"):
            shifts[name] = shift
        if name in means and INDICES[name].is_tested_in(model):
            working_shift = _estimate_mean_shift(tiles, INDICES[name].working_shift_column)
            margins[name] = max(
                allowance.get_margin(means[name].value),
                abs(working_shift.value) if working_shift else 0,
            )
    assessment = BranchAssessment(
        verdicts={},
        columns=float(tiles["columns"].sum()),
        sites=float(sites.sum()),
        substitutions=mean_values["substitutions"],
        estimates={
            name: GenomeEstimate.from_mean(INDICES[name], mean) for name, mean in means.items()
        },
        allowances={
            name: float(INDICES[name].from_working_scale(margin))
            for name, margin in margins.items()
        },
        outgroup_shifts=shifts,
    )
    return _BranchTests(assessment, compute_index_p_values(means, margins, model))


def _estimate_mean_shift(tiles: TileArrays, column: str) -> GenomeEstimate | None:
    has_shift = np.isfinite(tiles[column])
    if not has_shift.any():
        return None
    shifts = tiles[column][has_shift]
    series = TileSeries(shifts, np.zeros_like(shifts), tiles["sites"][has_shift])
    mean, outgroup = (
        series.to_contributions().estimate_mean(),
        tiles["second_outgroup"][has_shift][0],
    )
    return GenomeEstimate(mean.value, mean.standard_error or np.nan, note=outgroup)
