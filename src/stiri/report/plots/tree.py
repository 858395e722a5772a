"""The tree's topology, with each branch's indices plotted at the height of its lower node."""

import math

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from stiri.report import style
from stiri.report.plots.intervals import configure_panel, draw_intervals, label_rows
from stiri.report.saved_results import SavedResults
from stiri.trees.tree import Tree

# Inches per species. The minimum is the smallest at which a name is legible.
_MIN_ROW_HEIGHT, _MAX_ROW_HEIGHT = 0.09, 0.3
# A tree with more species is drawn at the same height, and only this many are labelled.
_MAX_LABELS = 250


def compute_node_positions(tree: Tree) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the x and y coordinates of the nodes. Leaves have x = 0, and one row each.

    An inner node is one unit left of its leftmost child. Its y lies in the gap after its first
    child's leaves, so no two nodes have the same y.
    """
    x, y = np.zeros(tree.root + 1), np.arange(tree.root + 1.0)
    for node in range(len(tree.species), tree.root + 1):
        children = list(tree.get_children(node))
        x[node] = x[children].min() - 1
        y[node] = min(max(tree.get_leaves_below(child)) for child in children) + 0.5
    return x, y


def draw_tree(results: SavedResults) -> Figure:
    """Draw the topology, and beside it one panel per strand-symmetric index."""
    tree, leaf_count, indices = results.tree, len(results.tree.species), results.symmetric_indices
    row_height = float(np.clip(7 / leaf_count, _MIN_ROW_HEIGHT, _MAX_ROW_HEIGHT))
    label_stride = math.ceil(leaf_count / _MAX_LABELS)
    height = 0.85 + row_height * min(leaf_count, _MAX_LABELS)
    figure = style.create_figure(results, style.PAGE_WIDTH, height, "every identifiable branch")
    x, y = compute_node_positions(tree)
    widths = [np.clip(-x.min() / 8, 0.5, 1.3)] + [3 / len(indices)] * len(indices)
    tree_axes, *panels = figure.subplots(1, len(widths), width_ratios=widths)

    parents, marker_size = list(tree.parents), min(3.5, 28 * row_height / label_stride)
    leaves = [node for node in tree.identifiable_branches if node < leaf_count]
    ancestors = [node for node in tree.identifiable_branches if node >= leaf_count]
    tree_axes.vlines(x[parents], y[parents], y[:-1], color=style.DARK_GREY, lw=0.6)
    tree_axes.hlines(y[:-1], x[parents], x[:-1], color=style.DARK_GREY, lw=0.6)
    tree_axes.set(xlim=(1.02 * x.min(), 0), ylim=(leaf_count - 0.5, -0.5))
    tree_axes.set_axis_off()
    tree_axes.plot(x[ancestors], y[ancestors], "D", c=style.VERMILION, ms=0.8 * marker_size, mew=0)

    sections = {
        node: results.get_section("estimate", tree.names[node])
        for node in tree.identifiable_branches
    }
    for axes, index in zip(panels, indices, strict=True):
        for nodes, is_significant, colour, marker, label in (
            (leaves, True, style.BLUE, "o", "species, differs from 0"),
            (leaves, False, style.BLUE, "o", "species, not shown to differ"),
            (ancestors, True, style.VERMILION, "D", "ancestor, differs from 0"),
            (ancestors, False, style.VERMILION, "D", "ancestor, not shown to differ"),
        ):
            selected = [
                node for node in nodes if sections[node][index].is_significant == is_significant
            ]
            draw_intervals(
                axes,
                y[selected],
                [sections[node][index] for node in selected],
                colour,
                label=label,
                marker=marker,
                ms=marker_size,
                mfc=colour if is_significant else "white",
            )
        configure_panel(axes, leaf_count, style.format_index_label(index), null_value=0)
        if leaf_count > 30:
            axes.tick_params(top=True, labeltop=True)
            axes.set_title(style.format_index_label(index), loc="center", pad=16)
    labels = [
        (y[leaf], style.escape_text(tree.names[leaf], 28))
        for leaf in range(0, leaf_count, label_stride)
    ]
    label_rows(panels[0], labels, font_size=7 if row_height > 0.11 else 6)
    style.add_legend(figure, column_count=4)
    return figure
