"""Chang's reconstruction of transition matrices from three-way counts, without optimisation.

Let the paths from leaves a, b and c meet at node m. With F the joint counts of a and b, and F_k
those among the columns where c has base k (Chang 1996; Thm 9.11 of Roch 2010),

    F^-1 F_k = P_mb^-1 diag(column k of P_mc) P_mb.

The theorem requires each diagonal entry to be the largest in its column. The leading eigenvector of
this matrix is then row k of P_mb, so no random mixture of the four matrices and no sorting of rows
is needed.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stiri.errors import InputError
from stiri.trees.reroot import TreeChain
from stiri.trees.tree import Tree

type FloatArray = NDArray[np.floating]

# A rate counts as negative only if it is more than this many standard errors below zero.
_NEGATIVE_RATE_TOLERANCE = 3.0
_IDENTITY = np.eye(4)
_QUADRATURE_NODES, _QUADRATURE_WEIGHTS = np.polynomial.legendre.leggauss(12)


class _Triples(NamedTuple):
    """Three leaves for each branch: b below it, and a and c in two other directions from its top.

    Attributes:
        encoder: (branches + 1, species) matrix that maps a site pattern to each triple's code
            16 c + 4 a + b. The last triple is one leaf three times, whose matrix is the identity.
        lower_indices: (branches,) index of the triple that gives the matrix from the branch's lower
            end to the same leaf b.
    """

    encoder: NDArray[np.uint8]
    lower_indices: NDArray[np.intp]


def count_triples(patterns: NDArray[np.uint8], weights: NDArray | None, tree: Tree) -> FloatArray:
    """Return the (branches + 1, 64) counts for `reconstruct_chain`. They are additive over tiles.

    Args:
        patterns: (species, n) site patterns with ACGT as 0-3, rows in the order of `tree.species`.
        weights: (n,) count or probability of each pattern.
    """
    return _count_codes(_choose_triples(tree).encoder @ patterns, weights)


def reconstruct_chain(counts: FloatArray, tree: Tree) -> TreeChain:
    """Reconstruct the chain from `count_triples`. Sampling noise can leave negative entries.

    The position of the root is not identifiable. It is put at an inner child of the root, whose
    branch gets the identity matrix; the root's other branch gets the matrix of the whole path.
    """
    joints = _reconstruct_joint_counts(counts)
    matrices = _compute_branch_matrices(joints[:-1], joints[_choose_triples(tree).lower_indices])
    failed_branches = np.flatnonzero(~np.isfinite(matrices).all(axis=(1, 2)))
    if len(failed_branches):
        raise InputError(
            f"Chang's method cannot reconstruct the branch {tree.names[failed_branches[0]]!r}: a "
            "base is missing, or the species around it are too distant for the number of columns."
        )
    outer_child, _ = tree.get_children(tree.root)
    root_counts = joints[outer_child].sum(axis=1)
    return TreeChain(tree, root_counts / root_counts.sum(), matrices)


def check_embeddability(
    patterns: NDArray[np.uint8], weights: NDArray, tree: Tree
) -> NDArray[np.bool_]:
    """Test whether each branch's reconstructed matrix has a valid generator, within sampling error.

    It has one if its principal logarithm is real and no rate in it is more than three standard
    errors below zero. The arguments are those of `count_triples`; `weights` must be counts.

    Returns:
        (branches,), False also where the reconstruction fails. The two branches at the root cannot
        be tested, and are True.
    """
    triples = _choose_triples(tree)
    codes = triples.encoder @ patterns
    counts = _count_codes(codes, weights)
    joints = _reconstruct_joint_counts(counts)
    branches = list(tree.identifiable_branches)
    rates = _compute_rates(joints[branches], joints[triples.lower_indices[branches]])

    min_rates = rates.min(axis=1)
    is_embeddable = np.ones(tree.root, bool)
    is_embeddable[branches] = ~np.isnan(min_rates)
    for index in np.flatnonzero(min_rates < -1e-12):
        ends = [branches[index], triples.lower_indices[branches[index]]]
        is_embeddable[branches[index]] = _is_within_sampling_error(
            rates[index], counts[ends], joints[ends], codes[ends], weights
        )
    return is_embeddable


@cache
def _choose_triples(tree: Tree) -> _Triples:
    # Leaves have the lowest indices, so the root's second child is an inner node.
    outer_child, inner_child = tree.get_children(tree.root)
    leaves = {branch: tree.find_triple_around(branch) for branch in tree.identifiable_branches}
    first_sister, second_sister, outgroup = leaves[tree.get_children(inner_child)[0]]
    leaves[outer_child] = outgroup, first_sister, second_sister

    encoder = np.zeros((tree.root + 1, len(tree.species)), np.uint8)
    encoder[[inner_child, tree.root], 0] = 16 + 4 + 1
    lower_indices = np.full(tree.root, tree.root)
    for branch, (leaf_b, leaf_c, leaf_a) in leaves.items():
        encoder[branch, [leaf_c, leaf_a, leaf_b]] = 16, 4, 1
        for child in tree.get_children(branch):
            if leaf_b in tree.get_leaves_below(child):
                lower_indices[branch] = child
    return _Triples(encoder, lower_indices)


def _count_codes(codes: NDArray[np.uint8], weights: NDArray | None) -> FloatArray:
    return np.array([np.bincount(row, weights, minlength=64) for row in codes], float)


def _invert_matrices(matrices: FloatArray) -> FloatArray:
    """Invert (..., 4, 4) matrices. A singular one gives NaN, where NumPy fails the whole batch."""
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        is_invertible = (np.abs(np.linalg.det(matrices)) > 0)[..., None, None]
        inverses = np.linalg.inv(np.where(is_invertible, matrices, _IDENTITY))
        return np.where(is_invertible, inverses, np.nan)


@np.errstate(all="ignore")
def _reconstruct_joint_counts(triple_counts: FloatArray) -> FloatArray:
    """Return (n, 4, 4) joint counts of node m and leaf b from (n, 64) counts; NaN on failure."""
    counts_given_c = triple_counts.reshape(-1, 4, 4, 4)
    pair_counts = counts_given_c.sum(axis=1, keepdims=True)
    projections = _invert_matrices(pair_counts) @ counts_given_c
    # High powers of a matrix converge to the projection on its leading eigenvector, and cost far
    # less than an eigendecomposition.
    for _ in range(3):
        projections = np.linalg.matrix_power(projections, 64)
        projections /= np.einsum("nkii->nk", projections)[..., None, None]
        has_converged = np.abs(projections @ projections - projections).max(axis=(2, 3)) < 1e-11
        if has_converged.all():
            break
    joints = np.einsum("nai,nkij->nkj", pair_counts[:, 0], projections)
    # If two rows converge to the same eigenvector, the projections do not sum to the identity.
    has_distinct_rows = np.abs(np.linalg.det(projections.sum(axis=1))) > 0.1
    joints[~(has_converged.all(axis=1) & has_distinct_rows)] = np.nan
    return joints


@np.errstate(all="ignore")
def _compute_branch_matrices(upper_joints: FloatArray, lower_joints: FloatArray) -> FloatArray:
    """Compute transition matrices from the joint counts of each branch end with one leaf below."""
    lower_to_leaf = lower_joints / lower_joints.sum(axis=-1, keepdims=True)
    return upper_joints / upper_joints.sum(axis=-1, keepdims=True) @ _invert_matrices(lower_to_leaf)


@np.errstate(all="ignore")
def _compute_rates(upper_joints: FloatArray, lower_joints: FloatArray) -> FloatArray:
    """Return the (n, 12) off-diagonal entries of the matrix logarithms; NaN if none is real."""
    matrices = _compute_branch_matrices(upper_joints, lower_joints)
    # log(I + X) is the integral of X (I + t X)^-1 over [0, 1], even if X is not diagonalisable.
    deviations = matrices - _IDENTITY
    times = (_QUADRATURE_NODES[:, None, None] + 1) / 2
    inverses = _invert_matrices(_IDENTITY + times * deviations[:, None])
    logarithms = deviations @ np.einsum("t,ntij->nij", _QUADRATURE_WEIGHTS / 2, inverses)
    # The integral diverges at a negative eigenvalue, and then violates trace log P = log det P.
    trace_errors = np.einsum("nii->n", logarithms) - np.log(np.linalg.det(matrices))
    logarithms[~(np.abs(trace_errors) < 0.01)] = np.nan
    return logarithms[:, _IDENTITY == 0]


def _is_within_sampling_error(
    rates: FloatArray,
    counts: FloatArray,
    joints: FloatArray,
    codes: NDArray[np.uint8],
    weights: NDArray,
) -> bool:
    """Test by the delta method whether sampling error explains every negative rate of a branch.

    `counts`, `joints` and `codes` have two rows: the triples of the branch's upper and lower end.
    """
    step = 1e-7 * counts[0].sum()
    perturbed_joints = _reconstruct_joint_counts(counts[:, None] + step * np.eye(64))
    upper_gradients = (_compute_rates(perturbed_joints[:64], joints[1:]) - rates) / step
    lower_gradients = (_compute_rates(joints[:1], perturbed_joints[64:]) - rates) / step
    variances = weights @ (upper_gradients[codes[0]] + lower_gradients[codes[1]]) ** 2
    # Under a true rate of zero the missing columns would be present, so their variance is added.
    variances += np.abs(rates) * upper_gradients.max(axis=0)
    return bool((rates >= -_NEGATIVE_RATE_TOLERANCE * np.sqrt(np.abs(variances))).all())
