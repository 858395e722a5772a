"""Tests of single sequences, a tree's root and its splits against an alignment sample.

Each test uses only the columns that its own three or four species share. A sparse genome often
aligns only where evolution is slow, so distances from different sets of columns are not additive.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import stdtr

from stiri.errors import format_truncated_list
from stiri.trees.neighbourhoods import Side, SpeciesSelector
from stiri.trees.sample import LOGDET_SCALE, AlignmentSample, compute_logdet
from stiri.trees.tree import Tree

# Standard errors come from the variance among this many blocks, which allows for clustering.
_BLOCK_COUNT = 32
# The probability of rejecting a correct tree, over all of its quartets together.
_FAMILY_WISE_ERROR_RATE = 0.001
# The three ways to split a quartet into two pairs. The first is the tree's.
_PAIRINGS = np.array([[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]])
# Fewer shared columns than this are no evidence about a sequence as a whole.
_MIN_SHARED_COLUMNS = 500


class QuartetTest(NamedTuple):
    """A test of the four-point condition: the true pairs have the smallest summed distance.

    Attributes:
        p_value: The probability of so high a score if the two pairings were equally good.
        score: The number of standard errors by which the alternative pairing is shorter.
        is_resolved: Whether the tree's pairing is shorter than both alternatives at the 1% level.
        tree_pairing, alternative_pairing: Each as text, "A with B and C with D".
    """

    p_value: float
    score: float
    is_resolved: bool
    tree_pairing: str
    alternative_pairing: str


def find_distant_sequences(sample: AlignmentSample, species: Sequence[str]) -> dict[int, str]:
    """Return a warning, by row, for each sequence whose log-det distances are outliers.

    Its nearest relative is over 0.75 substitutions per site away, and over five times as far as the
    median species' is. That includes a homologous but saturated sequence, which matches the others
    better than chance, and it needs no column that all species share.
    """
    is_compared = (sample.shared_counts >= _MIN_SHARED_COLUMNS) & ~np.eye(len(species), dtype=bool)
    min_distances = np.where(is_compared, sample.distances / LOGDET_SCALE, np.inf).min(axis=1)
    rows = np.flatnonzero(is_compared.any(axis=1))
    median_distance = np.sort(min_distances[rows])[(len(rows) - 1) // 2] if len(rows) else np.inf
    warnings = {}
    for row in rows[min_distances[rows] > max(0.75, 5 * median_distance)]:
        match_counts = np.trace(sample.joint_counts[row, is_compared[row]], axis1=1, axis2=2)
        max_identity = (match_counts / sample.shared_counts[row, is_compared[row]]).max()
        warnings[int(row)] = (
            f"{species[row]} looks unrelated to the other species, or unaligned: it matches none "
            f"at more than {max_identity:.0%} of the columns, and chance gives about 25%. Check "
            "whether it is reversed or shifted; if it is only distant, leave it out."
        )
    return warnings


def check_identical_sequences(sample: AlignmentSample, species: Sequence[str]) -> str | None:
    """Return a warning that names the pairs of species that never differ, if there are any."""
    is_identical = np.trace(sample.joint_counts, axis1=2, axis2=3) == sample.shared_counts
    pairs = np.argwhere(np.triu(is_identical & (sample.shared_counts >= _MIN_SHARED_COLUMNS), 1))
    if not len(pairs):
        return None
    first_pair, *other_pairs = (f"{species[row_a]} and {species[row_b]}" for row_a, row_b in pairs)
    return (
        f"{first_pair} are identical in all {sample.shared_counts[*pairs[0]]:,} columns compared, "
        "so their branches have no substitution to measure. If one genome was given twice, replace "
        "or remove one." + (f" So are {format_truncated_list(other_pairs)}." if other_pairs else "")
    )


class TreeChecker:
    """Tests a tree against a sample that has a row for each of `tree.species`.

    Attributes:
        tested_rows: The rows that have been part of at least one test.
    """

    def __init__(self, sample: AlignmentSample, tree: Tree, excluded_rows: Collection[int]) -> None:
        self._sample, self._tree, self._excluded_rows = sample, tree, set(excluded_rows)
        self._selector = SpeciesSelector(tree, sample)
        self.tested_rows: set[int] = set()

    def check_root(self) -> str | None:
        """Return a warning if the outgroup is closer to one sister than the other sister is."""
        tree, selector = self._tree, self._selector
        for ingroup in filter(tree.get_children, tree.get_children(tree.root)):
            outgroup_side, _ = selector.get_sides_above(ingroup)
            rows = selector.select_from_sides([*selector.get_sides_below(ingroup), outgroup_side])
            if (estimate := self._estimate_distances(rows)) is None:
                continue
            distances, influences, min_error = estimate
            near, far = (0, 1) if distances[0, 2] < distances[1, 2] else (1, 0)
            error = _compute_standard_error(influences[near, far] - influences[near, 2], min_error)
            if distances[near, far] - distances[near, 2] > 2 * error:
                names = [tree.names[row] for row in rows]
                return (
                    f"The outgroup {names[2]} is closer to {names[near]} (log-det distance "
                    f"{distances[near, 2]:.4g}) than {names[far]} is ({distances[near, far]:.4g}). "
                    "Unequal rates can do this to a right tree; check that the outgroup is the "
                    "right one."
                )
        return None

    def check_splits(self) -> tuple[list[QuartetTest], list[QuartetTest]]:
        """Return the tests of the rejected splits and of the unresolved ones, smallest p first.

        Each split is tested on its best four species, and on those four with the one replacement
        that contradicts it most. The Bonferroni correction counts every replacement considered.
        """
        worst_tests, unresolved, comparison_count = [], [], 0
        for sides, allowed_pairing_count in self._iter_splits():
            best_rows = self._selector.select_from_sides(sides)
            variants = np.tile(best_rows, (sum(map(len, sides)), 1))
            side_indices = np.repeat(range(4), [len(side) for side in sides])
            variants[np.arange(len(variants)), side_indices] = np.concatenate(sides)
            comparison_count += 2 * allowed_pairing_count * (len(variants) - 3)
            tests = {
                rows: test
                for rows in {best_rows, self._find_worst_quartet(variants)}
                if (test := self._test_quartet(rows, allowed_pairing_count))
            }
            worst_tests += sorted(tests.values())[:1]
            if best_rows in tests and not tests[best_rows].is_resolved:
                unresolved.append(tests[best_rows])
        rejected = [
            test
            for test in worst_tests
            if test.p_value * comparison_count < _FAMILY_WISE_ERROR_RATE
        ]
        return sorted(rejected), sorted(unresolved)

    def _iter_splits(self) -> Iterator[tuple[list[Side], int]]:
        """Yield the four sides of each inner branch or polytomy, and the pairings it allows."""
        tree, selector = self._tree, self._selector
        for node in range(len(tree.species), tree.root):
            if tree.parents[node] != tree.root:
                yield [*selector.get_sides_below(node), *selector.get_sides_above(node)], 1
            children = list(tree.get_children(node))
            for start in range(len(children) - 2):
                masks = [*tree.clade_masks[children[start : start + 3]], ~tree.clade_masks[node]]
                yield list(map(np.flatnonzero, masks)), 3
        if all(map(tree.get_children, root_children := tree.get_children(tree.root))):
            yield [side for node in root_children for side in selector.get_sides_below(node)], 1

    def _find_worst_quartet(self, quartets: NDArray[np.intp]) -> tuple[int, ...]:
        """Return the quartet that pairwise distances contradict most, by an approximate score."""
        a, b, c, d = quartets[:, _PAIRINGS].T
        sums = self._sample.distances[a, b] + self._sample.distances[c, d]
        column_counts = np.minimum(
            self._sample.shared_counts[a, b], self._sample.shared_counts[c, d]
        ).min(axis=0)
        with np.errstate(invalid="ignore"):
            excess = sums[0] - sums[1:].min(axis=0)
            scores = excess * np.sqrt(column_counts / (sums.sum(axis=0) + 1e-9))
        return tuple(quartets[np.nan_to_num(scores, nan=-np.inf).argmax()].tolist())

    def _test_quartet(
        self, rows: tuple[int, ...], allowed_pairing_count: int
    ) -> QuartetTest | None:
        if (estimate := self._estimate_distances(rows)) is None:
            return None
        distances, influences, min_error = estimate
        a, b, c, d = _PAIRINGS.T
        # Rate variation among sites shortens long distances most, so that long branches attract.
        # An alternative must also win under the Jukes-Cantor correction for gamma rates of
        # variance 1, which is 3 exp(distance / 3) up to a constant.
        derivatives = np.exp(distances / 3)
        pairing_sums = [
            (metric[a, b] + metric[c, d], metric_influences[a, b] + metric_influences[c, d])
            for metric, metric_influences in (
                (distances, influences),
                (3 * derivatives, derivatives[..., None] * influences),
            )
        ]
        # For each allowed pairing and each alternative: the scores on both metrics, lower first.
        scores = {
            (allowed, alternative): sorted(
                (sums[allowed] - sums[alternative])
                / _compute_standard_error(terms[allowed] - terms[alternative], min_error)
                for sums, terms in pairing_sums
            )
            for allowed in range(allowed_pairing_count)
            for alternative in {0, 1, 2} - {allowed}
        }
        (score, _), worst_pairings = max((value, key) for key, value in scores.items())
        max_score = max(higher for _, higher in scores.values())
        p_value, p_unresolved = stdtr(max(influences.shape[2] - 1, 1), [-score, max_score])
        names = np.array([self._tree.names[row] for row in rows])[_PAIRINGS[list(worst_pairings)]]
        descriptions = ("{} with {} and {} with {}".format(*pairing) for pairing in names)
        return QuartetTest(float(p_value), score, bool(p_unresolved < 0.01), *descriptions)

    def _estimate_distances(self, rows: Sequence[int]) -> tuple[NDArray, NDArray, float] | None:
        """Estimate log-det distances from the columns that all `rows` share.

        Returns:
            The (rows, rows) distances, the (rows, rows, blocks) influence of each block on them,
            and the effect of one column as a lower bound for standard errors. None if a row is
            excluded or a distance is infinite.
        """
        if self._excluded_rows.intersection(rows):
            return None
        block_counts = self._sample.count_pairs_by_block(rows, _BLOCK_COUNT)
        counts = block_counts.sum(axis=0, dtype=np.float64)
        distances = compute_logdet(counts)
        if np.isinf(distances).any():
            return None
        self.tested_rows.update(rows)
        inverse_marginals = 1 / counts.sum(2, keepdims=True) + 1 / counts.sum(3, keepdims=True)
        gradients = inverse_marginals / 2 - np.linalg.inv(counts).swapaxes(2, 3)
        influences = np.einsum("abij,sabij->abs", gradients, block_counts)
        return distances, influences, LOGDET_SCALE / counts[0, 0].sum()


def _compute_standard_error(influences: NDArray[np.float64], min_error: float) -> float:
    variance = influences @ influences * len(influences) / max(len(influences) - 1, 1)
    return max(float(variance) ** 0.5, min_error)
