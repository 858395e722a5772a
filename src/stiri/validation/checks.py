"""Runs the validation experiments, and compares their results with numeric limits."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.stats import binom

from stiri.analysis import analyse_tiles
from stiri.config.fit_settings import FitSettings
from stiri.errors import InputError
from stiri.inference.status import OK
from stiri.models.rates import RATE_NAMES
from stiri.statistics.genome import compute_tile_interval, group_by_class_and_branch, select_rows
from stiri.statistics.indices import HYPOTHESES, REVERSIBLE, STATIONARY, get_tested_indices
from stiri.statistics.summary import build_assessment_rows
from stiri.statistics.verdicts import assess_branches
from stiri.tile import Tile
from stiri.validation import analyses
from stiri.validation.ancestors import check_ancestors
from stiri.validation.classes import check_site_classes
from stiri.validation.experiments import DATASET_EXPERIMENTS, EXPERIMENTS, KNOWN_MISSES, Check
from stiri.validation.histories import GENOMES

_HYPOTHESIS_NAMES = tuple(hypothesis.name for hypothesis in HYPOTHESES)
_CHECKED_INDICES = ("sti1", "iri1", "iri_cpg")
# A small genome is a random subset of an experiment's tiles.
_SMALL_GENOME_TILE_COUNT, _SMALL_GENOMES_PER_BRANCH = 20, 2000
_SEED = 5


def _create_rng(experiment_name: str) -> np.random.Generator:
    return np.random.default_rng([_SEED, *experiment_name.encode()])


def run_experiment(name: str) -> pd.DataFrame:
    """Simulate and analyse an experiment's tiles.

    Returns:
        tiles.tsv with an added column `rival`: 0 for the first analysis, and 1 for the second.
    """
    experiment = EXPERIMENTS[name]
    genome, is_adjacent = GENOMES[experiment.genome](), np.arange(experiment.tile_size) > 0

    def simulate_tiles() -> Iterator[Tile]:
        base_arrays = genome.simulate_tiles(experiment.tile_size, _create_rng(name))
        for number in range(1, experiment.tile_count + 1):
            yield Tile(number, name, None, None, next(base_arrays), is_adjacent)

    tree = genome.scenario.tree
    all_settings = [FitSettings(tree, experiment.model.name, site_rates=experiment.site_rates)]
    if model := experiment.second_model:
        all_settings.append(FitSettings(tree, model.name, experiment.second_method, "uniform"))
    return pd.concat(
        analyse_tiles(simulate_tiles(), settings, null=False).assign(rival=analysis_index)
        for analysis_index, settings in enumerate(all_settings)
    )


class ExperimentResult:
    """The table from `run_experiment`, with the true values.

    Attributes:
        ok_rows: The rows of the selected analysis whose status is ok.
        indices: The names of the checked indices that this analysis estimates.
    """

    def __init__(self, name: str, table: pd.DataFrame, analysis_index: int = 0) -> None:
        experiment = EXPERIMENTS[name]
        self.name, self.table = name, table
        self.model = (analysis_index and experiment.second_model) or experiment.model
        self.ok_rows = table[(table["status"] == OK.name) & (table["rival"] == analysis_index)]
        self.truth = GENOMES[EXPERIMENTS[name].genome]().compute_truth()
        self.indices = [index for index in _CHECKED_INDICES if self.ok_rows[index].notna().any()]

    def summarise_genomes(self, tile_count: int | None = None, draw_count: int = 1) -> pd.DataFrame:
        """Return each branch's genome-wide rows, for all tiles or for random subsets of them."""
        rng = np.random.default_rng(0)
        rows = []
        for key, tiles in group_by_class_and_branch(self.ok_rows).items():
            for _ in range(draw_count):
                subset = rng.permutation(len(tiles["tile"]))[:tile_count] if tile_count else ...
                # Each branch is judged alone, which is stricter than with the others.
                (assessment,) = assess_branches(
                    {key: select_rows(tiles, subset)}, self.model
                ).values()
                rows += [row._replace(branch=key[1]) for row in build_assessment_rows(assessment)]
        return pd.DataFrame(rows)

    @cached_property
    def whole_genome(self) -> pd.DataFrame:
        return self.summarise_genomes()

    @cached_property
    def small_genomes(self) -> pd.DataFrame:
        return self.summarise_genomes(_SMALL_GENOME_TILE_COUNT, _SMALL_GENOMES_PER_BRANCH)

    def select_estimates(self, summary: pd.DataFrame, index: str) -> pd.DataFrame:
        """Return the estimates of `index`, with columns `truth` and `error` (value - truth)."""
        rows = summary[(summary["section"] == "estimate") & (summary["quantity"] == index)]
        truth = rows["branch"].map(self.truth[index])
        return rows.assign(truth=truth, error=rows["value"] - truth)

    def tabulate_by_analysis(self, column: str) -> pd.DataFrame:
        return self.table.pivot(index=["tile", "branch"], columns="rival", values=column)

    def check_rejection_rate(
        self, hypothesis: str, low: float = np.nan, high: float = np.nan, level: float = 0.05
    ) -> Check:
        rejection_rate = (self.ok_rows[f"p_{hypothesis}"] < level).mean()
        return Check(f"p_{hypothesis} below {level:.0%}", rejection_rate, low, high)

    def check_ok_fraction(self, low: float = np.nan, high: float = np.nan) -> Check:
        return Check("tiles ok", len(self.ok_rows) / len(self.table), low, high)


def _compute_verdict_rate(summary: pd.DataFrame, hypothesis: str) -> float:
    return (summary.loc[summary["quantity"] == hypothesis, "note"] == "rejected").mean()


def _check_mean_error(
    index: str, estimates: pd.DataFrame, tolerance: float = np.nan
) -> Iterator[Check]:
    yield Check(f"{index} less truth", estimates["error"].mean(), -tolerance, tolerance)
    yield Check(f"{index} standard error", estimates["sd"].mean() / len(estimates) ** 0.5)


def _check_test_size(hypothesis: str, result: ExperimentResult) -> Iterator[Check]:
    yield result.check_rejection_rate(hypothesis, 0.035, 0.065)
    yield result.check_rejection_rate(hypothesis, 0, 0.02, level=0.01)
    yield result.check_ok_fraction(0.99, 1)


def _report_equation_8(result: ExperimentResult) -> Iterator[Check]:
    yield Check("eq. 8 below 5%", (result.ok_rows["p_chi2_paper"] < 0.05).mean())


def _check_false_verdicts(result: ExperimentResult) -> Iterator[Check]:
    for hypothesis in _HYPOTHESIS_NAMES:
        yield result.check_rejection_rate(hypothesis, 0, 0.08)
        for size, summary in ("20-tile", result.small_genomes), ("whole", result.whole_genome):
            verdict_rate = _compute_verdict_rate(summary, hypothesis)
            yield Check(f"{size} genomes called not {hypothesis}", verdict_rate, 0, 0.08)


def _check_verdicts(
    result: ExperimentResult, tolerances: Mapping[str, float] = {}
) -> Iterator[Check]:
    """Require correct verdicts on every branch, and mean errors within any `tolerances`."""
    summary = result.whole_genome
    for hypothesis, min_effect in (STATIONARY, 0.005), (REVERSIBLE, 0.05):
        indices = [index.name for index in get_tested_indices(result.model, hypothesis)]
        has_effect = abs(result.truth[indices].to_numpy()).max() > min_effect
        actual, expected = _compute_verdict_rate(summary, hypothesis.name), float(has_effect)
        yield Check(f"branches called not {hypothesis.name}", actual, expected, expected)
        # With under 40 rows, chance alone can exceed 10%.
        row_count = len(result.ok_rows)
        max_rate = 0.1 if row_count >= 40 else binom.isf(0.00135, row_count, 0.05) / row_count
        yield result.check_rejection_rate(hypothesis.name, *(() if has_effect else (0, max_rate)))
    for index in _CHECKED_INDICES:
        estimates = result.select_estimates(summary, index)
        yield Check(f"{index} truth", estimates["truth"].mean())
        yield from _check_mean_error(index, estimates, tolerances.get(index, np.nan))
        allowances = summary[(summary["section"] == "allowance") & (summary["quantity"] == index)]
        yield Check(f"{index} allowance", allowances["value"].mean())


def _check_realistic_genome(sti1_tolerance: float, result: ExperimentResult) -> Iterator[Check]:
    yield from _check_verdicts(result, {"sti1": sti1_tolerance, "iri1": 0.04})
    summary = result.whole_genome
    if len(inner := result.select_estimates(summary, "sti1").query("branch == 'inner'")):
        yield Check(
            "sti1 less truth on the inner branch",
            inner["error"].mean(),
            -sti1_tolerance,
            sti1_tolerance,
        )
    yield result.check_ok_fraction(0.99, 1)


def _check_model_agreement(result: ExperimentResult) -> Iterator[Check]:
    """Compare two correct models, in units of the first's genome-wide standard error."""
    second_result = ExperimentResult(result.name, result.table, analysis_index=1)
    for index in second_result.indices:
        first = result.select_estimates(result.whole_genome, index)
        second = second_result.select_estimates(second_result.whole_genome, index)
        difference = first["value"].mean() - second["value"].mean()
        yield Check(f"{index} difference", difference)
        yield Check(f"{index} difference, in errors", difference / first["sd"].mean(), -2, 2)


def _report_bias(result: ExperimentResult) -> Iterator[Check]:
    for index in result.indices:
        yield from _check_mean_error(index, result.select_estimates(result.whole_genome, index))


def _check_interval_coverage(result: ExperimentResult) -> Iterator[Check]:
    tiles = result.ok_rows
    for index in result.indices:
        low, high = compute_tile_interval(index, tiles[index], tiles[f"{index}_se"])
        coverage = tiles["branch"].map(result.truth[index]).between(low, high).mean()
        yield Check(f"{index} tile intervals cover", coverage, 0.93, 0.97)
        estimates = result.select_estimates(result.small_genomes, index)
        coverage = estimates["truth"].between(estimates["low"], estimates["high"]).mean()
        yield Check(f"{index} 20-tile intervals cover", coverage, 0.93, 0.97)
        bias = result.select_estimates(result.whole_genome, index)["error"].mean()
        yield Check(f"{index} bias, in tile errors", bias / tiles[f"{index}_se"].mean(), -0.1, 0.1)


def _check_power(tile_counts: dict[str, int], result: ExperimentResult) -> Iterator[Check]:
    """Require that each index is detected with its true sign in genomes of its tile count."""
    for index, tile_count in tile_counts.items():
        estimates = result.select_estimates(result.summarise_genomes(tile_count, 100), index)
        is_detected = estimates["note"] == np.where(estimates["truth"] > 0, "positive", "negative")
        yield Check(f"{index} truth", estimates["truth"].mean())
        yield Check(f"{index} found in {tile_count} tiles", is_detected.mean(), 0.95, 1)


def _check_small_tiles(result: ExperimentResult) -> Iterator[Check]:
    """Allow small tiles to lose power, but not to reject more often than chance explains."""
    yield result.check_ok_fraction()
    if row_count := len(result.ok_rows):
        # The binomial quantile that corresponds to three standard errors in a large sample.
        max_rate = max(0.065, binom.isf(0.00135, row_count, 0.05) / row_count)
        yield from (result.check_rejection_rate(name, 0, max_rate) for name in _HYPOTHESIS_NAMES)


def _check_branch_specificity(result: ExperimentResult) -> Iterator[Check]:
    for hypothesis, branch in zip(_HYPOTHESIS_NAMES, ("drifting", "cycling"), strict=True):
        rates = (result.ok_rows[f"p_{hypothesis}"] < 0.05).groupby(result.ok_rows["branch"]).mean()
        yield Check(f"p_{hypothesis} below 5% on {branch}", rates.pop(branch), 0.95, 1)
        yield Check(f"p_{hypothesis} below 5% on the others", rates.mean(), 0.035, 0.065)
        yield Check(f"p_{hypothesis} below 5% on the worst other", rates.max(), 0, 0.08)


def _check_powell_agreement(result: ExperimentResult) -> Iterator[Check]:
    log_likelihoods, iri1 = map(result.tabulate_by_analysis, ("log_likelihood", "iri1"))
    differences = log_likelihoods[1] - log_likelihoods[0]
    yield Check("log-likelihood within 0.05", (differences.abs() <= 0.05).mean(), 0.9, 1)
    yield Check("Powell's largest lead", differences.max(), -np.inf, 0.01)
    yield Check("largest difference in iri1", (iri1[1] - iri1[0]).abs().max(skipna=False), 0, 0.005)


def _check_mcml_agreement(result: ExperimentResult) -> Iterator[Check]:
    for name in (*RATE_NAMES[:6], *RATE_NAMES[12:]):
        means = result.tabulate_by_analysis(name).mean()
        tolerance = 0.05 if name == "TpG_to_CpG" else 0.02
        yield Check(f"{name} relative difference", means[1] / means[0] - 1, -tolerance, tolerance)
    for name in ("iri1", "iri_cpg"):
        means = result.tabulate_by_analysis(name).mean(skipna=False)
        yield Check(f"{name} difference", means[1] - means[0], -0.02, 0.02)


CHECKS: dict[str, Callable[[ExperimentResult], Iterator[Check]]] = {
    "stationary_size": partial(_check_test_size, STATIONARY.name),
    "reversible_size": partial(_check_test_size, REVERSIBLE.name),
    "equation_8": _report_equation_8,
    "false_verdicts": _check_false_verdicts,
    "verdicts": _check_verdicts,
    "realistic": partial(_check_realistic_genome, 0.006),
    "site_preferences": partial(_check_realistic_genome, 0.01),
    "model_agreement": _check_model_agreement,
    "bias": _report_bias,
    "coverage": _check_interval_coverage,
    "fly_power": partial(_check_power, {"iri1": 539}),
    "human_power": partial(_check_power, {"sti1": 20, "iri1": 1000}),
    "small_effect_power": partial(_check_power, {"sti1": 100}),
    "small_tiles": _check_small_tiles,
    "branches": _check_branch_specificity,
    "powell": _check_powell_agreement,
    "mcml": _check_mcml_agreement,
}
DATASET_CHECKS: dict[str, Callable[..., Iterator[Check]]] = {
    "site_classes": check_site_classes,
    "fourfold_sites": analyses.check_fourfold_sites,
    "gc_bins": analyses.check_gc_bins,
    "independent_bins": analyses.check_independent_bins,
    "tile_sizes": analyses.check_tile_sizes,
    "auto_tiles": analyses.check_auto_tiles,
    "ancestors": check_ancestors,
    "tandem_changes": analyses.report_tandem_changes,
    "large_null_tree": analyses.check_large_null_tree,
}


def check_experiment(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns `experiment quantity value low high result` for an experiment's tiles.

    The result is `passed`, `failed`, `reported` (no limits) or `missed` (within `KNOWN_MISSES`).
    """
    result = ExperimentResult(name, table)
    checks = (check for key in EXPERIMENTS[name].checks for check in CHECKS[key](result))
    return _tabulate_checks(name, checks)


def run_dataset_experiment(name: str) -> pd.DataFrame:
    """Run a `DatasetExperiment`, and return the same columns as `check_experiment`."""
    check, arguments = DATASET_EXPERIMENTS[name]
    return _tabulate_checks(name, DATASET_CHECKS[check](_create_rng(name), *arguments))


def _classify_check(name: str, check: Check) -> str:
    if np.isnan(check.low):
        return "reported"
    if check.low <= check.value <= check.high:
        return "passed"
    low, high = KNOWN_MISSES.get((name, check.quantity), (np.nan, np.nan))
    return "missed" if low <= check.value <= high else "failed"


def _tabulate_checks(name: str, checks: Iterable[Check]) -> pd.DataFrame:
    return pd.DataFrame(
        {"experiment": name, **check._asdict(), "result": _classify_check(name, check)}
        for check in checks
    ).drop_duplicates("quantity")


def require_passed(checks: pd.DataFrame) -> None:
    failed = checks[checks["result"] == "failed"]
    if len(failed):
        raise InputError(f"{len(failed)} checks failed:\n{failed.to_string(index=False)}")
