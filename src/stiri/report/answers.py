"""The summary's verdicts on the focal branch, worded as sentences. No test is computed here."""

from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from stiri.report.labels import (
    format_count,
    format_estimate,
    format_estimate_parts,
    format_index_html,
    format_list,
    format_number,
    format_p_clause,
    format_region,
)
from stiri.report.saved_results import SavedResults, SummaryRow, get_natural_sort_key
from stiri.statistics.indices import HYPOTHESES, INDICES, STATIONARY, Hypothesis
from stiri.statistics.significance import SIGNIFICANCE_LEVEL
from stiri.statistics.verdicts import ASSUMED, NOT_REJECTED, NOT_TESTED, REJECTED
from stiri.tile import POOLED

SHORT_ANSWERS = {
    REJECTED: "Yes",
    NOT_REJECTED: "Not detected",
    ASSUMED: "Assumed not",
    NOT_TESTED: "Not tested",
}
# A larger absolute IRI is 1 at the printed precision, where the ratio of its cycles is unbounded.
_MAX_ABSOLUTE_IRI = 0.999


@dataclass(frozen=True)
class Answer:
    """The report's text on one hypothesis.

    Attributes:
        tile_rejections: A sentence on how many single tiles reject the hypothesis, and where.
    """

    hypothesis: Hypothesis
    is_rejected: bool
    short_answer: str
    paragraphs: list[Markup]
    tile_rejections: str


def describe_ancestor(results: SavedResults, branch: str) -> str:
    """Describe the node at the lower end of an inner branch. Return "" for a terminal branch."""
    tree = results.tree
    species = [tree.names[leaf] for leaf in tree.get_leaves_below(tree.names.index(branch))]
    return f"the last common ancestor of {format_list(species, 4)}" if len(species) > 1 else ""


def describe_extent(tiles: pd.DataFrame) -> str:
    """Describe the part of the reference that `tiles` cover."""
    chroms = sorted(set(tiles["chrom"]) - {POOLED}, key=get_natural_sort_key)
    parts = ["pooled remainders"] if (tiles["chrom"] == POOLED).any() else []
    if len(chroms) == 1:
        parts.insert(0, format_region(chroms[0], tiles["start"].min(), tiles["end"].max()))
    elif chroms:
        parts.insert(0, f"{len(chroms):,} reference sequences ({format_list(chroms, 3)})")
    return " and ".join(parts)


def build_answers(results: SavedResults) -> list[Answer]:
    return [_build_answer(results, hypothesis) for hypothesis in HYPOTHESES]


def _build_answer(results: SavedResults, hypothesis: Hypothesis) -> Answer:
    verdict = results.get_section("verdict")[hypothesis.name]
    return Answer(
        hypothesis,
        is_rejected=verdict.note == REJECTED,
        short_answer=SHORT_ANSWERS[verdict.note],
        paragraphs=_describe_verdict(results, hypothesis, verdict),
        tile_rejections=_describe_tile_rejections(results, hypothesis, verdict.note),
    )


def _describe_verdict(
    results: SavedResults, hypothesis: Hypothesis, verdict: SummaryRow
) -> list[Markup]:
    model = results.model
    if verdict.note == ASSUMED:
        template = Markup("The {} model has {} built in. To test it, use the model {}.")
        return [template.format(model.label, hypothesis.noun, model.richer_model)]
    if verdict.note == NOT_TESTED:
        return [Markup("No tile of this branch could be fitted.")]

    estimates, allowances = results.get_section("estimate"), results.get_section("allowance")
    paragraphs, near_zero_labels = [], []
    for index in results.get_hypothesis_indices(hypothesis):
        estimate, label = estimates[index], format_index_html(index)
        if estimate.is_significant:
            paragraphs.append(
                Markup("{} ({}&nbsp;=&nbsp;{}, 95% interval {} to {}).").format(
                    _describe_effect(results, index), label, *format_estimate_parts(estimate)
                )
            )
        elif estimate.low * estimate.high > 0:
            paragraphs.append(
                Markup(
                    "{} is {}. Its allowance of {} and the number of indices and branches tested "
                    "could explain this much, so no direction is claimed."
                ).format(label, format_estimate(estimate), format_number(allowances[index].value))
            )
        elif index in estimates:
            near_zero_labels.append(label)
        else:
            paragraphs.append(Markup("No tile has enough substitutions for {}.").format(label))
    if near_zero_labels:
        paragraphs.append(
            Markup("Not distinguishable from 0: {}.").format(Markup(", ").join(near_zero_labels))
        )
    paragraphs.append(
        Markup(
            "Over all tiles, {} is {} at a false discovery rate of {:.0%} among branches. The test "
            "for an effect beyond the allowance gives {}."
        ).format(hypothesis.noun, verdict.note, SIGNIFICANCE_LEVEL, format_p_clause(verdict.value))
    )
    if model.richer_model:
        paragraphs.append(
            Markup(
                "This assumes that {}. Where that fails, it can fake an effect; the default model, "
                "{}, does not assume it."
            ).format(model.assumptions, model.richer_model)
        )
    return paragraphs


def _format_cycle_ratio(iri: float) -> str:
    """Format (1 + |IRI|) / (1 - |IRI|): the faster cycle's product of rates over its reverse's."""
    magnitude = min(abs(iri), _MAX_ABSOLUTE_IRI)
    ratio = (1 + magnitude) / (1 - magnitude)
    return f"{float(f'{ratio:.{3 if ratio < 2 else 2}g}'):,g}"


def _describe_effect(results: SavedResults, index_name: str) -> str:
    """Describe what a significantly non-zero index means."""
    estimates, index = results.get_section("estimate"), INDICES[index_name]
    estimate = estimates[index_name]
    is_positive = estimate.value > 0
    if not index.bases:
        template = (
            "GC content is {}: it is {:.1%} now, and at these rates would settle at {:.1%}"
            if results.focal in results.tree.species
            else "GC content was {}: it was {:.1%} in this ancestor, and at these rates would have "
            "settled at {:.1%}"
        )
        trend = "falling" if is_positive else "rising"
        return template.format(trend, estimates["gc"].value, estimates["gc_equilibrium"].value)
    if index.hypothesis is STATIONARY:
        bases = index.bases if is_positive else index.bases[::-1]
        return f"There is more {bases[0]} and less {bases[1]} than at equilibrium"
    if index.needs_context and results.model.richer_model and is_positive:
        return (
            "CpGs are lost more readily than they are made. Under this model a value near 1 shows "
            "that CpGs are scarce, not that time has a direction: a reversible process that keeps "
            "them scarce gives it too"
        )
    cycle = index.bases + index.bases[0]
    inner_bound, outer_bound = sorted((estimate.low, estimate.high), reverse=not is_positive)
    ratio = (
        _format_cycle_ratio(estimate.value)
        if abs(outer_bound) < _MAX_ABSOLUTE_IRI
        else f"at least {_format_cycle_ratio(inner_bound)}"
    )
    return (
        f"{'At CpG sites, the' if index.needs_context else 'The'} cycle of substitutions "
        f"{'→'.join(cycle if is_positive else reversed(cycle))} runs {ratio} times as readily as "
        "its reverse"
    )


def _describe_tile_rejections(results: SavedResults, hypothesis: Hypothesis, verdict: str) -> str:
    chromosome_counts = results.select_rejecting_tiles(hypothesis)["chrom"].value_counts()
    rejection_count, tile_count = chromosome_counts.sum(), len(results.fitted_tiles)
    if verdict == ASSUMED or tile_count < 2:
        return ""
    text = (
        f"Tested one by one, at a false discovery rate of {SIGNIFICANCE_LEVEL:.0%}, "
        f"{rejection_count:,} of {format_count(tile_count, 'tile')} "
        f"{'rejects' if rejection_count == 1 else 'reject'} {hypothesis.noun}"
    )
    if len(chromosome_counts) == 1 and results.fitted_tiles["chrom"].nunique() > 1:
        text += f", {'all on' if rejection_count > 1 else 'on'} {chromosome_counts.index[0]}"
    elif len(chromosome_counts) > 1 and rejection_count < tile_count / 2:
        locations = [f"{count:,} on {chrom}" for chrom, count in chromosome_counts.head(3).items()]
        if remaining_count := chromosome_counts.iloc[3:].sum():
            locations.append(f"{remaining_count:,} elsewhere")
        text += f": {format_list(locations)}"
    if rejection_count and verdict != REJECTED:
        return f"{text}. Local effects can cancel over all tiles, or lie within the allowance."
    if rejection_count < tile_count / 10 and verdict == REJECTED:
        return f"{text}. One tile has far less power than all together."
    return f"{text}."
