import json

import numpy as np
import pytest
from trees.sequences import sample_tree, simulate_bases

from stiri.tile import ABSENT
from stiri.trees.neighbourhoods import Neighbourhood, choose_neighbourhoods
from stiri.trees.sample import build_sample
from stiri.trees.tree import parse_tree

CATERPILLAR_TREE = parse_tree("(((((A,B),C),D),E),F)")


def describe_neighbourhoods(tree, bases=None):
    """Return the species, the second outgroup and the spanned branches, by branch name."""
    return {
        tree.names[branch]: (
            "".join(tree.names[row] for row in fit.species),
            None if fit.second_outgroup is None else tree.names[fit.second_outgroup],
            [tree.names[node] for node in spanned],
        )
        for fit in choose_neighbourhoods(tree, None if bases is None else build_sample([bases]))
        for branch, spanned in zip(fit.branches, fit.spanned_branches, strict=True)
    }


def find_common_ancestor(tree, rows):
    nodes = range(tree.root + 1)
    return min(node for node in nodes if set(rows) <= set(tree.get_leaves_below(node)))


def test_branch_counts_decide_without_a_sample():
    assert describe_neighbourhoods(parse_tree("((((A,B),C),(D,E)),F)")) == {
        "A": ("ABC", "D", []),
        "B": ("ABC", "D", []),
        "C": ("CAD", "F", []),
        "D": ("DEC", "F", []),
        "E": ("DEC", "F", []),
        "A+B": ("ABCD", "F", []),
        "A+B+C": ("ACDF", None, []),
        "D+E": ("DECF", None, []),
    }


def test_triple_has_one_neighbourhood():
    expected = Neighbourhood((1, 2, 0), (1, 2), None, ((), ()))
    assert choose_neighbourhoods(parse_tree("(C,(A,B))")) == (expected,)


@pytest.fixture(scope="module", params=range(8), ids="seed{}".format)
def tree_with_choices(request):
    """A random tree, and its neighbourhoods without a sample and with a very incomplete one."""
    rng = np.random.default_rng(request.param)
    tree = sample_tree(rng, 14, has_polytomies=request.param % 2 == 1)
    bases = simulate_bases(rng, tree, 0.02, 3000)
    for row in bases:
        row[rng.random(3000) < rng.choice([0, 0.3, 0.99, 1])] = ABSENT
    return tree, [choose_neighbourhoods(tree, sample) for sample in (None, build_sample([bases]))]


def test_each_identifiable_branch_is_reported_once(tree_with_choices):
    tree, choices = tree_with_choices
    for fits in choices:
        assert sorted(branch for fit in fits for branch in fit.branches) == list(
            tree.identifiable_branches
        )


def test_neighbourhoods_round_trip_through_json(tree_with_choices):
    _, choices = tree_with_choices
    for fits in choices:
        assert tuple(map(Neighbourhood.from_json, json.loads(json.dumps(fits)))) == fits


def test_outgroups_are_distinct_species_outside_the_ingroup(tree_with_choices):
    tree, choices = tree_with_choices
    for fit in sum(choices, ()):
        *ingroup, outgroup = fit.species
        ingroup_clade = tree.get_leaves_below(find_common_ancestor(tree, ingroup))
        assert not {outgroup, fit.second_outgroup} & set(ingroup_clade)
        assert fit.second_outgroup != outgroup


def test_species_meet_at_the_ends_of_the_reported_path(tree_with_choices):
    tree, choices = tree_with_choices
    for fit in sum(choices, ()):
        *ingroup, _ = fit.species
        centre = find_common_ancestor(tree, ingroup)
        lower_ends = ingroup if len(ingroup) == 2 else [find_common_ancestor(tree, ingroup[:2])]
        assert list(fit.branches) == lower_ends[: len(fit.branches)]
        for branch, spanned in zip(fit.branches, fit.spanned_branches, strict=True):
            assert [tree.parents[node] for node in (branch, *spanned)] == [*spanned, centre]


def test_complete_sister_is_selected():
    bases = simulate_bases(np.random.default_rng(1), CATERPILLAR_TREE, 0.02, 20_000)
    assert describe_neighbourhoods(CATERPILLAR_TREE, bases)["A"] == ("ABC", "D", [])


@pytest.mark.parametrize(
    "degrade_sequence",
    [
        pytest.param(lambda row, rng: np.where(np.arange(20_000) < 400, row, ABSENT), id="sparse"),
        pytest.param(lambda row, rng: ABSENT, id="absent"),
        pytest.param(lambda row, rng: rng.permutation(row), id="unrelated"),
    ],
)
def test_unusable_sister_is_skipped(degrade_sequence):
    rng = np.random.default_rng(1)
    bases = simulate_bases(rng, CATERPILLAR_TREE, 0.02, 20_000)
    bases[1] = degrade_sequence(bases[1], rng)
    actual = describe_neighbourhoods(CATERPILLAR_TREE, bases)
    assert actual["A"] == ("ACD", "E", ["A+B"])
    assert actual["C"] == ("ACD", "E", [])
    assert {name for name, (species, *_) in actual.items() if "B" in species} == {"B", "A+B"}


@pytest.mark.parametrize(
    ("missing_count", "expected_species"),
    [pytest.param(2_000, "ABD", id="nearer-wins"), pytest.param(15_000, "ABC", id="coverage-wins")],
)
def test_distance_is_weighed_against_coverage(missing_count, expected_species):
    tree = parse_tree("(((A,B),(C,D)),E)")
    lengths = [0.01, 0.01, 0.08, 0.01, 0.3, 0.01, 0.01, 0.01]
    bases = simulate_bases(np.random.default_rng(2), tree, lengths, 20_000)
    bases[3, :missing_count] = ABSENT
    assert describe_neighbourhoods(tree, bases)["A"] == (expected_species, "E", [])
