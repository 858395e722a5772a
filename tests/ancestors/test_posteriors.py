"""The kernels against a sum over every node's states."""

import numpy as np
import pytest
from ancestors.reference import NEWICK, WINDOWS, compute_joint, create_model, create_store

from stiri.ancestors import posteriors
from stiri.ancestors.polarisation import Polariser
from stiri.ancestors.reconstruction import Reconstructor
from stiri.ancestors.snps import SNP_RECORD
from stiri.inference.context.moves import convert_moves_to_spectrum

LARGE_TREE = "((((a,b),c,d),e),(f,g))"
# The second column is a gap in d. There, e has an insertion on the right, and g is missing.
ROWS = {"a": "AC-G", "b": "AT-G", "c": "AA-A", "d": "A--G", "e": "GTTG", "f": "NC-G"}
SHOWN_WINDOWS = {"a": "ACG", "b": "ATG", "c": "AAA", "e": "GT.", "f": ".CG"}


def reconstruct_text(store, model, branch):
    (fasta, rows), _ = Reconstructor(store, model, branch).reconstruct_piece(np.array([[0, 100]]))
    return "".join(fasta.decode().split()[1:]), [
        row.split("\t") for row in rows.decode().splitlines()
    ]


def assert_matches_joint(rows, joint):
    """Compare the rows at position 11 with a result of `compute_joint`."""
    joint = joint.sum(axis=0).reshape(4, 4, 4, 4, 4, 4).sum(axis=(3, 5))
    expected = {}
    for upper, lower in np.argwhere((joint.sum(axis=(0, 2)) >= 0.01) & ~np.eye(4, dtype=bool)):
        flanks = joint[:, upper, :, lower]
        marginals = (flanks.sum(axis=axis) / flanks.sum() for axis in (1, 0))
        letters = ["ACGT"[p.argmax()] if p.max() > 0.5 else "N" for p in marginals]
        expected["ACGT"[upper], "ACGT"[lower], *letters] = flanks.sum()
    assert expected
    actual = {tuple(row[3:7]): float(row[7]) for row in rows if row[1] == "11"}
    assert actual == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("branch", ["a", "c", "a+b", "a+b+c+d", "f"])
def test_substitutions_match_the_sum_over_all_states(branch, tmp_path):
    model = create_model(LARGE_TREE)
    _, rows = reconstruct_text(create_store(tmp_path, model, [(10, ROWS.items())]), model, branch)
    assert_matches_joint(rows, compute_joint(model, model.tree.names.index(branch), SHOWN_WINDOWS))


def test_a_farther_species_replaces_a_missing_one_within_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(posteriors, "MAX_SPECIES_PER_SIDE", 1)
    model = create_model("((((a,b),c),d),e)")
    store = create_store(tmp_path, model, [(10, {"a": "ACG", "d": "ATG", "e": "AAG"}.items())])
    _, rows = reconstruct_text(store, model, "a")
    assert_matches_joint(rows, compute_joint(model, 0, {"a": "ACG", "d": "ATG"}))


@pytest.mark.parametrize("alleles", ["CT", "ACT"])
@pytest.mark.parametrize("reference", ["a", "f"])
def test_allele_posteriors_match_the_sum_over_all_states(alleles, reference, tmp_path):
    model = create_model(LARGE_TREE)
    store = create_store(tmp_path, model, [(10, ROWS.items())], reference)
    node, (left, _, right) = model.tree.names.index(reference), SHOWN_WINDOWS[reference]
    joint = compute_joint(model, node, SHOWN_WINDOWS | {reference: f"{left}.{right}"}).sum(axis=1)
    spectrum = convert_moves_to_spectrum(model.rates[node]).reshape(64, 4)
    expected = np.zeros(4)
    for state, (_, base, _) in enumerate(WINDOWS):
        if base in alleles:
            rates = [spectrum[state, "ACGT".index(other)] for other in alleles if other != base]
            class_factors = model.rate_classes.multipliers ** len(rates)
            expected["ACGT".index(base)] += joint[:, state] @ class_factors * np.prod(rates)
    mask = sum(1 << "ACGT".index(base) for base in alleles)
    (field,), _ = Polariser(store, model).polarise_piece(np.array([(11, mask, 0)], SNP_RECORD))
    actual = list(map(float, field.split(b"AA_post=")[1].split(b",")))
    assert actual == pytest.approx(expected / expected.sum(), rel=1e-4)


def test_polarisation_ignores_the_base_of_the_reference(tmp_path):
    model, fields = create_model(NEWICK), set()
    for base in "CT":
        store = create_store(
            tmp_path, model, [(10, [("a", f"A{base}G"), ("b", "ACG"), ("out", "ATG")])]
        )
        fields.update(
            Polariser(store, model).polarise_piece(np.array([(11, 10, 0)], SNP_RECORD))[0]
        )
    assert len(fields - {b""}) == len(fields) == 1


BOTH = [("a", "ACG"), ("b", "ACG")]
UNCALLED_BLOCKS = {
    "reference_alone": [(10, [("a", "ACG")])],
    "gap": [(10, [("a", "ACG"), ("b", "A-G")])],
    "duplicated_species": [(10, [*BOTH, ("b", "ACG")])],
    "conflicting_copies": [(10, BOTH), (10, [("a", "ACG"), ("b", "ATG")])],
}


@pytest.mark.parametrize("blocks", UNCALLED_BLOCKS.values(), ids=UNCALLED_BLOCKS)
def test_a_position_without_a_usable_relative_is_not_called(blocks, tmp_path):
    model = create_model(NEWICK)
    store = create_store(tmp_path, model, blocks)
    sequence, rows = reconstruct_text(store, model, "a")
    assert (sequence[11], sequence[91].upper()) == (".", "C")
    assert "11" not in [row[1] for row in rows]


def test_no_substitution_is_listed_where_the_leaf_has_a_gap(tmp_path):
    model = create_model(NEWICK)
    store = create_store(tmp_path, model, [(10, [("a", "ACG"), ("b", "A-G"), ("out", "ACG")])])
    sequence, rows = reconstruct_text(store, model, "b")
    assert sequence[11].upper() == "C"
    assert "11" not in [row[1] for row in rows]
