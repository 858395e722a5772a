"""How the validation declares and judges its checks."""

import pandas as pd
import pytest

from stiri.models.catalogue import RCS
from stiri.validation import checks
from stiri.validation.experiments import EXPERIMENTS, KNOWN_MISSES, Experiment
from stiri.validation.histories import GENOMES


def test_every_experiment_names_a_defined_genome():
    assert {experiment.genome for experiment in EXPERIMENTS.values()} <= set(GENOMES)


def test_every_experiment_names_defined_checks():
    names = {name for experiment in EXPERIMENTS.values() for name in experiment.checks}
    assert names <= set(checks.CHECKS)


@pytest.mark.parametrize(("factor", "expected"), [(0.9, "missed"), (1.1, "failed")])
def test_known_miss_fails_only_beyond_its_recorded_bound(factor, expected):
    (name, quantity), (low, _) = next(iter(KNOWN_MISSES.items()))
    assert checks._classify_check(name, checks.Check(quantity, factor * low, -1e-9, 1)) == expected


def test_validation_fails_a_test_that_rejects_too_often(monkeypatch):
    experiment = Experiment("drifting", ("stationary_size",), RCS, tile_count=20)
    monkeypatch.setitem(EXPERIMENTS, "drifting", experiment)
    table = checks.check_experiment("drifting", checks.run_experiment("drifting"))
    assert table["result"].tolist() == ["failed", "failed", "passed"]
    with pytest.raises(ValueError, match="2 checks failed"):
        checks.require_passed(pd.DataFrame(table))
