"""Selection of the figures that a dataset has data for, and their file names."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from stiri.report import style
from stiri.report.plots import classes, covariates, cross_check, distributions, genome
from stiri.report.plots.spectrum import draw_spectrum
from stiri.report.plots.tree import draw_tree
from stiri.report.saved_results import SavedResults
from stiri.statistics.indices import REVERSIBLE, STATIONARY


def write_figures(results: SavedResults, directory: Path) -> None:
    """Write each of the dataset's figures to `directory`, as PDF and PNG."""
    with style.apply_figure_style():
        for stem, figure in draw_dataset_figures(results):
            style.save_figure(figure, directory / stem)


def draw_dataset_figures(results: SavedResults) -> Iterator[tuple[str, Figure]]:
    """Yield the file stem and the figure, for each figure that the dataset has data for."""
    if not results.fitted_tiles.empty:
        for stem, hypothesis in (("stationarity", STATIONARY), ("irreversibility", REVERSIBLE)):
            tested_indices = results.get_hypothesis_indices(hypothesis)
            if indices := [
                index for index in tested_indices if results.fitted_tiles[index].count()
            ]:
                yield stem, distributions.draw_index_histograms(results, indices)
        if results.tested_indices:
            yield "chromosomes", genome.draw_indices_along_genome(results)
        yield "gc", distributions.draw_gc_content(results)
        yield "rates", distributions.draw_rate_quantiles(results)
        if results.has_table("covariates"):
            for ordinal, name in enumerate(
                results.get_table("covariates")["covariate"].unique(), 1
            ):
                yield f"covariate_{ordinal}", covariates.draw_correlations(results, name)
    if not results.counted_tiles.empty:
        if results.has_table("spectrum"):
            yield "spectrum", draw_spectrum(results)
        if results.has_table("rates") and not results.model.is_strand_symmetric:
            yield "strands", classes.draw_strand_asymmetry(results)
    if results.classes:
        yield "classes", classes.draw_class_estimates(results)
    binned_covariates = dict.fromkeys(
        rows["covariate"].note for rows in results.classes.values() if "covariate" in rows
    )
    for ordinal, name in enumerate(binned_covariates, 1):
        yield f"bins_{ordinal}", covariates.draw_bins(results, name)
    yield "fit", genome.draw_fit_along_genome(results)
    if results.tested_indices:
        yield "tree", draw_tree(results)
    if results.has_table("cross_check") and (results.get_table("cross_check")["se"] > 0).any():
        yield "agreement", cross_check.draw_agreement(results)
    if results.has_table("mcml_trace"):
        yield "mcml_trace", cross_check.draw_mcml_trace(results)
