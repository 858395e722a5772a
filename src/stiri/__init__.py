"""Stationarity and time reversibility of DNA substitution along an alignment.

The public names are documented in docs/api.md. They are imported lazily, because the command line
and every job of the workflow import this package and should start quickly.
"""

lazy from stiri.api import (
    analyse,
    chang_reconstruction,
    fit,
    infer_tree,
    logdet_distances,
    polarise_variants,
    rate_matrix_indices,
    reconstruct_ancestors,
    summarise,
)
lazy from stiri.errors import InputError
lazy from stiri.files.tables import read_table
lazy from stiri.results import Results
lazy from stiri.trees.reroot import TreeChain, reroot
lazy from stiri.trees.tree import parse_tree

__all__ = [
    "InputError",
    "Results",
    "TreeChain",
    "analyse",
    "chang_reconstruction",
    "fit",
    "infer_tree",
    "logdet_distances",
    "parse_tree",
    "polarise_variants",
    "rate_matrix_indices",
    "read_table",
    "reconstruct_ancestors",
    "reroot",
    "summarise",
]
