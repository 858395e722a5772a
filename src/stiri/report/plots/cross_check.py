"""Figures of the cross-check: the fast method against the paper's, and the MCML iterations."""

import numpy as np
from matplotlib.figure import Figure

from stiri.models.catalogue import RCS
from stiri.report import style
from stiri.report.labels import build_plain_rate_labels, format_count, format_rate_name
from stiri.report.plots.distributions import compute_total_rates
from stiri.report.saved_results import SavedResults
from stiri.statistics.indices import INDICES

# By the value of the column `disagrees`.
_POINT_STYLES: dict[object, dict] = {
    0: {"label": "agrees", "marker": "o", "color": style.BLUE, "ms": 3, "mew": 0},
    1: {"label": "disagrees", "marker": "x", "color": style.VERMILION, "ms": 4, "mew": 1},
}
_TRACE_COLOURS = (
    *(style.SKY, style.GREEN, style.ORANGE, style.PURPLE, style.GREY, style.BLUE),
    *(style.VERMILION, style.DARK_GREY),
)


def draw_agreement(results: SavedResults) -> Figure:
    """Plot the rates of both methods, and every difference in standard errors of the estimate."""
    table = results.get_table("cross_check")
    method = "MCML" if results.model.has_context else "Powell"
    subject = f"{format_count(table['tile'].nunique(), 'tile')} by both methods"
    figure = style.create_figure(results, style.PAGE_WIDTH, 2.9, subject)
    rate_axes, difference_axes = figure.subplots(1, 2, width_ratios=(2, 3))

    table = table[table["se"] > 0]
    quantities = list(table["quantity"].unique())
    for disagrees, rows in table.groupby("disagrees"):
        z_scores = (rows["paper"] - rows["fast"]) / rows["se"]
        difference_axes.plot(
            rows["quantity"].map(quantities.index), z_scores, ls="", **_POINT_STYLES[disagrees]
        )
        rates = rows[~rows["quantity"].isin(INDICES) & (rows["fast"] > 0) & (rows["paper"] > 0)]
        rate_axes.plot(
            1000 * rates["fast"], 1000 * rates["paper"], ls="", **_POINT_STYLES[disagrees]
        )

    style.set_log_scale(rate_axes, "x")
    style.set_log_scale(rate_axes, "y")
    bounds = (*rate_axes.get_xlim(), *rate_axes.get_ylim())
    limits = min(bounds), max(bounds)
    rate_axes.plot(limits, limits, color=style.GREY, lw=0.6, zorder=1)
    rate_axes.set(
        xlim=limits, ylim=limits, xlabel="Fast method", ylabel=method, title="Rates per 1,000 sites"
    )

    difference_axes.axhspan(
        -1, 1, color=style.LIGHT_GREY, zorder=0, label="within one standard error"
    )
    difference_axes.axhline(0, color=style.GREY, lw=0.6, zorder=1)
    labels = [
        style.format_index_label(name) if name in INDICES else format_rate_name(name)
        for name in quantities
    ]
    difference_axes.set_xticks(range(len(labels)), labels, rotation=90)
    difference_axes.set(title=f"{method} minus fast method", ylabel="Standard errors")
    style.add_legend(figure)
    return figure


def draw_mcml_trace(results: SavedResults) -> Figure:
    """Plot each rate in the first tile's chains, divided by its mean after convergence."""
    branches = results.get_table("mcml_trace")["branch"]
    branch = results.focal if (branches == results.focal).any() else branches.iloc[0]
    trace = results.select_rows("mcml_trace", "branch", branch)
    tile = trace["tile"].iloc[0]
    trace = trace[trace["tile"] == tile]
    plain_labels = build_plain_rate_labels(RCS)
    rates = compute_total_rates(trace, plain_labels, has_cpg_rates=True)
    is_converged = trace["settled"].astype(bool)
    rates /= rates[is_converged if is_converged.any() else trace["iteration"] > 0].mean()

    subject = f"MCML on tile {tile}, {style.escape_text(branch)} branch"
    figure = style.create_figure(results, style.PAGE_WIDTH, 2.4, subject)
    axes = figure.subplots()
    for _, chain in trace.groupby("chain"):
        for label, colour in zip(rates, _TRACE_COLOURS, strict=True):
            axes.plot(
                chain["iteration"],
                rates.loc[chain.index, label],
                color=colour,
                lw=0.8,
                ls="-" if label in plain_labels.values() else "--",
                label=label,
            )
    if is_converged.any():
        start = trace[is_converged].groupby("chain")["iteration"].min().max()
        end = trace["iteration"].max()
        axes.axvspan(start, end, color=style.LIGHT_GREY, zorder=0, label="all chains settled")
    axes.set(xlabel="Iteration", ylabel="Rate ÷ settled mean")
    axes.margins(x=0)
    axes.set_ylim(*np.clip(axes.get_ylim(), 0, 3))
    style.add_legend(figure, column_count=5)
    return figure
