"""Output of Figs 2-5, Table 1 and the comparison with Squartini & Arndt (2008)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stiri.files.tables import write_table
from stiri.report import style
from stiri.report.labels import format_count, format_mean_sd
from stiri.report.paper_comparison import (
    PAPER_FIGURES,
    TABLE_1_DATASET,
    build_model_ranking,
    compare_with_paper,
)
from stiri.report.plots.distributions import (
    compute_bin_edges,
    compute_histogram,
    configure_histogram_axes,
)
from stiri.report.saved_results import SavedResults
from stiri.statistics.indices import STIS

# The x label and the columns of tiles.tsv, by figure number.
_FIGURE_CONTENTS = {
    2: ("STI", STIS),
    3: ("IRI", ("iri1", "iri1_null")),
    4: ("STI", STIS),
    5: ("IRI", ("iri1", "iri_cpg", "iri1_null")),
}


def write_paper(datasets: Sequence[SavedResults], directory: Path) -> None:
    """Write the paper's figures and tables for `datasets`, each named `fly` or `human`."""
    for results in datasets:
        with style.apply_figure_style():
            for figure_number in PAPER_FIGURES[results.name]:
                figure = draw_overlaid_histograms(results, *_FIGURE_CONTENTS[figure_number])
                style.save_figure(figure, directory / f"fig{figure_number}")
        if results.name == TABLE_1_DATASET and results.has_table("models"):
            write_table(build_model_ranking(results), directory / "table1.tsv")
    write_table(pd.concat(map(compare_with_paper, datasets)), directory / "comparison.tsv")


def draw_overlaid_histograms(results: SavedResults, x_label: str, columns: Sequence[str]) -> Figure:
    """Plot `columns` in one panel, each labelled with its mean ± SD as in the paper's captions."""
    # The paper's statistics use whole tiles only.
    tiles = results.fitted_tiles[results.fitted_tiles["whole"] == 1]
    samples = {
        column: tiles[column].dropna()
        for column in columns
        if column.removesuffix("_null") in results.tested_indices and tiles[column].notna().any()
    }
    figure = style.create_figure(results, style.COLUMN_WIDTH, 2.3 + 0.15 * len(samples))
    axes = figure.add_subplot(xlabel=x_label)
    configure_histogram_axes(axes)
    if not samples:
        axes.text(0.5, 0.5, "Not measured in this run", ha="center", transform=axes.transAxes)
        return figure

    # As in Scott's rule, the bin width is proportional to SD / n^(1/3), with the samples' mean SD.
    mean_sd = np.mean([values.std(ddof=0) for values in samples.values()])
    bin_width = 2.2 * mean_sd / len(tiles) ** (1 / 3)
    bin_count = np.ptp(np.concatenate(list(samples.values()))) / (bin_width or 1)
    edges = compute_bin_edges(list(samples.values()), int(np.clip(bin_count, 14, 90)))
    line_styles = iter([(style.BLUE, "-"), (style.VERMILION, "--"), (style.GREEN, "-.")])
    for column, values in samples.items():
        is_null, mean = column.endswith("_null"), results.get_section("mean_of_tiles")[column]
        colour, line_style = (style.DARK_GREY, ":") if is_null else next(line_styles)
        label = (
            f"{style.format_index_label(column.removesuffix('_null'))}"
            f"{' of the null model' if is_null else ''} = {format_mean_sd(mean.value, mean.sd)}"
        )
        counts = compute_histogram(values, edges)
        axes.stairs(counts, edges, fill=True, color=colour, alpha=0.08 if is_null else 0.2, lw=0)
        axes.stairs(counts, edges, color=colour, ls=line_style, lw=1, label=label)
    title = f"Mean ± SD over {format_count(len(tiles), 'tile')}"
    figure.legend(loc="outside lower center", title=title, title_fontsize=7, alignment="left")
    return figure
