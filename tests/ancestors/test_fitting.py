import numpy as np
import pytest

from stiri.alignment.store.store import create_temporary_store
from stiri.ancestors.fitting import fit_tree_model, list_model_warnings
from stiri.ancestors.rate_classes import discretise_window_rates, estimate_rate_correlation
from stiri.config.selection import SiteSelection
from stiri.dataset.checked_tree import check_tree
from stiri.errors import InputError
from stiri.trees.tree import parse_tree
from stiri.validation.ancestors import simulate_genome, write_maf


def fit_genome(genome, directory):
    write_maf(genome, path := directory / "simulated.maf")
    store = create_temporary_store(path, SiteSelection(genome.tree.species))
    return fit_tree_model(store, check_tree(store, genome.tree))


def simulate_tree(newick, lengths, column_count):
    return simulate_genome(parse_tree(newick), lengths, column_count, np.random.default_rng(1))


def test_two_clades_at_the_root_are_joined_by_one_path(tmp_path):
    genome = simulate_tree("((a,b),(c,d))", [0.02, 0.04, 0.03, 0.05, 0.02, 0.04], 100_000)
    lengths = fit_genome(genome, tmp_path).lengths
    assert lengths == pytest.approx([0.02, 0.04, 0.03, 0.05, 0.06, 0], rel=0.12)


def test_a_branch_beside_a_sparse_sister_keeps_its_own_length(tmp_path):
    genome = simulate_tree("(((a,b),c),d)", [0.03, 0.03, 0.05, 0.08, 0.02, 0.02], 200_000)
    genome.is_present[1, 14_000:] = False
    assert fit_genome(genome, tmp_path).lengths[0] == pytest.approx(0.03, rel=0.2)


def test_a_branch_without_a_fit_is_named_in_a_warning(tmp_path):
    genome = simulate_tree("(((a,b),c),d)", [0.03, 0.03, 0.05, 0.08, 0.02, 0.02], 20_000)
    genome.is_present[1, 100:] = False
    model = fit_genome(genome, tmp_path)
    assert "fitted for b, a+b," in list_model_warnings(model)[0]
    assert (model.lengths[:5] > 0).all()


def test_identical_sequences_are_refused(tmp_path):
    with pytest.raises(InputError, match="No branch could be fitted"):
        fit_genome(simulate_tree("((a,b),c)", [1e-7] * 4, 5000), tmp_path)


def test_window_rates_have_the_requested_moments():
    classes, multipliers = discretise_window_rates(0.8, 0.25, 6)
    assert classes.weights @ multipliers == pytest.approx([1, 1])
    covariance = np.cov(multipliers.T, aweights=classes.weights, bias=True)
    assert covariance == pytest.approx(np.array([[0.8, 0.2], [0.2, 0.8]]))


def test_saturation_does_not_hide_that_neighbours_have_equal_rates():
    constant = np.exp(-0.5 * np.random.default_rng(0).gamma(1, 1, 200_000))
    covariance = constant.var() / (1 - constant.mean()) ** 2
    assert estimate_rate_correlation(covariance / 2, 1, constant.mean()) == pytest.approx(0.5, 0.02)
