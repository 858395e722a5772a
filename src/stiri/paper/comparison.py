"""models.tsv: each tile's fit under the six independent-site models of the paper's Table 1."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stiri.config.fit_settings import FitSettings
from stiri.inference.reproducibility import limit_blas_threads
from stiri.inference.rooted.fitting import build_tile_likelihood
from stiri.inference.rooted.layout import ParameterLayout
from stiri.inference.rooted.likelihood import RootedFit
from stiri.inference.rooted.patterns import count_patterns
from stiri.inference.status import IDENTICAL, NOT_CONVERGED, OK, SHORT
from stiri.models.catalogue import INDEPENDENT_SITE_MODELS
from stiri.models.states import SITE
from stiri.paper.fitting import create_optimiser
from stiri.tile import ALL_SITES, Tile

_COLUMNS = ["tile", "model", "parameters", "log_likelihood", "aic", "status"]


def _convert_parameters(nested_fit: RootedFit, layout: ParameterLayout) -> NDArray[np.float64]:
    """Return the log parameters in `layout` that give the same process as `nested_fit`."""
    log_parameters = np.zeros(layout.free_parameter_count)
    log_parameters[layout.root_slice] = nested_fit.log_parameters[
        nested_fit.likelihood.layout.root_slice
    ]
    log_rate_factors = np.log(nested_fit.rates) - layout.compute_log_rates(log_parameters)
    log_parameters[layout.branch_parameter_indices[:, layout.model.ties]] = log_rate_factors
    return log_parameters.clip(*layout.bounds)


def _fit_models(tile: Tile, settings: FitSettings) -> Iterator[tuple[object, ...]]:
    """Yield a tile's rows, at uniform site rates. No model scores below one nested in it."""
    if tile.is_short or (tile.bases == tile.bases[0]).all():
        status = SHORT if tile.is_short else IDENTICAL
        for model in INDEPENDENT_SITE_MODELS:
            yield tile.number, model.name, np.nan, np.nan, np.nan, status.name
        return
    patterns = count_patterns(tile.bases, tile.is_adjacent, SITE, block_count=1)
    optimiser = create_optimiser(settings)
    fits: dict[str, RootedFit] = {}
    for model in INDEPENDENT_SITE_MODELS:
        model_settings = replace(settings, model=model.name, site_rates="uniform")
        likelihood = build_tile_likelihood(patterns, model_settings)
        fit = optimiser.maximise(likelihood)
        for nested_fit in (fits[name] for name in model.nested_models):
            if nested_fit.evaluation.log_likelihood > fit.evaluation.log_likelihood:
                start = _convert_parameters(nested_fit, likelihood.layout)
                fit = optimiser.maximise_from(likelihood, start)
        fits[model.name] = fit
        # Table 1 counts every branch's parameters, and three for the root's four frequencies.
        parameter_count, log_likelihood = (
            likelihood.layout.free_parameter_count - 1,
            fit.evaluation.log_likelihood,
        )
        aic, status = (
            2 * parameter_count - 2 * log_likelihood,
            OK if fit.converged else NOT_CONVERGED,
        )
        yield tile.number, model.name, parameter_count, log_likelihood, aic, status.name


def compare_models(tiles: Iterable[Tile], settings: FitSettings) -> pd.DataFrame:
    """Return models.tsv for those `tiles` that belong to the class of all sites."""
    with limit_blas_threads():
        rows = [
            row
            for tile in tiles
            if tile.site_class == ALL_SITES
            for row in _fit_models(tile, settings)
        ]
    return pd.DataFrame(rows, columns=_COLUMNS)
