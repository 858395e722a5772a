"""Random streams and thread limits that make results independent of cores and batching."""

import hashlib
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that numba uses, so that it is limited too)
from threadpoolctl import ThreadpoolController

from stiri.config.fit_settings import FitSettings
from stiri.tile import ALL_SITES, Tile

_get_thread_pool_controller = cache(ThreadpoolController)


def limit_blas_threads() -> Any:
    """Return a context manager that limits BLAS to one thread, which fixes the order of sums."""
    return _get_thread_pool_controller().limit(limits=1)


def create_tile_rng(settings: FitSettings, tile: Tile, stream_id: int = 0) -> np.random.Generator:
    """Create a generator that depends only on the seed, dataset, class, tile and `stream_id`."""
    # No name of a dataset contains a slash.
    name = settings.dataset + ("" if tile.site_class == ALL_SITES else f"/{tile.site_class}")
    name_hash = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])
    # A group of tiles has a negative number.
    return np.random.default_rng([settings.seed, name_hash, tile.number % 2**32, stream_id])
