"""Compiling the kernels once, before many jobs need them."""

import numpy as np

from stiri.alignment.store.store import Store
from stiri.ancestors.model import TreeModel
from stiri.ancestors.polarisation import Polariser
from stiri.ancestors.reconstruction import Reconstructor
from stiri.ancestors.snps import SNP_RECORD


def compile_ancestor_kernels(store: Store, model: TreeModel) -> None:
    """Reconstruct and polarise the first unmasked position."""
    (key,) = store.select_sites(()).find_keys(np.zeros(1, np.int64))
    Reconstructor(store, model, model.tree.resolve_focal_branch()).reconstruct_piece(
        np.array([[key, key + 1]])
    )
    if store.reference in store.species:
        Polariser(store, model).polarise_piece(np.array([(key, 0b11, 0)], SNP_RECORD))
