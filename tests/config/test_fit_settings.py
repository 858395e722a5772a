"""The trees and site rates for which the paper's fitting method is available."""

import pytest

from stiri.config.fit_settings import FitSettings
from stiri.errors import InputError
from stiri.trees.tree import parse_tree


def test_paper_method_defaults_to_uniform_site_rates():
    assert FitSettings(parse_tree("((A,B),C)"), method="paper").site_rates == "uniform"


def test_paper_method_rejects_four_species():
    with pytest.raises(InputError, match="three species"):
        FitSettings(parse_tree("(((A,B),C),D)"), method="paper")


def test_paper_method_rejects_gamma_site_rates():
    with pytest.raises(InputError, match="uniform"):
        FitSettings(parse_tree("((A,B),C)"), method="paper", site_rates="gamma")
