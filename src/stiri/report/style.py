"""Shared figure settings: journal widths, colour-blind safe colours and reproducible files."""

import textwrap
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from stiri.files.atomic import write_atomically
from stiri.report.saved_results import SavedResults
from stiri.statistics.indices import INDICES

# The widths of one and of two journal columns, in inches.
COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0
# The Okabe-Ito palette.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
DARK_GREY, GREY, LIGHT_GREY = "#222222", "#777777", "#EEEEEE"

_RC_PARAMS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    # With a fixed title position, Matplotlib does not measure every tick label to choose one.
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.0,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.columnspacing": 1.2,
    "mathtext.default": "regular",
    # TrueType, so that text stays editable. Embedding a font face takes as long as drawing a
    # figure, so only one is used: no text is bold or italic.
    "pdf.fonttype": 42,
}


def apply_figure_style() -> AbstractContextManager[None]:
    """Return the context in which to draw and save figures. It overrides a user's matplotlibrc."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    return matplotlib.rc_context(defaults | _RC_PARAMS)


def escape_text(text: str, max_length: int = 60) -> str:
    """Escape user-supplied text against mathtext, and elide its middle beyond `max_length`."""
    if len(text) > max_length:
        text = f"{text[: max_length // 2]}…{text[-(max_length // 2) + 1 :]}"
    return text.replace("$", r"\$")


def format_index_label(index: str) -> str:
    symbol, subscript = INDICES[index].symbol, INDICES[index].subscript
    return f"{symbol}$_{{{subscript}}}$" if subscript else symbol


def create_figure(results: SavedResults, width: float, height: float, subject: str = "") -> Figure:
    """Create a figure titled with the dataset and `subject`, by default the focal branch.

    `width` and `height` are in inches, and `height` excludes the title.
    """
    title = f"{escape_text(results.name)}: {subject or escape_text(results.focal) + ' branch'}"
    if results.is_simulated:
        title += " (simulated\N{NO-BREAK SPACE}data)"
    lines = textwrap.wrap(title, int(width * 13))
    figure = Figure((width, height + 0.16 * len(lines)), layout="constrained")
    figure.suptitle("\n".join(lines), x=0.05 / width, ha="left", size=9)
    return figure


def _finalise_layout(figure: Figure) -> None:
    """Run the layout engine once and remove it. It is slow, and `savefig` would run it per file."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def add_footnote(figure: Figure, text: str) -> None:
    """Extend a finished figure with `text` below its panels and legend."""
    width, height = figure.get_size_inches()
    lines = textwrap.wrap(escape_text(text, len(text)), int(width * 18))
    footnote_height = 0.12 * len(lines) + 0.05
    figure.set_figheight(height + footnote_height)
    bottom = footnote_height / (height + footnote_height)
    figure.set_layout_engine("constrained", rect=(0, bottom, 1, 1 - bottom))
    _finalise_layout(figure)
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, bottom, 1, 1 - bottom))
    figure.text(0.05 / width, bottom, "\n".join(lines), va="top", size=7)


def add_stripes(
    axes: Axes, spans: Iterable[tuple[float, float]], axis_name: Literal["x", "y"]
) -> None:
    """Shade each (start, width) span of one axis across the whole panel."""
    polygons = [
        [(start, 0), (start, 1), (start + width, 1), (start + width, 0)] for start, width in spans
    ]
    stripes = PolyCollection(
        polygons if axis_name == "x" else [[(y, x) for x, y in polygon] for polygon in polygons],
        transform=axes.get_xaxis_transform() if axis_name == "x" else axes.get_yaxis_transform(),
        color=LIGHT_GREY,
        lw=0,
        zorder=0,
    )
    axes.add_collection(stripes, autolim=False)


def add_legend(figure: Figure, column_count: int = 3) -> None:
    """Add one legend for all panels, below them so that it covers no data."""
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), list(handles), loc="outside lower center", ncols=column_count)


def set_log_scale(axes: Axes, axis_name: Literal["x", "y"], has_sparse_ticks: bool = False) -> None:
    """Make an axis logarithmic, with decimal tick labels. Call it after plotting the data."""
    axes.set(**{f"{axis_name}scale": "log"})
    axis = axes.xaxis if axis_name == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    medium_range_ticks = (1, 3) if has_sparse_ticks else (1, 2, 5)
    ticks = (
        (1, 2, 3, 5, 7) if high < 20 * low else medium_range_ticks if high < 1000 * low else (1,)
    )
    axis.set_major_locator(LogLocator(subs=ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:g}")


def save_figure(figure: Figure, stem: Path) -> None:
    """Write STEM.png and STEM.pdf, without a creation date so that they are reproducible."""
    _finalise_layout(figure)
    with write_atomically(f"{stem}.png") as temporary_path:
        figure.savefig(temporary_path, dpi=300, pil_kwargs={"compress_level": 4})
    with write_atomically(f"{stem}.pdf") as temporary_path:
        figure.savefig(temporary_path, metadata={"CreationDate": None})
