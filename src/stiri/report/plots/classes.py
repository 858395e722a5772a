"""Figures that compare site classes: their indices and their strand asymmetry."""

import math

import numpy as np
from matplotlib.figure import Figure

from stiri.report import style
from stiri.report.labels import CAVEAT_MARK, STRAND_RATIOS, format_class_name, format_rate_name
from stiri.report.plots.intervals import configure_panel, draw_intervals, label_rows
from stiri.report.saved_results import SavedResults, SummaryRow, SummarySection
from stiri.statistics.indices import INDICES
from stiri.tile import ALL_SITES


def _create_class_panels(results: SavedResults, panel_count: int, subject: str = "") -> Figure:
    """Create a grid three panels wide, with a labelled row for all sites and for each class."""
    labels = [
        style.escape_text(format_class_name(results, name), 28)
        for name in (ALL_SITES, *results.classes)
    ]
    grid_row_count = math.ceil(panel_count / 3)
    height = 0.3 + grid_row_count * (0.45 + 0.15 * len(labels))
    figure = style.create_figure(results, style.PAGE_WIDTH, height, subject)
    grid = figure.add_gridspec(grid_row_count, 3)
    for panel_index in range(panel_count):
        figure.add_subplot(grid[panel_index])
    for axes in figure.axes[::3]:
        label_rows(axes, enumerate(labels))
    return figure


def _add_caveats(results: SavedResults, figure: Figure) -> None:
    if distinct_caveats := dict.fromkeys(results.caveats.values()):
        style.add_footnote(figure, " ".join([CAVEAT_MARK, *distinct_caveats]))


def draw_class_estimates(results: SavedResults) -> Figure:
    """Plot each index by site class, for the focal branch and its sister."""
    classes, indices = [ALL_SITES, *results.classes], results.reported_indices
    figure = _create_class_panels(results, len(indices), "classes of sites")
    for axes, index in zip(figure.axes, indices, strict=True):
        for branch, y_offset, colour, marker in (
            (results.focal, -0.17, style.BLUE, "o"),
            (results.sister, 0.17, style.ORANGE, "s"),
        ):
            draw_intervals(
                axes,
                np.arange(len(classes)) + y_offset,
                [results.get_section("estimate", branch, name)[index] for name in classes],
                colour,
                marker=marker,
                ms=3,
                label=f"branch {style.escape_text(branch, 40)}",
            )
        null_value = 0 if INDICES[index].hypothesis else None
        configure_panel(axes, len(classes), style.format_index_label(index), null_value)
    style.add_legend(figure)
    _add_caveats(results, figure)
    return figure


def draw_strand_asymmetry(results: SavedResults) -> Figure:
    """Plot each rate divided by its complement: one panel, or with classes one panel per ratio."""
    sections = {name: SummarySection() for name in (ALL_SITES, *results.classes)}
    for record in results.get_table("rates").to_dict("records"):
        sections[record["class"]][record["quantity"]] = SummaryRow.from_record(record, "value")
    labels = {name: format_rate_name(name).replace("/", " / ") for name in STRAND_RATIOS}
    if results.classes:
        figure = _create_class_panels(results, len(labels))
        panels = {labels[name]: [rows[name] for rows in sections.values()] for name in labels}
    else:
        figure = style.create_figure(results, style.COLUMN_WIDTH, 1.9)
        label_rows(figure.add_subplot(), enumerate(labels.values()))
        panels = {"": [sections[ALL_SITES][name] for name in labels]}
    for axes, (title, estimates) in zip(figure.axes, panels.items(), strict=True):
        draw_intervals(axes, range(len(estimates)), estimates, style.BLUE)
        configure_panel(axes, len(estimates), title, null_value=1)
    figure.axes[-2 if results.classes else 0].set_xlabel("Rate over its complement’s")
    _add_caveats(results, figure)
    return figure
