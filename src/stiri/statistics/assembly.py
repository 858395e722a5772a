"""The warning that a leaf's assembly has sequencing errors, from a comparison with its sister.

Sequencing errors count as the leaf's substitutions, but unlike those they make every change about
equally often. The leaf's rates are therefore modelled as a multiple of its sister's, plus e / 3
each. The transitions and transversions determine the multiple and the error rate e.
"""

from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.models.process import Process
from stiri.models.rates import IS_TRANSITION, PLAIN_RATE_NAMES
from stiri.statistics.genome import TileArrays, TileSeries, compute_mean_rates, select_rows
from stiri.statistics.indices import HYPOTHESES, INDICES
from stiri.statistics.records import SummaryRow
from stiri.statistics.verdicts import SIGNS, BranchAssessment
from stiri.trees.tree import Tree

_WARNING_SIGNIFICANCE_LEVEL = 0.001
# The variance of a rate at plain sites, relative to that of a Poisson count at all sites. About
# three sites in five are plain, and the branch of an event is uncertain.
_DISPERSION = 2.0
# Lineages differ somewhat in their fraction of transversions too. An error rate is ignored below
# these fractions of the leaf's excess length, and of its sister's length.
_MIN_FRACTION_OF_EXCESS, _MIN_FRACTION_OF_LENGTH = 0.5, 0.02
# Phred 20, the least quality that draft assemblies keep. A larger excess is a fast lineage's.
_MAX_ERROR_RATE = 0.01


class _SequencingErrors(NamedTuple):
    """Errors per base, and the leaf's excess of substitutions as a fraction of its sister's."""

    rate: float
    relative_excess: float


def build_assembly_warnings(
    ok_tiles: Mapping[str, TileArrays],
    assessments: Mapping[str, BranchAssessment],
    tree: Tree | None,
) -> Iterator[SummaryRow]:
    """Yield a warning for each leaf with evidence of errors. Both mappings are keyed by branch."""
    pairs = _find_sister_leaves(ok_tiles, tree)
    for leaf, sister in pairs:
        errors = _estimate_errors(ok_tiles[leaf], ok_tiles[sister], len(pairs))
        if errors:
            finding = (
                f"{leaf} has {errors.relative_excess:.0%} more substitutions than its sister "
                f"{sister}, and the excess is rich in transversions, as sequencing errors are. "
                f"Errors at {errors.rate:.3%} of its bases would do this."
            )
            note = " ".join(
                [finding, *_describe_effects(ok_tiles[leaf], assessments[leaf], errors.rate)]
            )
            yield SummaryRow("warning", "assembly", errors.rate, note=note, branch=leaf)


def _find_sister_leaves(
    tiles: Mapping[str, TileArrays], tree: Tree | None
) -> list[tuple[str, str]]:
    """Return each pair in both orders. Without a tree, sisters are two branches of one fit."""
    if tree:
        groups = [
            [tree.names[child] for child in tree.get_children(node) if child < len(tree.species)]
            for node in range(len(tree.species), tree.root)
        ]
    else:
        fitted_with = {branch: "".join(rows["fitted_with"][:1]) for branch, rows in tiles.items()}
        fits = (
            [branch for branch in tiles if fitted_with[branch] == species]
            for species in dict.fromkeys(fitted_with.values())
        )
        groups = [branches for branches in fits if len(branches) == 2]
    return [
        pair for group in groups for pair in permutations(group, 2) if set(pair) <= tiles.keys()
    ]


def _compute_ts_tv_rates(tiles: TileArrays) -> list[NDArray[np.float64]]:
    """Return each tile's transitions per site, and its transversions per site."""
    rates = np.array([tiles[name] for name in PLAIN_RATE_NAMES])
    return [rates[mask].sum(axis=0) / 4 for mask in (IS_TRANSITION, ~IS_TRANSITION)]


def _estimate_errors(
    leaf: TileArrays, sister: TileArrays, test_count: int
) -> _SequencingErrors | None:
    """Return the errors of `leaf`, if they are significant among `test_count` tests, and large."""
    _, leaf_rows, sister_rows = np.intersect1d(leaf["tile"], sister["tile"], return_indices=True)
    if not len(leaf_rows):
        return None
    leaf, sister = select_rows(leaf, leaf_rows), select_rows(sister, sister_rows)
    sites = np.minimum(leaf["sites"], sister["sites"])
    (ts, tv), (sister_ts, sister_tv) = map(_compute_ts_tv_rates, (leaf, sister))
    scale, tv_ts_ratio = sites @ ts / (sites @ sister_ts), sites @ sister_tv / (sites @ sister_ts)
    tv_residuals = tv - scale * sister_tv - tv_ts_ratio * (ts - scale * sister_ts)
    tv_variances = tv + scale**2 * sister_tv + tv_ts_ratio**2 * (ts + scale**2 * sister_ts)
    lengths, sister_lengths = leaf["substitutions"], sister["substitutions"]
    tv_excess, length_excess = (
        TileSeries(values, np.sqrt(_DISPERSION * variances / sites), sites)
        .to_contributions()
        .estimate_within_tiles()
        for values, variances in (
            (tv_residuals, tv_variances),
            (lengths - sister_lengths, lengths + sister_lengths),
        )
    )
    if tv_ts_ratio >= 2 or any(
        excess.value < 0 or excess.compute_p_value() > _WARNING_SIGNIFICANCE_LEVEL / test_count
        for excess in (tv_excess, length_excess)
    ):
        return None
    error_rate = 3 * tv_excess.value / (2 - tv_ts_ratio)
    sister_length = np.average(sister_lengths, weights=sites)
    min_error_rate = max(
        _MIN_FRACTION_OF_EXCESS * length_excess.value, _MIN_FRACTION_OF_LENGTH * sister_length
    )
    if not min_error_rate <= error_rate <= _MAX_ERROR_RATE:
        return None
    return _SequencingErrors(float(error_rate), float(length_excess.value / sister_length))


def _describe_effects(
    tiles: TileArrays, assessment: BranchAssessment, error_rate: float
) -> Iterator[str]:
    """Yield, for each rejected hypothesis, what removing errors from the leaf's rates would do.

    An index of CpG sites is left out, because tiles.tsv lacks the rates of their transversions.
    """
    rates = compute_mean_rates(tiles)
    # A grid of the error rates that leave every rate positive, and last the estimated one.
    grid = np.linspace(0, 3 * rates.min(), 300, endpoint=False)
    error_rates = np.append(grid, min(error_rate, 2.9 * rates.min()))
    corrected = Process.from_rates(rates - error_rates[:, None] / 3, np.zeros(4))
    for hypothesis in HYPOTHESES:
        tested = [
            INDICES[name]
            for name in assessment.allowances
            if INDICES[name].hypothesis is hypothesis
        ]
        indices = [index for index in tested if not index.needs_context]
        if not any(assessment.estimates[index.name].note in SIGNS for index in indices):
            continue
        is_still_rejected, changes = np.zeros(len(error_rates), bool), []
        for index in indices:
            estimate, working = assessment.estimates[index.name], index.function(corrected)
            value, low, high = (
                index.from_working_scale(index.to_working_scale(point) + working - working[0])
                for point in (estimate.value, estimate.low, estimate.high)
            )
            is_still_rejected |= np.maximum(low, -high) > assessment.allowances[index.name]
            if abs(value[-1] - value[0]) > estimate.sd:
                changes.append(f"{index.name} from {value[0]:.3f} to {value[-1]:.3f}")
        if changes:
            yield f"Removing them would take {' and '.join(changes)}."
        sufficient = grid[~is_still_rejected[:-1]]
        subject = f"An error rate of {sufficient[0]:.3%}" if len(sufficient) else "No error rate"
        scope = " outside CpG sites" if indices != tested else ""
        yield f"{subject} would explain away its rejection of {hypothesis.noun}{scope}."
    for name, estimate in assessment.estimates.items():
        if INDICES[name].needs_context and estimate.note in SIGNS:
            yield f"Errors also bias {name}, by an amount that is not estimated."
