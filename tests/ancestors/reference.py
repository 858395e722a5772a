"""Random models, small stores, and pruning written plainly on dense matrices."""

from itertools import product

import numpy as np
from scipy.linalg import expm

from stiri.alignment.store.store import create_temporary_store
from stiri.ancestors.model import TreeModel
from stiri.ancestors.rate_classes import discretise_window_rates
from stiri.config.selection import SiteSelection
from stiri.inference.context.moves import MOVE_MASKS
from stiri.trees.tree import parse_tree

NEWICK = "((a,b),out)"
WINDOWS = ["".join(bases) for bases in product("ACGT", repeat=3)]


def create_model(newick):
    tree, rng = parse_tree(newick), np.random.default_rng(0)
    rates = rng.gamma(1, 0.04, (tree.root, 64, 9))
    return TreeModel(tree, rates, rates[0], rng.dirichlet([5] * 64), 0.5, 0.3, 6, [])


def create_store(directory, model, blocks, reference="a"):
    """Each block is the reference's start, and a list of (species, aligned text)."""
    lines = ["##maf"]
    for start, rows in [*blocks, (90, [(name, "ACG") for name in model.tree.species])]:
        lines.append("\na")
        for name, text in rows:
            lines.append(f"s {name}.chr1 {start} {len(text.replace('-', ''))} + 100 {text}")
    (path := directory / "blocks.maf").write_text("\n".join(lines) + "\n")
    return create_temporary_store(path, SiteSelection(model.tree.species, reference))


def compute_joint(model, node, windows):
    """Return P(class, upper state, lower state | windows), where `.` is a missing base."""
    tree = model.tree
    classes, multipliers = discretise_window_rates(0.5, 0.3, 6)
    parents = [tree.ingroup if parent == tree.root else parent for parent in tree.parents]
    joint = []
    for weight, (middle, flank) in zip(classes.weights, multipliers, strict=True):
        operands = [weight * model.root_frequencies, [tree.ingroup]]
        for child in set(range(tree.root)) - {tree.ingroup}:
            generator = np.zeros((64, 64))
            for move, mask in enumerate(MOVE_MASKS):
                rates = model.rates[child, :, move] * (middle if mask & 12 else flank)
                generator[np.arange(64), np.arange(64) ^ mask] = rates
            operands += [expm(generator - np.diag(generator.sum(axis=1))), [parents[child], child]]
        for name, window in windows.items():
            is_allowed = [
                all(x in (y, ".") for x, y in zip(window, w, strict=True)) for w in WINDOWS
            ]
            operands += [np.array(is_allowed, float), [tree.names.index(name)]]
        joint.append(np.einsum(*operands, [parents[node], node], optimize="greedy"))
    return np.array(joint) / np.sum(joint)
