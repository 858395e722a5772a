"""QQ plots of p-values that are uniform under the null hypothesis."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stiri.files.atomic import write_atomically
from stiri.report.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PAGE_WIDTH,
    PURPLE,
    SKY,
    VERMILION,
    apply_figure_style,
)

# Each row of panels: its heading, the prefix of its experiments' names, and its p-value columns.
_PANEL_ROWS = (
    ("Even rates", "size-even-fly-", ("p_stationary", "p_reversible", "p_chi2_paper")),
    ("Varying rates, default model", "verdict-", ("p_stationary", "p_reversible")),
)
_TITLES = {"p_chi2_paper": "eq. 8"}
_COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)


def draw_qq_plots(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Plot observed against expected -log10 p, from the tile tables by experiment name."""
    with apply_figure_style(), write_atomically(path) as temporary_path:
        figure = Figure((PAGE_WIDTH, 4.8), layout="constrained")
        figure.suptitle("Simulated stationary, reversible tiles of 50,000 columns", fontsize=9)
        for row, (heading, prefix, columns) in zip(figure.subplots(2, 3), _PANEL_ROWS, strict=True):
            names = [name for name in tables if name.startswith(prefix)]
            for axes, column in zip(row, columns, strict=False):
                axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
                for name, colour in zip(names, _COLOURS, strict=False):
                    observed = np.sort(tables[name][column].dropna().clip(lower=1e-300))
                    expected = (np.arange(len(observed)) + 0.5) / len(observed)
                    points = -np.log10([expected, observed])
                    axes.plot(*points, color=colour, label=name.removeprefix(prefix))
                axes.set(title=_TITLES.get(column, column), xlabel="expected $-log_{10}$ p")
            row[0].set_ylabel(f"{heading}\nobserved $-log_{{10}}$ p")
            if len(columns) < len(row):
                row[-1].set_axis_off()
            row[-1].legend(*row[0].get_legend_handles_labels(), loc="lower right")
        figure.savefig(temporary_path, dpi=150, metadata={"Software": None})
