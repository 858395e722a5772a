"""Figures of the distribution over the focal branch's tiles: indices, GC content and rates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from stiri.report import style
from stiri.report.labels import build_plain_rate_labels, format_estimate, format_rate_name
from stiri.report.saved_results import SavedResults
from stiri.statistics.genome import compute_tile_interval
from stiri.statistics.indices import INDICES

# The tables give each CpG rate as an increment to one of the plain rates.
_PLAIN_RATE_BY_CPG_RATE = {"CpG_to_TpG": "C_to_T", "TpG_to_CpG": "T_to_C"}


def compute_bin_edges(samples: Sequence[pd.Series], bin_count: int) -> NDArray[np.float64]:
    """Return equal bins that cover `samples`, with one centred on 0, clipped to [-1, 1]."""
    low = min(0, *(sample.min() for sample in samples))
    high = max(0, *(sample.max() for sample in samples))
    width = (high - low) / bin_count or 1e-3
    bin_indices = np.arange(np.floor(low / width + 0.5), np.ceil(high / width + 0.501) + 1)
    return np.unique(np.clip((bin_indices - 0.5) * width, -1, 1))


def compute_histogram(values: pd.Series, edges: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return counts with NaN for the empty bins, so that no outline is drawn along the axis."""
    counts = np.histogram(values, edges)[0]
    return np.where(counts > 0, counts, np.nan)


def configure_histogram_axes(axes: Axes) -> None:
    axes.set_ylabel("Tiles")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))


def draw_index_histograms(results: SavedResults, indices: Sequence[str]) -> Figure:
    """Plot a histogram of each index, with its distribution under a true value of 0."""
    tiles = results.fitted_tiles
    figure = style.create_figure(results, style.COLUMN_WIDTH, 0.45 + max(1.15 * len(indices), 2.0))
    bin_count = int(np.clip(2 * np.sqrt(len(tiles)), 16, 60))
    for axes, index in zip(figure.subplots(len(indices), squeeze=False).flat, indices, strict=True):
        values, errors = tiles[index].dropna(), tiles[f"{index}_se"].dropna()
        null_values = tiles.get(f"{index}_null", pd.Series()).dropna()
        half_width = min(3 * errors.median(), 1) if len(errors) else 0
        null_range = null_values if len(null_values) else pd.Series([-half_width, half_width])
        edges = compute_bin_edges([values, null_range], bin_count)
        axes.stairs(
            compute_histogram(values, edges), edges, fill=True, color=style.SKY, label="tiles"
        )
        if len(null_values):
            axes.stairs(
                compute_histogram(null_values, edges),
                edges,
                color=style.DARK_GREY,
                label="reversible simulation",
            )
        elif (errors > 0).any():
            _draw_sampling_noise(axes, index, errors[errors > 0], edges)
        axes.axvline(0, color=style.GREY, lw=0.5)
        estimate = results.get_section("estimate")[index]
        if pd.notna(estimate.truth):
            axes.axvline(estimate.truth, color=style.VERMILION, ls=":", lw=1.3, label="truth")
        axes.set_title(f"Overall: {format_estimate(estimate)}", loc="right", size=7)
        axes.set_xlabel(style.format_index_label(index), labelpad=1)
        configure_histogram_axes(axes)
    # An IRI that has no simulated null adds the noise curve, and the legend needs a second row.
    has_long_legend = any(
        INDICES[name].is_ratio and f"{name}_null" not in tiles for name in indices
    )
    style.add_legend(figure, column_count=2 if has_long_legend else 3)
    return figure


def _draw_sampling_noise(
    axes: Axes, index: str, standard_errors: pd.Series, edges: NDArray[np.float64]
) -> None:
    """Plot the expected tiles per bin if `index` is 0: a normal mixture over `standard_errors`."""
    sds = standard_errors.quantile(np.linspace(0.01, 0.99, 50)).to_numpy()[:, None]
    is_ratio, tile_count = INDICES[index].is_ratio, len(standard_errors)
    x = np.linspace(edges[0], edges[-1], 400)
    x = x[np.abs(x) < 1] if is_ratio else x
    # An IRI is the hyperbolic tangent of a log ratio, and it is the log ratio that is normal.
    normal_x, jacobian = (np.arctanh(x), 1 / (1 - x**2)) if is_ratio else (x, 1.0)
    density = np.exp(-0.5 * (normal_x / sds) ** 2) / (sds * np.sqrt(2 * np.pi))
    expected = density.mean(axis=0) * jacobian * tile_count * (edges[1] - edges[0])
    # A density narrower than one bin would otherwise exceed the number of tiles.
    axes.plot(
        x, np.minimum(expected, tile_count), "--", color=style.DARK_GREY, label="noise around 0"
    )


def draw_gc_content(results: SavedResults) -> Figure:
    """Plot each tile's equilibrium GC content against its present GC content."""
    tiles = results.fitted_tiles
    present, equilibrium = 100 * tiles["gc"], 100 * tiles["gc_equilibrium"]
    figure = style.create_figure(results, style.COLUMN_WIDTH, 3.2)
    axes = figure.subplots()
    has_error_bars = len(tiles) <= 100
    if has_error_bars:
        low, high = compute_tile_interval(
            "gc_equilibrium", equilibrium, 100 * tiles["gc_equilibrium_se"]
        )
        axes.vlines(present, low, high, color=style.SKY, lw=0.6)
    axes.plot(
        present,
        equilibrium,
        "o",
        color=style.BLUE,
        ms=3 if has_error_bars else 2,
        mew=0,
        alpha=1 if has_error_bars else 0.5,
        label="tile, with 95% interval" if has_error_bars else "tile",
    )
    bounds = (*axes.get_xlim(), *axes.get_ylim())
    limits = max(min(bounds), 0), min(max(bounds), 100)
    axes.plot(limits, limits, "--", color=style.DARK_GREY, lw=0.7, label="at equilibrium")
    axes.set(xlim=limits, ylim=limits, xlabel="Present GC (%)", ylabel="Equilibrium GC (%)")
    axes.locator_params(nbins=7, steps=[1, 2, 5, 10])
    axes.text(0.03, 0.98, "GC rising", va="top", transform=axes.transAxes, c=style.GREY, size=7)
    axes.text(0.98, 0.03, "GC falling", ha="right", transform=axes.transAxes, c=style.GREY, size=7)
    style.add_legend(figure)
    return figure


def compute_total_rates(
    table: pd.DataFrame, plain_labels: dict[str, str], has_cpg_rates: bool
) -> pd.DataFrame:
    """Return the plain rates, then the total rates at CpG, with labels as column names.

    A CpG increment can be negative, but its sum with the plain rate cannot.
    """
    rates = table[list(plain_labels)].rename(columns=plain_labels)
    if has_cpg_rates:
        for cpg_rate, plain_rate in _PLAIN_RATE_BY_CPG_RATE.items():
            # Under strand symmetry T→C equals A→G, and the MCML trace has only the latter.
            plain_column = plain_rate if plain_rate in table else "A_to_G"
            rates[format_rate_name(cpg_rate)] = table[cpg_rate] + table[plain_column]
    return rates


def draw_rate_quantiles(results: SavedResults) -> Figure:
    """Plot the median and the central 50% and 90% of each rate over the tiles."""
    rates = compute_total_rates(
        results.fitted_tiles, build_plain_rate_labels(results.model), results.model.has_context
    )
    q05, q25, median, q75, q95 = 1000 * rates.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).to_numpy()
    y = np.arange(len(median))
    figure = style.create_figure(results, style.COLUMN_WIDTH, 1.0 + 0.2 * len(y))
    axes = figure.subplots()
    axes.hlines(y, q05, q95, color=style.BLUE, lw=0.7, label="90% of tiles")
    axes.hlines(y, q25, q75, color=style.SKY, lw=5, label="50%")
    axes.plot(median, y, "|", color=style.DARK_GREY, ms=7, mew=1.2, label="median")
    axes.set_yticks(y, rates.columns)
    axes.set(
        ylim=(len(y) - 0.5, -0.5), xlabel="Rate over the branch, per 1,000 sites", axisbelow=True
    )
    if q05.min() > 0 and median.max() > 15 * median.min():
        style.set_log_scale(axes, "x")
    else:
        axes.set_xlim(left=0)
    axes.grid(axis="x", color=style.LIGHT_GREY)
    style.add_legend(figure)
    return figure
