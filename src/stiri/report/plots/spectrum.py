"""The 96-type substitution spectrum, in the order and colours of mutational signatures."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stiri.models.rates import BASES
from stiri.report import style
from stiri.report.labels import COMPLEMENT
from stiri.report.saved_results import SavedResults
from stiri.tile import ALL_SITES

# The colours of COSMIC and SigProfiler.
_SUBSTITUTION_COLOURS = {
    "C>A": "#03BDEF",
    "C>G": "#010101",
    "C>T": "#E42926",
    "T>A": "#CBCACA",
    "T>C": "#A2CF63",
    "T>G": "#ECC7C5",
}
# Each type is (triplet, derived base), with a pyrimidine in the middle of the triplet.
_PYRIMIDINE_TYPES = [
    (left + substitution[0] + right, substitution[2])
    for substitution, left, right in product(_SUBSTITUTION_COLOURS, BASES, BASES)
]
_REVERSE_COMPLEMENT_TYPES = [
    (triplet[::-1].translate(COMPLEMENT), derived.translate(COMPLEMENT))
    for triplet, derived in _PYRIMIDINE_TYPES
]


def draw_spectrum(results: SavedResults) -> Figure:
    """Plot each type's percentage of the substitutions, above its rate on each strand."""
    table = results.select_rows("spectrum", "class", ALL_SITES)
    table = table.set_index([table["left"] + table["from"] + table["right"], "to"])
    forward, reverse = table.loc[_PYRIMIDINE_TYPES], table.loc[_REVERSE_COMPLEMENT_TYPES]
    x, events = np.arange(96), forward["events"].to_numpy() + reverse["events"].to_numpy()
    figure = style.create_figure(results, style.PAGE_WIDTH, 3.9)
    bar_axes, rate_axes = figure.subplots(2, subplot_kw={"xlim": (-0.8, 95.8), "xticks": []})

    colours = np.repeat(list(_SUBSTITUTION_COLOURS.values()), 16)
    bar_axes.vlines(x, 0, 100 * events / events.sum(), colors=colours, lw=3.4, capstyle="butt")
    bar_axes.set(ylabel="Substitutions (%)", ylim=(0, None))
    header_style = {"transform": bar_axes.get_xaxis_transform(), "clip_on": False}
    for start, (label, colour) in zip(x[::16], _SUBSTITUTION_COLOURS.items(), strict=True):
        bar_axes.broken_barh(
            [(start - 0.3, 15.6)], (1.02, 0.06), color=colour, lw=0, **header_style
        )
        bar_axes.text(start + 7.5, 1.11, label, ha="center", **header_style)

    for rows, positions, colour, label in (
        (forward, x - 0.18, style.BLUE, "as written, ± SE"),
        (reverse, x + 0.18, style.ORANGE, "its reverse complement, ± SE"),
    ):
        rates, errors = (1000 * rows[column].to_numpy() for column in ("rate", "se"))
        rate_axes.plot(positions, rates, "o", color=colour, ms=2.2, mew=0, label=label)
        rate_axes.vlines(positions, rates - errors, rates + errors, colour, lw=0.5)
    # The points set the limits, because an error bar that reaches 0 is unbounded on a log scale.
    positive_rates = 1000 * pd.concat([forward, reverse])["rate"][lambda rate: rate > 0]
    rate_axes.set(
        ylim=(positive_rates.min() / 1.5, positive_rates.max() * 1.5), ylabel="Rate per 1,000 sites"
    )
    style.set_log_scale(rate_axes, "y", has_sparse_ticks=True)
    style.add_stripes(rate_axes, [(start - 0.5, 16) for start in range(16, 96, 32)], "x")
    for position, (triplet, _) in enumerate(_PYRIMIDINE_TYPES):
        rate_axes.text(
            position,
            -0.02,
            triplet,
            transform=rate_axes.get_xaxis_transform(),
            va="top",
            ha="center",
            rotation=90,
            size=5,
            # The labels have equal sizes, so the layout engine needs to measure only one.
            in_layout=position == 0,
        )
    figure.align_ylabels()
    style.add_legend(figure)
    return figure
