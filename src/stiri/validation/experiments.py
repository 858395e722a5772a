"""The declaration of every experiment of `snakemake validate`.

A Snakefile imports this module, so it must import without NumPy. An experiment's name seeds its
random numbers.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from stiri.models.catalogue import CONTEXT, GENERAL, RCS, RCS_CPG, Model


class Check(NamedTuple):
    """A measured value and its limits. A value without limits is only reported."""

    quantity: str
    value: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Experiment:
    """Simulated tiles of one genome, the analysis to run on them, and the checks of its result.

    Attributes:
        genome: A key of `stiri.validation.histories.GENOMES`.
        checks: Keys of `stiri.validation.checks.CHECKS`.
        tile_size, tile_count: The number of columns per tile, and the number of tiles.
        site_rates: Empty for the model's default.
        second_model, second_method: A second analysis of the same tiles, at uniform site rates.
    """

    genome: str
    checks: tuple[str, ...]
    model: Model = CONTEXT
    tile_size: int = 50_000
    tile_count: int = 2000
    site_rates: str = ""
    second_model: Model | None = None
    second_method: str = "fast"


class DatasetExperiment(NamedTuple):
    """A whole analysis: a key of `stiri.validation.checks.DATASET_CHECKS`, and its arguments."""

    check: str
    arguments: tuple[object, ...]


DATASET_EXPERIMENTS = {
    "classes-fly": DatasetExperiment("site_classes", (80, 2_000_000, 100_000, "fly")),
    "classes-human": DatasetExperiment("site_classes", (45, 12_000_000, 1_000_000, "human")),
    **{
        f"fourfold-sites-{tree_name}-{spectrum}-{usage}-{history}": DatasetExperiment(
            "fourfold_sites", (tree_name, spectrum, usage == "biased", history == "drifting")
        )
        for tree_name, spectrum in (
            ("fungal", "fungal"),
            ("rodent", "human"),
            ("lopsided", "hotspots"),
        )
        for usage in ("unbiased", "biased")
        for history in ("stationary", "drifting")
    },
    "gc-bins-human": DatasetExperiment("gc_bins", ("isochores-human-human", 20)),
    "gc-bins-fungal": DatasetExperiment("gc_bins", ("isochores-fungal-fungal", 4)),
    "gc-bins-lopsided": DatasetExperiment("gc_bins", ("isochores-lopsided-damaged", 3)),
    "independent-bins": DatasetExperiment("independent_bins", ("drifting-fly-fungal", 10)),
    "tile-sizes": DatasetExperiment("tile_sizes", ("drifting-human-human", 12)),
    **{
        f"auto-tiles-{genome}": DatasetExperiment("auto_tiles", (genome, expected_count))
        for tree_name in ("distant", "lopsided")
        for history, expected_count in (("preferences", 0), ("steep", 2))
        for genome in [f"{history}-{tree_name}-human"]
    },
    "tandem-changes": DatasetExperiment("tandem_changes", ("close", 6)),
    "null-tree": DatasetExperiment("large_null_tree", (500, 200_000)),
    **{
        f"ancestors-{tree_name}": DatasetExperiment("ancestors", (tree_name, megabases))
        for tree_name, megabases in (
            ("human", 8),
            ("rodent", 4),
            ("human-inner", 8),
            ("rodent-inner", 4),
        )
    },
}
_MODELS = (CONTEXT, RCS, GENERAL, RCS_CPG)
_SIZE_CHECKS = ("stationary_size", "reversible_size")
_FALSE_VERDICT_CHECKS = ("false_verdicts", "bias")
_SMALL_TILE_SIZES = {
    "even-fly": (1000, 2000, 5000, 10_000, 20_000),
    "even-fungal": (1000, 2000, 5000),
}
# By tree name: the tile size and the tile count.
_TILINGS = {
    "human": (10**6, 40),
    "rodent": (200_000, 60),
    "fungal": (50_000, 240),
    "fly": (50_000, 400),
    "uneven": (200_000, 100),
    "close": (200_000, 100),
    "far": (500_000, 40),
}
# A history, a tree and a spectrum. The last six were held out from the design of the method.
_REALISTIC_GENOMES = (
    ("spectrum", "human", "human"),
    ("spectrum", "rodent", "human"),
    ("even", "far", "human"),
    ("islands", "human", "human"),
    ("reversible", "human", "human"),
    ("reversible", "fungal", "fungal"),
    ("skewed", "fly", "fungal"),
    ("patchy", "fungal", "fungal"),
    ("preferences", "fungal", "fungal"),
    ("drifting", "human", "human"),
    ("drifting", "fly", "fungal"),
    ("spectrum", "uneven", "hotspots"),
    ("patchy", "uneven", "hotspots"),
    ("drifting", "uneven", "hotspots"),
    ("spectrum", "close", "damaged"),
    ("reversible", "close", "damaged"),
    ("drifting", "close", "damaged"),
)
# A tree and a spectrum. The last two were held out from the derivation of the allowance.
_LONG_TREES = (
    *((tree_name, "human") for tree_name in ("rodent", "distant", "ancient")),
    *(("lopsided", spectrum) for spectrum in ("hotspots", "damaged")),
)
# Limits that the method does not reliably meet. A value outside the range here is a regression.
KNOWN_MISSES = {
    ("realistic-patchy-uneven-hotspots", "sti1 less truth"): (-0.009, 0),
    ("realistic-patchy-uneven-hotspots", "iri1 less truth"): (-0.06, 0),
    **{
        (name, f"contrasts of {pairs} below 5%"): (0.02, 0.03)
        for name in ("classes-fly", "classes-human")
        for pairs in ("sisters", "disjoint classes", "a class and all sites")
    },
    ("long-steep-lopsided-hotspots", "branches called not stationary"): (0.5, 0.5),
    ("long-steep-lopsided-damaged", "branches called not stationary"): (0.5, 0.5),
    ("long-spectrum-lopsided-hotspots", "branches called not reversible"): (0.5, 0.5),
    ("six-species-context", "p_reversible below 5% on the others"): (0.025, 0.035),
    ("six-species-rcs", "p_stationary below 5% on the others"): (0.025, 0.035),
    ("six-species-context", "p_stationary below 5% on the others"): (0.015, 0.035),
    ("ancestors-rodent-inner", "a+b: TpG to CpG over the truth"): (0.87, 0.9),
}

EXPERIMENTS = {
    **{
        f"realistic-{history}-{tree_name}-{spectrum}": Experiment(
            f"{history}-{tree_name}-{spectrum}",
            ("site_preferences" if history == "preferences" else "realistic",),
            CONTEXT,
            *_TILINGS[tree_name],
        )
        for history, tree_name, spectrum in _REALISTIC_GENOMES
    },
    **{
        f"long-{history}-{tree_name}-{spectrum}": Experiment(
            f"{history}-{tree_name}-{spectrum}", ("verdicts",), CONTEXT, 400_000, 10
        )
        for tree_name, spectrum in _LONG_TREES
        for history in ("reversible", "patchy", "preferences", "spectrum", "steep")
    },
    # Preferred bases that are poorer in GC than the spectrum's give the largest error of all.
    "long-preferences-distant-fungal": Experiment(
        "preferences-distant-fungal", ("verdicts",), CONTEXT, 400_000, 10
    ),
    # Enough tiles to detect a bias that exceeds the allowance.
    "realistic-large-genome": Experiment(
        "drifting-human-human", ("realistic",), CONTEXT, 10**6, 400
    ),
    "realistic-inner-branch": Experiment("inner-branch", ("realistic",), CONTEXT, 10**6, 40),
    **{
        f"size-{genome}-{model.name}": Experiment(genome, (*_SIZE_CHECKS, "equation_8"), model)
        for genome in ("even-fly", "twofold-fly")
        for model in _MODELS
    },
    **{
        f"size-uniform-{model.name}": Experiment(
            "even-fly", _SIZE_CHECKS, model, site_rates="uniform"
        )
        for model in (CONTEXT, RCS, GENERAL)
    },
    **{
        f"size-skewed-{model.name}": Experiment("skewed", _SIZE_CHECKS, model)
        for model in (CONTEXT, GENERAL)
    },
    "size-steady-cpg-decay": Experiment("steady-cpg-decay", ("stationary_size",)),
    **{
        f"size-drifting-{model.name}": Experiment("drifting", ("reversible_size",), model)
        for model in _MODELS
    },
    **{
        f"verdict-{site_rates}-{tree_name}": Experiment(
            f"{site_rates}-{tree_name}", _FALSE_VERDICT_CHECKS, tile_count=1000
        )
        for tree_name in ("fly", "fungal")
        for site_rates in ("gamma", "stretches", "invariant")
    },
    **{
        f"long-{site_rates}-{tree_name}": Experiment(
            f"{site_rates}-{tree_name}", _FALSE_VERDICT_CHECKS, model, tile_count=500
        )
        for site_rates in ("gamma", "invariant")
        for tree_name, model in (("distant", CONTEXT), ("deep", RCS))
    },
    **{
        f"unmodelled-{genome}": Experiment(genome, ("bias",), tile_count=400, site_rates="uniform")
        for genome in ("gamma-fly", "gamma-fungal")
    },
    "cpg-decay-stretches": Experiment(
        "steady-cpg-decay-stretches", ("realistic",), tile_size=10**6, tile_count=100
    ),
    "effect-fly": Experiment("fly-sized", ("coverage", "fly_power")),
    "effect-human": Experiment("human-sized", ("coverage", "human_power"), CONTEXT, 10**6, 1500),
    "effect-slight": Experiment("human-slight", ("small_effect_power",), CONTEXT, 10**6, 200),
    **{
        f"small-{genome}-{model.name}-{tile_size}": Experiment(
            genome, ("small_tiles",), model, tile_size, 500
        )
        for genome, tile_sizes in _SMALL_TILE_SIZES.items()
        for tile_size in tile_sizes
        for model in _MODELS
    },
    "six-species-rcs": Experiment("six-species", ("branches",), RCS, tile_count=1000),
    "six-species-context": Experiment("six-species", ("branches",), CONTEXT, 100_000, 600),
    **{
        f"omitted-{genome}": Experiment(genome, ("bias",), tile_count=1000)
        for genome in ("polymorphic", "polymorphic-fly-sized")
    },
    "same-fly": Experiment("fly-sized", ("model_agreement",), tile_count=500, second_model=RCS),
    "same-human": Experiment(
        "human-sized", ("model_agreement",), CONTEXT, 10**6, 100, second_model=RCS_CPG
    ),
    "powell": Experiment(
        "fly-sized",
        ("powell",),
        RCS,
        tile_count=100,
        site_rates="uniform",
        second_model=RCS,
        second_method="paper",
    ),
    "mcml": Experiment(
        "human-sized", ("mcml",), RCS_CPG, 10**6, 40, second_model=RCS_CPG, second_method="paper"
    ),
}
