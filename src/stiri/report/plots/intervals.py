"""Forest plots: one row per estimate, drawn as a point with its 95% interval."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from stiri.report import style
from stiri.report.saved_results import SummaryRow

_DEFAULT_POINT_STYLE: dict[str, Any] = {"marker": "o", "ms": 3.5, "mew": 0.7, "ls": ""}


def draw_intervals(
    axes: Axes, y: ArrayLike, estimates: Sequence[SummaryRow], colour: str, **point_style: Any
) -> None:
    if estimates:
        value, low, high = np.array([(row.value, row.low, row.high) for row in estimates]).T
        axes.hlines(y, low, high, color=colour, lw=0.8)
        axes.plot(value, y, color=colour, **(_DEFAULT_POINT_STYLE | point_style))


def configure_panel(axes: Axes, row_count: int, title: str, null_value: float | None) -> None:
    """Lay out rows from the top down, shade alternate rows, and draw a line at `null_value`."""
    axes.set(ylim=(row_count - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.set_title(title, loc="center")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    style.add_stripes(axes, [(row - 0.5, 1) for row in range(0, row_count, 2)], "y")
    if null_value is not None:
        axes.axvline(null_value, color=style.GREY, lw=0.6, zorder=1)
    axes.margins(x=0.1)


def label_rows(axes: Axes, labels: Iterable[tuple[float, str]], font_size: int = 7) -> None:
    """Write each (y, label) left of a panel. Tick labels would take several times as long."""
    transform = axes.get_yaxis_transform()
    for y, label in labels:
        axes.text(-0.04, y, label, transform=transform, ha="right", va="center", size=font_size)
