"""The evolutionary histories that the validation simulates, as genomes by name."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stiri.inference.rooted.null import symmetrise_rates
from stiri.models.equilibrium import compute_equilibrium
from stiri.models.rates import BASES, build_strand_symmetric_rates, extract_rate_vector
from stiri.models.scenarios import (
    FLY_RATES,
    HUMAN_RATES,
    Scenario,
    build_composition,
    compute_stationary_pairs,
    load_measured_spectrum,
    normalise_rates,
)
from stiri.models.spectra import compute_markov_triplets, make_reversible, to_spectrum
from stiri.trees.tree import Tree, parse_tree
from stiri.validation.genomes import SITE_RATE_SAMPLERS, Genome, SiteMixture

type Spectrum = NDArray[np.float64]

# The non-stationary branches of the large tree.
NONSTATIONARY_BRANCHES = ("drifting_leaf", "drifting_inner")
TRIPLE_TREE = parse_tree("((a,b),out)")
# By tree name: the lengths of a, b, the outgroup, and the branch from the root to a+b.
BRANCH_LENGTHS = {
    "fly": (0.013, 0.018, 0.028, 0.015),
    "human": (0.007, 0.007, 0.038, 0.025),
    "rodent": (0.08, 0.08, 0.13, 0.05),
    "fungal": (0.07, 0.06, 0.11, 0.04),
    "uneven": (0.02, 0.05, 0.07, 0.02),
    "close": (0.03, 0.015, 0.035, 0.01),
    "far": (0.03, 0.04, 0.2, 0.05),
    "distant": (0.08, 0.08, 0.3, 0.1),
    "ancient": (0.1, 0.17, 0.22, 0.05),
    "lopsided": (0.13, 0.04, 0.2, 0.08),
    "deep": (0.25, 0.25, 0.3, 0.1),
}

_REVERSIBLE_RATES = normalise_rates(symmetrise_rates(FLY_RATES))
_STRAND_ASYMMETRIC_REVERSIBLE_RATES = normalise_rates(
    extract_rate_vector(
        np.array([[0, 1.1, 2.6, 0.9], [1.1, 0, 1, 3], [2.6, 1, 0, 1.3], [0.9, 3, 1.3, 0]])
        * [0.32, 0.19, 0.23, 0.26]
    )
)
# IRI 1 is -0.20 and -0.06: the effect sizes that the paper reports for fly and human.
_FLY_EFFECT_RATES = normalise_rates(build_strand_symmetric_rates([1.3, 2.2, 1.0, 0.8, 1.66, 0.8]))
_HUMAN_EFFECT_RATES = (
    build_strand_symmetric_rates([1.05, 3.9, 0.75, 1.1, 3.35, 0.85], 48, 3.5) / 1000
)


def normalise_spectrum(spectrum: Spectrum) -> Spectrum:
    """Scale a spectrum to one substitution per site at equilibrium."""
    triplets = compute_markov_triplets(compute_stationary_pairs(spectrum))
    return spectrum / (triplets[..., None] * spectrum).sum()


def scale_rates(spectrum: Spectrum, factors: Mapping[str, float]) -> Spectrum:
    """Multiply rates by factors. The key "TCN>T" means C to T, after T and before any base."""
    scaled = spectrum.copy(order="K")
    for pattern, factor in factors.items():
        letters = pattern.replace(">", "")
        scaled[*(slice(None) if base == "N" else BASES.index(base) for base in letters)] *= factor
    return scaled


def _symmetrise_spectrum(spectrum: Spectrum) -> Spectrum:
    """Return the reversible process with the same equilibrium dinucleotide frequencies."""
    return make_reversible(spectrum, compute_stationary_pairs(spectrum))


def weight_bases(spectrum: Spectrum, odds: ArrayLike) -> Spectrum:
    """Multiply the equilibrium odds of A, C, G and T by `odds`. This preserves reversibility."""
    return spectrum * np.sqrt(np.divide.outer(odds, odds)).T[:, None, :]


def _build_reversible_spectrum(spectrum: Spectrum, odds: ArrayLike = (1, 1, 1, 1)) -> Spectrum:
    return normalise_spectrum(weight_bases(_symmetrise_spectrum(spectrum), odds))


def _build_sixteen_rate_genome(
    rates: NDArray[np.float64],
    branch_lengths: Sequence[float] = BRANCH_LENGTHS["fly"],
    site_rates: str = "even",
    root_gc: float | None = None,
    root_cpg_ratio: float = 1.0,
    coalescence_time: float = 0.0,
) -> Genome:
    """Build a triple with the same rates on all branches. The default root is at equilibrium."""
    composition = compute_equilibrium(rates) if root_gc is None else build_composition(root_gc)
    scenario = Scenario.from_rates(
        TRIPLE_TREE, np.outer(branch_lengths, rates), composition, root_cpg_ratio
    )
    return Genome(scenario, site_rates, coalescence_time=coalescence_time)


def _build_stationary_genome(
    tree_name: str,
    spectra: Sequence[Spectrum],
    site_rates: str = "even",
    mixture: SiteMixture | None = None,
) -> Genome:
    """Build a stationary triple from one spectrum of about unit rate per site type."""
    branch_spectra = np.multiply.outer(BRANCH_LENGTHS[tree_name], np.array(spectra))
    scenario = Scenario(TRIPLE_TREE, branch_spectra, compute_stationary_pairs(spectra[0]))
    return Genome(scenario, site_rates, np.array(spectra), mixture)


def _build_cpg_island_genome(tree_name: str, spectrum: Spectrum) -> Genome:
    isochore = weight_bases(spectrum, (1, 1.5, 1.5, 1))
    island = scale_rates(weight_bases(spectrum, (1, 1.7, 1.7, 1)), {"NCG>T": 1 / 8, "CGN>A": 1 / 8})
    spectra = list(map(normalise_spectrum, (spectrum, isochore, island)))
    return _build_stationary_genome(
        tree_name, spectra, "varied", SiteMixture((0.6, 0.36, 0.04), 1000)
    )


def _build_isochore_genome(tree_name: str, spectrum: Spectrum) -> Genome:
    spectra = [_build_reversible_spectrum(spectrum, (1, odds, odds, 1)) for odds in (0.8, 1, 1.5)]
    return _build_stationary_genome(
        tree_name, spectra, "varied", SiteMixture((0.4, 0.35, 0.25), 10_000)
    )


def _build_two_speed_genome(tree_name: str, spectrum: Spectrum) -> Genome:
    slow = 0.4 * _build_reversible_spectrum(spectrum, (1, 1.2, 1.2, 1))
    fast = 1.6 * _build_reversible_spectrum(spectrum, (1, 0.8, 0.8, 1))
    return _build_stationary_genome(tree_name, [slow, fast], "varied", SiteMixture((0.5, 0.5), 200))


def _build_site_preference_genome(tree_name: str, spectrum: Spectrum) -> Genome:
    neutral = 1.2 * _build_reversible_spectrum(spectrum)
    constrained = [0.7 * _build_reversible_spectrum(spectrum, odds) for odds in 1 + 7 * np.eye(4)]
    mixture = SiteMixture((0.6, 0.13, 0.07, 0.07, 0.13), 1)
    return _build_stationary_genome(tree_name, [neutral, *constrained], "even", mixture)


def _build_falling_gc_genome(
    tree: Tree, branch_lengths: Sequence[float], root_spectrum: Spectrum, gc_odds: float = 0.8
) -> Genome:
    """Start at the equilibrium of `root_spectrum`, and evolve under rates that favour A and T."""
    rates = normalise_spectrum(weight_bases(root_spectrum, (1, gc_odds, gc_odds, 1)))
    spectra = np.multiply.outer(branch_lengths, rates)
    return Genome(Scenario(tree, spectra, compute_stationary_pairs(root_spectrum)), "varied")


def _build_six_species_genome() -> Genome:
    """Make all branches stationary and reversible, except for `cycling` and the leaf `drifting`."""
    tree = parse_tree("((((a,drifting)left,(c,d)cycling)both,e),out)")
    rates = np.tile(_REVERSIBLE_RATES, (tree.root, 1))
    r_ac, r_ag, *other_rates = _REVERSIBLE_RATES[[3, 5, 2, 4, 1, 0]]
    # Opposite changes to C>A and C>T break detailed balance and preserve the equilibrium.
    rates[tree.names.index("cycling")] = build_strand_symmetric_rates(
        [0.6 * r_ac, r_ag + 0.4 * r_ac, *other_rates]
    )
    # Multiplying both by one factor shifts the equilibrium and preserves detailed balance.
    rates[tree.names.index("drifting")] = build_strand_symmetric_rates(
        [1.5 * r_ac, 1.5 * r_ag, *other_rates]
    )
    return Genome(Scenario.from_rates(tree, 0.03 * rates, compute_equilibrium(_REVERSIBLE_RATES)))


def build_large_tree_genome(species_count: int, drift_odds: float = 0.7) -> Genome:
    """Build a random tree that is stationary and reversible, except on two branches.

    Those are `NONSTATIONARY_BRANCHES`, on which C and G have `drift_odds` times their odds. Each
    species lacks 30% of the genome.
    """
    rng = np.random.default_rng(species_count)
    clades = [*(f"s{index}" for index in range(species_count - 3)), "(drifting_leaf,sister)"]
    while len(clades) > 1:
        first, second = (clades.pop(rng.integers(len(clades))) for _ in range(2))
        label = "drifting_inner" if len(clades) == species_count // 2 else ""
        clades.append(f"({first},{second}){label}")
    tree = parse_tree(f"({clades[0]},out)")
    stationary_rates = _build_reversible_spectrum(SPECTRA["fungal"])
    falling_gc_rates = weight_bases(stationary_rates, (1, drift_odds, drift_odds, 1))
    spectra = np.array(
        [
            falling_gc_rates if name in NONSTATIONARY_BRANCHES else stationary_rates
            for name in tree.names
        ]
    )
    spectra *= rng.uniform(0.008, 0.024, (tree.root, 1, 1, 1, 1))
    scenario = Scenario(tree, spectra, compute_stationary_pairs(stationary_rates))
    return Genome(scenario, "varied", missing_fraction=0.3)


SPECTRA = {
    "human": load_measured_spectrum("human"),
    "fungal": load_measured_spectrum("fungal"),
    # Unlike either measured spectrum: C decays after T, T before A, and the strands differ.
    "hotspots": scale_rates(
        load_measured_spectrum("fungal"), {"TCN>T": 7, "NGA>A": 5, "NTA>C": 3, "NAN>G": 1.4}
    ),
    # Unlike all three: G oxidises after G, C decays after C, and T before T, on one strand only.
    "damaged": scale_rates(load_measured_spectrum("human"), {"GGN>T": 6, "CCN>T": 5, "NTT>G": 4}),
}
# Each function takes a tree name and a spectrum. All but the last two are stationary.
_HISTORIES: dict[str, Callable[[str, Spectrum], Genome]] = {
    # Irreversible.
    "spectrum": lambda tree_name, spectrum: _build_stationary_genome(
        tree_name, [normalise_spectrum(spectrum)], "varied"
    ),
    # Irreversible with uniform site rates, which puts the estimated variance at its lower bound.
    "even": lambda tree_name, spectrum: _build_stationary_genome(
        tree_name, [normalise_spectrum(spectrum)]
    ),
    # Irreversible, with isochores, and with islands in which CpG hardly decays.
    "islands": _build_cpg_island_genome,
    "reversible": lambda tree_name, spectrum: _build_stationary_genome(
        tree_name, [_build_reversible_spectrum(spectrum)]
    ),
    # Reversible, with more G and T on one strand, as in genes.
    "skewed": lambda tree_name, spectrum: _build_stationary_genome(
        tree_name, [_build_reversible_spectrum(spectrum, (0.9, 0.9, 1.1, 1.1))]
    ),
    # Reversible, with three levels of GC content in blocks of 10,000 sites.
    "isochores": _build_isochore_genome,
    # Reversible. GC-poor blocks of 200 sites evolve four times as fast as the others.
    "patchy": _build_two_speed_genome,
    # Reversible. Two sites in five are slower, and each prefers one base eightfold.
    "preferences": _build_site_preference_genome,
    # Reversible rates, under which the GC content falls.
    "drifting": lambda tree_name, spectrum: _build_falling_gc_genome(
        TRIPLE_TREE, BRANCH_LENGTHS[tree_name], _symmetrise_spectrum(spectrum)
    ),
    # The same with an STI 1 of about 0.04 under the human spectrum, as on real primate branches.
    "steep": lambda tree_name, spectrum: _build_falling_gc_genome(
        TRIPLE_TREE, BRANCH_LENGTHS[tree_name], _symmetrise_spectrum(spectrum), 0.74
    ),
}
_CPG_DECAY_SPECTRUM = to_spectrum(normalise_rates(HUMAN_RATES))
# The branches of the human scenario. STI 1 is about 0.05 at a root GC of 0.45, and 0.02 at 0.417.
_build_human_effect_genome = partial(
    _build_sixteen_rate_genome, _HUMAN_EFFECT_RATES, (1, 1.05, 5.5, 3.6), root_cpg_ratio=0.23
)
GENOMES: dict[str, Callable[[], Genome]] = {
    **{
        f"{site_rates}-{tree_name}": partial(
            _build_sixteen_rate_genome, _REVERSIBLE_RATES, BRANCH_LENGTHS[tree_name], site_rates
        )
        for site_rates in SITE_RATE_SAMPLERS
        for tree_name in BRANCH_LENGTHS
    },
    **{
        f"{history}-{tree_name}-{spectrum_name}": partial(build_genome, tree_name, spectrum)
        for history, build_genome in _HISTORIES.items()
        for tree_name in BRANCH_LENGTHS
        for spectrum_name, spectrum in SPECTRA.items()
    },
    "skewed": partial(_build_sixteen_rate_genome, _STRAND_ASYMMETRIC_REVERSIBLE_RATES),
    "steady-cpg-decay": partial(_build_stationary_genome, "fly", [_CPG_DECAY_SPECTRUM]),
    "steady-cpg-decay-stretches": partial(
        _build_stationary_genome, "human", [_CPG_DECAY_SPECTRUM], "stretches"
    ),
    "drifting": partial(_build_sixteen_rate_genome, _REVERSIBLE_RATES, root_gc=0.5),
    "fly-sized": partial(_build_sixteen_rate_genome, _FLY_EFFECT_RATES, root_gc=0.42),
    "human-sized": partial(_build_human_effect_genome, root_gc=0.45),
    "human-slight": partial(_build_human_effect_genome, root_gc=0.417, site_rates="varied"),
    "six-species": _build_six_species_genome,
    # Four species, whose GC content starts to fall above the branch `inner`.
    "inner-branch": partial(
        _build_falling_gc_genome,
        parse_tree("(((a,b)inner,c),out)"),
        (0.007, 0.008, 0.02, 0.04, 0.012, 0.015),
        SPECTRA["human"],
    ),
    "polymorphic": partial(_build_sixteen_rate_genome, _REVERSIBLE_RATES, coalescence_time=0.01),
    "polymorphic-fly-sized": partial(
        _build_sixteen_rate_genome, _FLY_EFFECT_RATES, root_gc=0.46, coalescence_time=0.01
    ),
}
