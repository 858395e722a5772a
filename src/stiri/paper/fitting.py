"""The paper's optimisers: Powell's method for independent sites, and MCML for CpG decay."""

import numpy as np
from numpy.typing import NDArray

from stiri.config.fit_settings import FitSettings
from stiri.inference.rooted.fitting import Optimiser
from stiri.inference.rooted.likelihood import Likelihood, RootedFit
from stiri.inference.rooted.start import estimate_parsimony_start
from stiri.paper.mcml import count_branch_transitions, run_m_step, run_mcml
from stiri.paper.powell import maximise_by_powell


class PaperOptimiser(Optimiser):
    """Fits the model of `settings` as Squartini & Arndt (2008) did."""

    def _fit_tile(
        self,
        likelihood: Likelihood,
        bases: NDArray[np.uint8],
        is_adjacent: NDArray[np.bool_],
        rng: np.random.Generator,
    ) -> RootedFit:
        if self.settings.rate_model.has_context:
            return run_mcml(bases, is_adjacent, self.settings, rng).as_fit(likelihood)
        return self.maximise(likelihood)

    def fit_pair(
        self,
        ancestor: NDArray[np.uint8],
        descendant: NDArray[np.uint8],
        is_adjacent: NDArray[np.bool_],
    ) -> RootedFit:
        if self.settings.rate_model.has_context:
            return run_m_step(count_branch_transitions(ancestor, descendant, is_adjacent))
        return super().fit_pair(ancestor, descendant, is_adjacent)

    def maximise_from(self, likelihood: Likelihood, start: NDArray[np.float64]) -> RootedFit:
        return maximise_by_powell(likelihood, start)

    def maximise(self, likelihood: Likelihood) -> RootedFit:
        start = estimate_parsimony_start(likelihood.patterns, likelihood.layout)
        return maximise_by_powell(likelihood, start)


def create_optimiser(settings: FitSettings) -> Optimiser:
    """Return the optimiser that `settings.method` names."""
    return {"fast": Optimiser, "paper": PaperOptimiser}[settings.method](settings)
