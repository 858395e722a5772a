"""Figures of the focal branch's estimates against a covariate, per tile and per bin."""

import math

import numpy as np
from matplotlib.figure import Figure

from stiri.report import style
from stiri.report.labels import format_estimate_parts
from stiri.report.saved_results import SavedResults, SummaryRow


def draw_correlations(results: SavedResults, covariate: str) -> Figure:
    """Plot equilibrium GC and each index against a covariate, titled by the rank correlation."""
    means = results.select_rows("covariates", "covariate", covariate)
    tiles = results.fitted_tiles.merge(means[["tile", "mean"]], on="tile")
    correlations = results.select_rows("correlations", "covariate", covariate)
    row_count = math.ceil(len(correlations) / 3)
    figure = style.create_figure(results, style.PAGE_WIDTH, 0.25 + 1.8 * row_count)
    point_style = {"ms": 3} if len(tiles) <= 100 else {"ms": 2, "alpha": 0.5}
    for position, record in enumerate(correlations.to_dict("records"), 1):
        axes, index = figure.add_subplot(row_count, 3, position), record["quantity"]
        axes.plot(tiles["mean"], tiles[index], "o", color=style.BLUE, mew=0, **point_style)
        value, low, high = format_estimate_parts(SummaryRow.from_record(record, "correlation"), 2)
        interval = "too few tiles" if math.isnan(record["low"]) else f"{low} to {high}"
        axes.set(title=f"ρ = {value} ({interval})", ylabel=style.format_index_label(index))
        axes.locator_params(nbins=4)
    figure.supxlabel(f"{style.escape_text(covariate)}, mean over the tile", size=8)
    return figure


def draw_bins(results: SavedResults, covariate: str) -> Figure:
    """Plot present and equilibrium GC content against the covariate's mean in each of its bins."""
    bins = [name for name, rows in results.classes.items() if rows["covariate"].note == covariate]
    means = np.array([results.classes[name]["covariate"].value for name in bins])
    figure = style.create_figure(results, style.COLUMN_WIDTH, 2.7)
    axes = figure.subplots()
    for index, colour, marker in (("gc", style.GREY, "s"), ("gc_equilibrium", style.BLUE, "o")):
        rows = [results.get_section("estimate", site_class=name)[index] for name in bins]
        value, low, high = 100 * np.array([(row.value, row.low, row.high) for row in rows]).T
        axes.vlines(means, low, high, color=colour, lw=0.8)
        axes.plot(means, value, marker, color=colour, ms=3.5, label=style.format_index_label(index))
    if 0 < 30 * means.min() < means.max():
        style.set_log_scale(axes, "x", has_sparse_ticks=True)
    axes.set(xlabel=f"{style.escape_text(covariate, 36)}, mean in the bin", ylabel="GC content (%)")
    style.add_legend(figure)
    return figure
