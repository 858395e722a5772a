import numpy as np
import pytest
from trees.chains import build_chain, compute_leaf_distribution, sample_chain

from stiri.errors import InputError
from stiri.trees.reroot import reroot


@pytest.fixture(scope="module", params=range(15), ids="seed{}".format)
def chain(request):
    return sample_chain(request.param)


@pytest.fixture(scope="module")
def rerooted_chains(chain):
    return {node: reroot(chain, node) for node in chain.tree.names[len(chain.tree.species) :]}


def test_requested_node_becomes_the_root(rerooted_chains):
    for node, rerooted in rerooted_chains.items():
        assert node not in rerooted.tree.names
        assert len(rerooted.tree.get_children(rerooted.tree.root)) == 3


def test_leaf_distribution_is_preserved(chain, rerooted_chains):
    expected = compute_leaf_distribution(chain)
    for rerooted in rerooted_chains.values():
        assert np.abs(compute_leaf_distribution(rerooted) - expected).max() < 1e-14


def test_rerooting_on_the_old_root_restores_the_chain(chain, rerooted_chains):
    for rerooted in rerooted_chains.values():
        restored = reroot(rerooted, "root")
        assert restored.root == pytest.approx(chain.root)
        assert restored.matrix("A") == pytest.approx(chain.matrix("A"))


def test_leaf_is_rejected_as_the_root():
    with pytest.raises(InputError, match="not an inner node"):
        reroot(sample_chain(0), "A")


def test_large_rerooted_tree_is_written_with_its_single_child_node():
    caterpillar = "(" * 29 + "s0" + "".join(f",s{index})" for index in range(1, 30))
    chain = build_chain(f"({caterpillar}ingroup,((A,B),C))")
    assert reroot(chain, "ingroup").tree.newick().endswith(")root);")
