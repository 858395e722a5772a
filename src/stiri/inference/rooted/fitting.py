"""The fast optimiser of the paper's models on a rooted tree: Fisher scoring."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stiri.config.fit_settings import FitSettings
from stiri.inference.rooted.layout import PAIR_PARENTS, build_layout
from stiri.inference.rooted.likelihood import Likelihood, RootedFit
from stiri.inference.rooted.patterns import Patterns, count_patterns
from stiri.inference.rooted.scoring import maximise_by_scoring
from stiri.inference.rooted.start import estimate_parsimony_start, generate_mirrored_starts
from stiri.inference.site_rates import choose_rate_class_count
from stiri.models.catalogue import MODELS
from stiri.models.states import LUMPED_TRIPLET, SITE, Window

# Leaves the estimates within about a twentieth of a standard error of the maximum.
_COARSE_TOLERANCE = 1e-3


def get_model_window(model: str) -> Window:
    return LUMPED_TRIPLET if MODELS[model].has_context else SITE


def build_tile_likelihood(patterns: Patterns, settings: FitSettings) -> Likelihood:
    tree, columns = settings.tree, patterns.get_middle_bases()
    constant_count = patterns.weights @ (columns == columns[0]).all(axis=0)
    class_count = choose_rate_class_count(constant_count, patterns.weights.sum())
    gamma_arguments = (class_count, tree.ingroup) if settings.site_rates == "gamma" else ()
    layout = build_layout(
        tree.parents, settings.rate_model, patterns.window.state_count, *gamma_arguments
    )
    return Likelihood(patterns, layout)


@dataclass(frozen=True)
class Optimiser:
    """Fits the model of `settings` by the fast method. Another method overrides its steps."""

    settings: FitSettings

    def fit_columns(
        self, bases: NDArray[np.uint8], is_adjacent: NDArray[np.bool_], rng: np.random.Generator
    ) -> RootedFit | None:
        """Fit (species, N) `bases`, or return None if no pattern varies among the species."""
        patterns = count_patterns(bases, is_adjacent, get_model_window(self.settings.model))
        if (patterns.codes == patterns.codes[0]).all():
            return None
        return self._fit_tile(
            build_tile_likelihood(patterns, self.settings), bases, is_adjacent, rng
        )

    def _fit_tile(
        self,
        likelihood: Likelihood,
        bases: NDArray[np.uint8],
        is_adjacent: NDArray[np.bool_],
        rng: np.random.Generator,
    ) -> RootedFit:
        return self.maximise(likelihood)

    def fit_pair(
        self,
        ancestor: NDArray[np.uint8],
        descendant: NDArray[np.uint8],
        is_adjacent: NDArray[np.bool_],
    ) -> RootedFit:
        """Fit one branch from the (N,) sequences at its ends. Its rates are `rates[1]`."""
        bases, window = np.array([ancestor, descendant]), get_model_window(self.settings.model)
        return self.fit_pair_patterns(count_patterns(bases, is_adjacent, window, block_count=1))

    def fit_pair_patterns(self, patterns: Patterns) -> RootedFit:
        model = self.settings.rate_model
        layout = build_layout(
            PAIR_PARENTS, model, patterns.window.state_count, has_observed_root=True
        )
        return self.maximise(Likelihood(patterns, layout))

    def maximise_from(self, likelihood: Likelihood, start: NDArray[np.float64]) -> RootedFit:
        """Find the local maximum from the (P,) log parameters `start`."""
        return maximise_by_scoring(likelihood, start)

    def maximise(self, likelihood: Likelihood) -> RootedFit:
        """Find the maximum, from several starting points if the model can have several maxima."""
        patterns, layout = likelihood.patterns, likelihood.layout
        start = estimate_parsimony_start(patterns, layout)
        if layout.has_observed_root:
            # A pair is fitted for the null, a single random draw, which needs no more precision.
            return maximise_by_scoring(likelihood, start, tolerance=_COARSE_TOLERANCE)
        fit = maximise_by_scoring(likelihood, start)
        if layout.has_gamma_rates or not layout.model.has_multiple_maxima:
            return fit
        for start in (
            *(estimate_parsimony_start(patterns, layout, fraction) for fraction in (0.02, 0.98)),
            *generate_mirrored_starts(fit.log_parameters, layout),
        ):
            candidate = maximise_by_scoring(likelihood, start, tolerance=_COARSE_TOLERANCE)
            if (
                candidate.converged
                and candidate.evaluation.log_likelihood > fit.evaluation.log_likelihood
            ):
                fit = maximise_by_scoring(likelihood, candidate.log_parameters)
        return fit
