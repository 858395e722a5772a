"""Ancestral sequences sampled by MCML."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from stiri.config.fit_settings import FitSettings
from stiri.inference.reproducibility import create_tile_rng, limit_blas_threads
from stiri.models.rates import BASE_LETTERS
from stiri.paper.mcml import run_mcml
from stiri.tile import Tile


def sample_ancestors(tiles: Iterable[Tile], settings: FitSettings) -> Iterator[SeqRecord]:
    """Yield one sample of the sisters' ancestor per tile, with an N between non-adjacent sites."""
    node_name = settings.tree.names[settings.tree.ingroup]
    for tile in tiles:
        with limit_blas_threads():
            chain = run_mcml(
                tile.bases, tile.is_adjacent, settings, create_tile_rng(settings, tile)
            )
        if not chain.converged:
            warnings.warn(f"MCML did not converge on tile {tile.number}.", stacklevel=2)
        run_starts = np.flatnonzero(~tile.is_adjacent)
        letters = np.insert(BASE_LETTERS[chain.ancestor], run_starts[1:], ord("N"))
        span = "" if tile.start is None else f" start={tile.start} end={tile.end}"
        description = f"chrom={tile.chrom}{span} sampled ancestor {node_name}"
        yield SeqRecord(Seq(letters.tobytes()), f"tile{tile.number}", description=description)
