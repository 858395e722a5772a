"""Tree warnings and tree inference on simulated alignments with missing or faulty data."""

import numpy as np
import pytest
from trees.chains import TRIPLE_TREE, build_chain, compute_leaf_distribution, enumerate_patterns
from trees.sequences import collect_splits, sample_tree, simulate_bases

from stiri.errors import InputError
from stiri.tile import ABSENT
from stiri.trees.logdet import collect_tree_warnings, infer_tree
from stiri.trees.sample import build_sample
from stiri.trees.tree import Tree, parse_tree

SEVEN_SPECIES_TREE = parse_tree("((((s0,B),(C,D)),(E,F)),G)")


def is_contradicted(sample, tree):
    return any("contradict" in warning for warning in collect_tree_warnings(sample, tree))


def sample_columns(chain, column_count, seed=0, repeat_count=1):
    probabilities = compute_leaf_distribution(chain).ravel()
    indices = np.random.default_rng(seed).choice(len(probabilities), column_count, p=probabilities)
    return build_sample([enumerate_patterns(chain.tree)[:, indices.repeat(repeat_count)]])


@pytest.fixture(scope="module", params=range(5), ids="seed{}".format)
def seed(request):
    return request.param


@pytest.fixture(scope="module")
def large_tree_with_sample(seed):
    """Forty species, each of which lacks 30% of the alignment."""
    rng = np.random.default_rng(seed)
    tree = sample_tree(rng, 40)
    bases = simulate_bases(rng, tree, 0.02, 20_000)
    bases[(rng.random((40, 100)) < 0.3).repeat(200, axis=1)] = ABSENT
    return tree, build_sample([bases])


def test_large_tree_is_inferred_despite_missing_data(large_tree_with_sample):
    tree, sample = large_tree_with_sample
    assert collect_splits(infer_tree(sample, tree.species, "s0")) == collect_splits(tree)


def test_correct_large_tree_is_not_contradicted(large_tree_with_sample):
    tree, sample = large_tree_with_sample
    assert not is_contradicted(sample, tree)


def test_two_swapped_species_are_detected(large_tree_with_sample, seed):
    tree, sample = large_tree_with_sample
    names = list(tree.names)
    leaf = next(leaf for leaf in range(seed, 40) if tree.count_path_branches()[0, leaf] > 3)
    names[0], names[leaf] = names[leaf], names[0]
    wrong_tree = Tree(tree.parents, tuple(names))
    assert is_contradicted(sample.reorder_species(tree.species, wrong_tree.species), wrong_tree)


@pytest.fixture
def disjoint_bases():
    """Seven species, of which s0 shares no column with C or with E."""
    lengths = [0.02] * 6 + [0.1] + [0.02] * 5
    bases = simulate_bases(np.random.default_rng(0), SEVEN_SPECIES_TREE, lengths, 30_000)
    bases[0, :15_000] = bases[2, 15_000:] = bases[4, 15_000:] = ABSENT
    return bases


def test_tree_is_inferred_despite_disjoint_pairs(disjoint_bases):
    actual = infer_tree(build_sample([disjoint_bases]), SEVEN_SPECIES_TREE.species, "G")
    assert collect_splits(actual) == collect_splits(SEVEN_SPECIES_TREE)


def test_disjoint_pairs_give_no_warning(disjoint_bases):
    assert collect_tree_warnings(build_sample([disjoint_bases]), SEVEN_SPECIES_TREE) == []


def test_species_without_data_is_reported_beside_a_contradiction(disjoint_bases):
    disjoint_bases[0] = ABSENT
    wrong_tree = parse_tree("((((s0,B),(C,E)),(D,F)),G)")
    sample = build_sample([disjoint_bases])
    sample = sample.reorder_species(SEVEN_SPECIES_TREE.species, wrong_tree.species)
    contradiction_warning, unchecked_warning = collect_tree_warnings(sample, wrong_tree)
    assert "contradict" in contradiction_warning
    assert "could not be checked around s0:" in unchecked_warning


def test_inference_rejects_a_species_without_data(disjoint_bases):
    disjoint_bases[0] = ABSENT
    with pytest.raises(InputError, match="s0 and B have no log-det distance"):
        infer_tree(build_sample([disjoint_bases]), SEVEN_SPECIES_TREE.species, "G")


def test_genome_aligned_only_at_slow_sites_gives_no_warning():
    rng, tree = np.random.default_rng(1), parse_tree("((A,B),(C,D))")
    lengths = np.array([0.1, 0.1, 0.1, 0.1, 0.005, 0.005])
    bases = np.hstack([simulate_bases(rng, tree, rate * lengths, 20_000) for rate in (0.2, 1, 2)])
    bases[0, 40_000:] = ABSENT
    bases[2, 20_000:40_000] = ABSENT
    sample = build_sample([bases])
    distances = sample.distances
    assert distances[0, 2] + distances[1, 3] < 0.8 * (distances[0, 1] + distances[2, 3])
    assert collect_tree_warnings(sample, tree) == []


def test_long_branch_attraction_does_not_contradict_the_correct_tree():
    rng, tree = np.random.default_rng(5), parse_tree("((A,B),(C,D))")
    lengths = np.array([0.4, 0.05, 0.4, 0.05, 0.002, 0.002])
    bases = np.hstack([simulate_bases(rng, tree, rate * lengths, 40_000) for rate in (0.2, 1, 1.8)])
    sample = build_sample([rng.permutation(bases, axis=1)])
    assert collect_splits(infer_tree(sample, tree.species, "D")) != collect_splits(tree)
    assert not is_contradicted(sample, tree)


def test_polytomy_that_the_data_resolve_is_contradicted():
    bases = simulate_bases(np.random.default_rng(2), parse_tree("(((A,B),C),D)"), 0.03, 10_000)
    assert is_contradicted(build_sample([bases]), parse_tree("((A,B,C),D)"))


@pytest.fixture(scope="module")
def quartet_sample():
    return sample_columns(build_chain("(((A,B),C),D)", D=0.08, C=0.04), 20_000)


def test_resolved_inferred_tree_gives_no_warning(quartet_sample):
    assert (
        collect_tree_warnings(quartet_sample, parse_tree("(((A,B),C),D)"), is_inferred=True) == []
    )


def test_warning_for_a_wrong_tree_gives_the_correct_one(quartet_sample):
    sample = quartet_sample.reorder_species("ABCD", "ACBD")
    (warning,) = collect_tree_warnings(sample, parse_tree("(((A,C),B),D)"))
    assert "pair A with B and C with D" in warning
    assert warning.endswith("(((A,B),C),D);")


@pytest.fixture(scope="module", params=[1, 20], ids=["independent-columns", "clustered-columns"])
def star_samples(request):
    """Forty samples from a quartet whose inner branch has length 0."""
    chain = build_chain("(((A,B),C),D)", D=0.2, **{"A+B": 0})
    return [sample_columns(chain, 4000, seed, request.param) for seed in range(40)]


def test_sampling_error_does_not_contradict_a_tree(star_samples):
    tree = parse_tree("(((A,B),C),D)")
    for sample in star_samples:
        assert collect_tree_warnings(sample, tree) == []


def test_sampling_error_does_not_resolve_a_tree(star_samples):
    unresolved_count = 0
    for sample in star_samples:
        tree = infer_tree(sample, tuple("ABCD"), "D")
        reordered_sample = sample.reorder_species("ABCD", tree.species)
        warnings = collect_tree_warnings(reordered_sample, tree, is_inferred=True)
        unresolved_count += any("do not settle" in warning for warning in warnings)
    assert unresolved_count >= 37


def test_wrong_outgroup_of_a_triple_is_detected():
    bases = simulate_bases(np.random.default_rng(3), TRIPLE_TREE, 0.02, 10_000)
    sample = build_sample([bases]).reorder_species("ABC", "ACB")
    (warning,) = collect_tree_warnings(sample, parse_tree("((A,C),B)"))
    assert warning.startswith("The outgroup B is closer to A")


def test_sister_more_distant_than_the_outgroup_gives_a_warning():
    sample = sample_columns(build_chain("((A,B),C)", B=0.2), 9000)
    (warning,) = collect_tree_warnings(sample, TRIPLE_TREE)
    assert warning.startswith("The outgroup C is closer to A")


def test_triple_with_equal_branches_gives_no_warning():
    assert collect_tree_warnings(sample_columns(build_chain("((A,B),C)"), 9000), TRIPLE_TREE) == []


def test_sequences_without_a_base_cannot_be_checked():
    sample = build_sample([np.tile([0, 1, 2], (3, 100))])
    assert "could not be checked" in collect_tree_warnings(sample, TRIPLE_TREE)[0]


@pytest.mark.parametrize(
    ("derive_sequence", "expected"),
    [
        pytest.param(lambda bases: bases, "A and B are identical", id="duplicate"),
        pytest.param(lambda bases: 3 - bases[::-1], "B looks unrelated", id="reverse-complement"),
    ],
)
def test_faulty_sequence_is_the_only_warning(derive_sequence, expected):
    bases = simulate_bases(np.random.default_rng(4), TRIPLE_TREE, 0.02, 10_000)
    bases[1] = derive_sequence(bases[0])
    (warning,) = collect_tree_warnings(build_sample([bases]), TRIPLE_TREE)
    assert warning.startswith(expected)


def test_distant_homologous_sequence_is_reported():
    bases = simulate_bases(np.random.default_rng(4), TRIPLE_TREE, [0.02, 0.02, 1, 0.02], 10_000)
    assert (bases[2] == bases[0]).mean() > 0.4
    (warning,) = collect_tree_warnings(build_sample([bases]), TRIPLE_TREE)
    assert warning.startswith("C looks unrelated")
