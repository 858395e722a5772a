"""The values and labels that each figure draws, from tables with known contents."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from report.parsed_page import ParsedPage
from report.synthetic_results import add_tables, build_balanced_newick, write_synthetic_results

from stiri.models.rates import RATE_NAMES
from stiri.report import style
from stiri.report.figures import draw_dataset_figures
from stiri.report.plots.genome import compute_tile_layout
from stiri.report.plots.tree import compute_node_positions, draw_tree
from stiri.trees.tree import parse_tree

# Matplotlib only warns when it cannot lay out a figure.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def get_strings(texts):
    return [text.get_text() for text in texts]


def find_panel(figure, title):
    return next(axes for axes in figure.axes if axes.get_title("center") == title)


@pytest.fixture(scope="module")
def figures(make_dataset_directory):
    """The figures of a dataset with introns, and with three bins of a covariate."""
    introns = {"name": "introns", "caveat": "Trust the sister.", "true_indices": {"iri1": 0.5}}
    bins = [
        {
            "name": f"r_{ordinal}",
            "covariate": (0, 10.0**ordinal, 1e4),
            "covariate_name": "r",
            "true_indices": {"sti1": -ordinal / 20},
        }
        for ordinal in (1, 2, 3)
    ]
    results = write_synthetic_results(
        make_dataset_directory(), model="context", classes=[introns, *bins]
    )
    with style.apply_figure_style():
        return dict(draw_dataset_figures(results))


class TestClassFigures:
    def test_each_class_labels_a_row(self, figures):
        labels = get_strings(figures["classes"].axes[0].texts)
        assert labels == ["all", "introns†", "r_1", "r_2", "r_3"]

    def test_indices_are_plotted_by_class(self, figures):
        points = find_panel(figures["classes"], style.format_index_label("iri1")).lines[0]
        assert points.get_xdata() == pytest.approx([0, 0.5, 0, 0, 0], abs=0.05)

    def test_strand_ratios_are_plotted_by_class(self, figures):
        points = find_panel(figures["strands"], "A→G / T→C").lines[0]
        assert points.get_xdata() == pytest.approx([1, 2, 1, 1, 1])

    @pytest.mark.parametrize("stem", ["classes", "strands"])
    def test_caveat_is_a_footnote(self, figures, stem):
        assert figures[stem].texts[-1].get_text() == "† Trust the sister."

    def test_bins_are_plotted_against_covariate_means(self, figures):
        present, equilibrium = figures["bins_1"].axes[0].lines
        assert list(equilibrium.get_xdata()) == [10, 100, 1000]
        assert equilibrium.get_ydata() - present.get_ydata() == pytest.approx([5, 10, 15], abs=0.5)


class TestSpectrum:
    # G[C>T]A has 90 + 10 of the 2,000 events, and every other type has 20.
    ENRICHED_INDEX = 40

    def test_types_are_in_the_conventional_order(self, figures):
        bar_axes, rate_axes = figures["spectrum"].axes
        assert get_strings(bar_axes.texts) == ["C>A", "C>G", "C>T", "T>A", "T>C", "T>G"]
        triplets = get_strings(rate_axes.texts)
        assert triplets[:5] + triplets[-2:] == ["ACA", "ACC", "ACG", "ACT", "CCA", "TTG", "TTT"]

    def test_bars_show_percentages_of_events(self, figures):
        bars = figures["spectrum"].axes[0].collections[0]
        expected = np.where(np.arange(96) == self.ENRICHED_INDEX, 5, 1)
        assert [bar[1, 1] for bar in bars.get_segments()] == pytest.approx(expected)

    def test_bars_have_the_conventional_colours(self, figures):
        bars = figures["spectrum"].axes[0].collections[0]
        assert to_hex(bars.get_colors()[self.ENRICHED_INDEX]) == "#e42926"

    def test_rates_are_plotted_per_strand(self, figures):
        rates = [
            line.get_ydata()[self.ENRICHED_INDEX] for line in figures["spectrum"].axes[1].lines
        ]
        assert rates == pytest.approx([90, 10])


@pytest.fixture(
    params=["(((A,B),C),(D,E))", "(Z,(E,((A,B),(C,D))))"], ids=["outgroup last", "outgroup first"]
)
def tree(request):
    return parse_tree(request.param)


@pytest.fixture(scope="module")
def large_tree_panel(make_dataset_directory):
    """The first index panel for 102 species, which have 200 identifiable branches."""
    newick = f"({build_balanced_newick([f's{index}' for index in range(101)])},out)"
    results = write_synthetic_results(
        make_dataset_directory(), tree=newick, model="context", tile_counts={"1": 1}
    )
    with style.apply_figure_style():
        figure = draw_tree(results)
        figure.draw_without_rendering()
    return figure.axes[1]


class TestTree:
    def test_nodes_have_distinct_heights(self, tree):
        _, y = compute_node_positions(tree)
        assert len(set(y)) == len(y)

    def test_inner_nodes_lie_between_their_children(self, tree):
        _, y = compute_node_positions(tree)
        for node in range(len(tree.species), tree.root + 1):
            low, high = sorted(y[list(tree.get_children(node))])
            assert low < y[node] < high

    def test_every_branch_of_a_large_tree_is_plotted(self, large_tree_panel):
        lines = [line for line in large_tree_panel.lines if line.get_marker() in "oD"]
        assert sum(len(line.get_xdata()) for line in lines) == 200

    def test_labels_of_a_large_tree_do_not_overlap(self, large_tree_panel):
        assert len(large_tree_panel.texts) == 102
        row_height_points = 72 * large_tree_panel.bbox.height / large_tree_panel.figure.dpi / 102
        assert 6 <= large_tree_panel.texts[0].get_size() <= row_height_points


@pytest.fixture(scope="module")
def fragmented_results(make_dataset_directory):
    tile_counts = {f"scaffold_{index}": 1 for index in range(1000)}
    return write_synthetic_results(make_dataset_directory(), tile_counts=tile_counts)


class TestGenomeLayout:
    def test_chromosomes_are_concatenated_in_natural_order(self, dataset_directory):
        tile_counts = {"pooled": 2, "chr10": 1, "chr2": 2}
        layout = compute_tile_layout(
            write_synthetic_results(dataset_directory, tile_counts=tile_counts)
        )
        assert layout["chrom"].tolist() == ["chr2", "chr2", "chr10", "pooled", "pooled"]
        assert layout["right"].to_numpy() * 1e6 == pytest.approx([1000, 2000, 3000, 3900, 4800])

    def test_few_of_a_thousand_scaffolds_are_labelled(self, fragmented_results):
        figure = next(
            figure
            for stem, figure in draw_dataset_figures(fragmented_results)
            if stem == "chromosomes"
        )
        assert 2 < sum("scaffold_" in text for text in get_strings(figure.findobj(Text))) < 30

    def test_few_of_a_thousand_scaffolds_are_tabulated(self, fragmented_results):
        assert sum(tag == "tr" for tag, _ in ParsedPage(fragmented_results).tags) < 150


@pytest.fixture(scope="module")
def cross_check_results(make_dataset_directory):
    """Results in which the methods differ by 3 standard errors in IRI 1."""
    results = write_synthetic_results(make_dataset_directory(), model="rcs+cpg")
    cross_check = {
        "tile": 1,
        "branch": "A",
        "quantity": ["A_to_C", "TpG_to_CpG", "iri1"],
        "fast": [0.001, -0.001, 0.1],
        "paper": [0.001, -0.001, 0.4],
        "chain_sd": 0.0,
        "se": [1e-4, 1e-4, 0.1],
        "disagrees": [0, 0, 1],
    }
    trace = {"tile": 1, "chain": 1, "iteration": [1, 2, 3], "settled": [0, 1, 1], "branch": "A"}
    trace |= dict.fromkeys((*RATE_NAMES[:6], *RATE_NAMES[12:]), [0.006, 0.003, 0.005])
    add_tables(results, cross_check=pd.DataFrame(cross_check), mcml_trace=pd.DataFrame(trace))
    return results


@pytest.fixture(scope="module")
def cross_check_figures(cross_check_results):
    return dict(draw_dataset_figures(cross_check_results))


class TestCrossCheck:
    def test_disagreement_is_plotted_in_standard_errors(self, cross_check_figures):
        lines = {line.get_label(): line for line in cross_check_figures["agreement"].axes[1].lines}
        assert list(lines["disagrees"].get_ydata()) == pytest.approx([3])

    def test_trace_is_relative_to_the_converged_mean(self, cross_check_figures):
        traces = [line.get_ydata() for line in cross_check_figures["mcml_trace"].axes[0].lines]
        assert np.array(traces) == pytest.approx(np.tile([1.5, 0.75, 1.25], (8, 1)))

    def test_page_counts_the_disagreements(self, cross_check_results):
        assert "disagree on 1 of 3 rates" in ParsedPage(cross_check_results).text
