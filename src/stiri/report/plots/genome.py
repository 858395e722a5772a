"""Figures of the focal branch along the reference, with its chromosomes concatenated."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from stiri.inference.status import OK
from stiri.report import style
from stiri.report.saved_results import SavedResults, get_natural_sort_key
from stiri.statistics.genome import compute_tile_interval
from stiri.statistics.indices import HYPOTHESES, INDICES
from stiri.tile import POOLED

# More steps than this cannot be resolved across a page, so adjacent tiles are then averaged.
_MAX_STEPS = 300
# The width of the x axis, in characters of a tick label.
_AXIS_WIDTH_IN_CHARACTERS = 100


def compute_tile_layout(results: SavedResults) -> pd.DataFrame:
    """Return the focal branch's tiles in drawing order, with `left` and `right` edges in Mb."""
    chroms = sorted(set(results.tiles["chrom"]), key=get_natural_sort_key)
    ranks = results.tiles["chrom"].map({chrom: rank for rank, chrom in enumerate(chroms)})
    tiles = results.tiles.assign(rank=ranks).sort_values(["rank", "tile"])
    # A pooled tile has no span, so its width is its number of columns.
    pooled_ends = tiles["columns"].where(tiles["end"].isna(), 0).cumsum()
    starts = tiles["start"].fillna(pooled_ends - tiles["columns"]).astype(float)
    ends = tiles["end"].fillna(pooled_ends).astype(float)
    chrom_starts, chrom_ends = starts.groupby(ranks).min(), ends.groupby(ranks).max()
    offsets = ranks.map((chrom_ends - chrom_starts).cumsum() - chrom_ends + chrom_starts.iloc[0])
    return tiles.assign(left=(starts + offsets) / 1e6, right=(ends + offsets) / 1e6)


def _mark_chromosomes(
    panels: Sequence[Axes], layout: pd.DataFrame, priority_chroms: Sequence[str] = ()
) -> None:
    """Shade alternate chromosomes in every panel, and label the x axis of the last panel."""
    spans = layout.groupby("chrom", sort=False).agg(left=("left", "min"), right=("right", "max"))
    spans["width"] = spans["right"] - spans["left"]
    left, right = spans["left"].min(), spans["right"].max()
    # Stripes too narrow to resolve would only obscure the data.
    stripes = spans.iloc[1::2][lambda rows: rows["width"] > (right - left) / _MAX_STEPS]
    for axes in panels:
        axes.set_xlim(left, right)
        style.add_stripes(axes, zip(stripes["left"], stripes["width"], strict=True), "x")
    for axes in panels[:-1]:
        axes.set_xticks([])

    chrom_count = len(spans.index.drop(POOLED, errors="ignore"))
    suffix = ", then pooled remainders" if POOLED in spans.index else ""
    if chrom_count == 0:
        label = "Pooled columns (Mb)"
    elif chrom_count == 1:
        name = re.sub(r"^(?=[\dXYZW]{1,2}$)", "chromosome ", style.escape_text(spans.index[0]))
        label = f"Position on {name} (Mb){suffix}"
    else:
        ticks = _select_chromosome_ticks(spans, right - left, priority_chroms)
        panels[-1].set_xticks(list(ticks), list(ticks.values()))
        label = f"{chrom_count:,} reference sequences{suffix} ({right - left:,.1f} Mb)"
    panels[-1].set_xlabel(label)


def _select_chromosome_ticks(
    spans: pd.DataFrame, axis_width: float, priority_chroms: Sequence[str]
) -> dict[float, str]:
    """Return labels by position, for the chromosomes whose names fit on two lines of text.

    Names are placed greedily: `priority_chroms`, then the others from the longest chromosome down.
    """
    lines: list[list[tuple[float, float]]] = [[], []]
    ticks, centres = {}, (spans["left"] + spans["width"] / 2).to_dict()
    longest_first = spans["width"].sort_values(ascending=False, kind="stable").index
    for chrom in dict.fromkeys([*priority_chroms, *longest_first]):
        label = style.escape_text(re.sub("^chr_?(?=.)", "", chrom) if len(spans) > 8 else chrom, 16)
        centre = centres[chrom]
        half_width = (len(label) + 1) / 2 * axis_width / _AXIS_WIDTH_IN_CHARACTERS
        for line_index, occupied in enumerate(lines):
            if all(abs(centre - x) >= half_width + margin for x, margin in occupied):
                occupied.append((centre, half_width))
                ticks[centre] = "\n" * line_index + label
                break
    return dict(sorted(ticks.items()))


def _build_step_path(left_values: ArrayLike, right_values: ArrayLike) -> NDArray[np.float64]:
    """Interleave the two ends of each step with a NaN, which keeps adjacent steps unconnected."""
    separators = np.full(np.size(left_values), np.nan)
    return np.column_stack([left_values, right_values, separators]).ravel()


def draw_indices_along_genome(results: SavedResults) -> Figure:
    """Plot each tested index per tile, with its 95% interval as a band."""
    layout, indices = compute_tile_layout(results), results.tested_indices
    tiles = layout[layout["status"] == OK.name]
    # Steps are counted within a chromosome and over all tiles, so that no step crosses the end of
    # a chromosome or a long run of excluded tiles.
    tiles_per_step = math.ceil(len(tiles) / _MAX_STEPS)
    step_keys = [tiles["rank"], layout.groupby("rank").cumcount()[tiles.index] // tiles_per_step]
    steps = tiles.groupby(step_keys)
    x = _build_step_path(steps["left"].min(), steps["right"].max())
    max_step_size = steps.size().max()
    step_label = "tile" if max_step_size == 1 else f"mean of up to {max_step_size} tiles"

    # Rejecting tiles are marked only while they are a minority.
    marked_tiles: dict[Any, pd.DataFrame] = {}
    for hypothesis in HYPOTHESES:
        rejecting = layout.loc[results.select_rejecting_tiles(hypothesis).index]
        marked_tiles[hypothesis] = rejecting if len(rejecting) < len(tiles) / 2 else rejecting[:0]
    priority_chroms = [
        *pd.concat(marked_tiles.values())["chrom"].value_counts().index,
        *(chrom for chrom, _ in results.chromosome_outliers),
    ]

    figure = style.create_figure(results, style.PAGE_WIDTH, 0.75 + 0.8 * len(indices))
    for axes, index in zip(figure.subplots(len(indices), squeeze=False).flat, indices, strict=True):
        means = steps[index].mean()
        variances = (tiles[f"{index}_se"] ** 2).groupby(step_keys).mean() / steps[index].count()
        low, high = compute_tile_interval(index, means, variances**0.5)
        axes.plot(x, _build_step_path(means, means), color=style.BLUE, lw=1.1, label=step_label)
        axes.fill_between(
            x,
            _build_step_path(low, low),
            _build_step_path(high, high),
            color=style.SKY,
            alpha=0.45,
            lw=0,
            label="95% interval",
        )
        marked = marked_tiles[INDICES[index].hypothesis]
        _mark_tiles(
            axes, marked, 1, "v", c=style.VERMILION, ms=4.5, mew=0, label="tile that rejects"
        )
        axes.axhline(0, color=style.DARK_GREY, lw=0.5)
        axes.locator_params(axis="y", nbins=4)
        axes.set_ylabel(style.format_index_label(index))
    _mark_chromosomes(figure.axes, layout, priority_chroms)
    figure.align_ylabels()
    style.add_legend(figure)
    return figure


def _mark_tiles(axes: Axes, tiles: pd.DataFrame, y: float, marker: str, **point_style: Any) -> None:
    """Draw a marker at the centre of each tile, at the fraction `y` of the panel's height."""
    if not tiles.empty:
        axes.plot(
            (tiles["left"] + tiles["right"]) / 2,
            np.full(len(tiles), y),
            marker,
            transform=axes.get_xaxis_transform(),
            clip_on=False,
            **point_style,
        )


def draw_fit_along_genome(results: SavedResults) -> Figure:
    """Plot each tile's lack of fit, and mark tiles that are excluded or not embeddable."""
    layout = compute_tile_layout(results)
    centres, lack_of_fit = (layout["left"] + layout["right"]) / 2, layout["lack_of_fit"]
    is_ok, is_embeddable = layout["status"] == OK.name, layout["embeddable"] != 0
    figure = style.create_figure(results, style.PAGE_WIDTH, 2.0)
    axes = figure.subplots()
    size = 3.5 if len(layout) <= _MAX_STEPS else 2
    for mask, marker, colour, label in (
        (is_ok & is_embeddable, "o", style.BLUE, "tile"),
        (is_ok & ~is_embeddable, "^", style.VERMILION, "tile without a valid generator"),
    ):
        if mask.any():
            axes.plot(
                centres[mask], lack_of_fit[mask], marker, c=colour, ms=size, mew=0, label=label
            )
    _mark_tiles(axes, layout[~is_ok], 0.03, "|", c=style.GREY, ms=5, label="left out")
    axes.axhline(1, color=style.DARK_GREY, lw=0.7, ls="--", label="expected if the model fits")
    axes.set_ylabel("Lack of fit (χ²/df)")
    if lack_of_fit[is_ok].max() > 20:
        style.set_log_scale(axes, "y")
    else:
        axes.set_ylim(bottom=0)
    _mark_chromosomes([axes], layout)
    style.add_legend(figure, column_count=4)
    return figure
