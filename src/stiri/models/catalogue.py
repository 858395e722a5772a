"""The declaration of every substitution model.

A Snakefile imports this module, so it must import without NumPy.
"""

from dataclasses import dataclass

_CONTEXT_FREE_IRIS = ("iri1", "iri2", "iri3")
# The indices of C>T, T>C, G>A and A>G among the twelve plain rates.
_TRANSITION_INDICES = (5, 10, 6, 1)


@dataclass(frozen=True, eq=False)
class Model:
    """A model of the substitution rates on one branch.

    Attributes:
        name: The value of the `model` option.
        label, description: The model's name in a table, and in a sentence.
        assumptions: The assumptions on which its verdicts depend, as a clause.
        ties: The index of the branch parameter that each of the sixteen rates of
            `stiri.models.rates` equals. Empty for the context model.
        is_stationary: Whether each rate is also multiplied by the root frequency of its target base
            (eq. 13), which makes the root composition the equilibrium of every branch.
        is_strand_symmetric: Whether every rate equals the rate of its complement.
        has_context: Whether a site's rates depend on its neighbours.
        uses_neighbourhoods: Whether each branch is fitted separately, from three or four species.
            The other models fit all species jointly, and give no spectrum.
        methods: The fitting methods that support it.
        max_species: The largest tree that it can be fitted on; None if it sets no limit.
        richer_model: The name of the model to recommend if its assumptions may not hold.
        site_rates: The supported distributions of rates among sites; the first is the default.
        free_iris: The irreversibility indices (IRIs) that it does not fix at 0.
        nested_models: The names of the models that are directly nested in it.
        has_multiple_maxima: Whether the rooted likelihood can have local maxima with the root at
            either end of its path, and with each rate on either side of the root.
    """

    name: str
    label: str
    description: str
    assumptions: str
    ties: tuple[int, ...]
    is_stationary: bool = False
    is_strand_symmetric: bool = False
    has_context: bool = False
    uses_neighbourhoods: bool = False
    methods: tuple[str, ...] = ("fast", "paper")
    max_species: int | None = 32
    richer_model: str | None = "context"
    site_rates: tuple[str, ...] = ("gamma", "uniform")
    free_iris: tuple[str, ...] = ()
    nested_models: tuple[str, ...] = ()
    has_multiple_maxima: bool = False

    @property
    def parameter_count(self) -> int:
        """The number of parameters on a branch."""
        return max(self.ties) + 1


def _parse_ties(matrix: str, cpg_ties: tuple[int, ...] = ()) -> tuple[int, ...]:
    """Return `Model.ties` from a matrix of hexadecimal parameter indices with a dotted diagonal.

    Without `cpg_ties`, each CpG rate is tied to the plain transition that it replaces.
    """
    plain_ties = [int(digit, 16) for digit in matrix if digit not in ". "]
    return (*plain_ties, *(cpg_ties or [plain_ties[index] for index in _TRANSITION_INDICES]))


_K80_PATTERN = ".010 0.01 10.0 010."
# The parameters are r_AC, r_AG, r_AT, r_CG, r_CT and r_GT of eq. 14, in this order.
_RCS_PATTERN = ".542 0.31 13.0 245."
_NO_CONTEXT_ASSUMPTION = "a base's neighbours do not affect its rates"

JC69 = Model(
    "jc69",
    "JC69",
    "the JC69 model",
    "all substitutions are equally likely",
    _parse_ties(".000 0.00 00.0 000."),
    is_strand_symmetric=True,
    has_multiple_maxima=True,
)
K80 = Model(
    "k80",
    "K80",
    "the K80 model",
    "there is one rate for transitions and one for transversions",
    _parse_ties(_K80_PATTERN),
    is_strand_symmetric=True,
    nested_models=(JC69.name,),
    has_multiple_maxima=True,
)
# K80 is not nested in HKY85, because K80's root composition is free and HKY85's is at equilibrium.
HKY85 = Model(
    "hky85",
    "HKY85",
    "the HKY85 model",
    f"the process is stationary and reversible, and {_NO_CONTEXT_ASSUMPTION}",
    _parse_ties(_K80_PATTERN),
    is_stationary=True,
    has_multiple_maxima=True,
)
GTR = Model(
    "gtr",
    "GTR",
    "the GTR model",
    HKY85.assumptions,
    _parse_ties(".012 0.34 13.5 245."),
    is_stationary=True,
    nested_models=(HKY85.name,),
    has_multiple_maxima=True,
)
RCS = Model(
    "rcs",
    "RCS",
    "a strand-symmetric model",
    f"both strands evolve alike, and {_NO_CONTEXT_ASSUMPTION}",
    _parse_ties(_RCS_PATTERN),
    is_strand_symmetric=True,
    free_iris=("iri1",),
    nested_models=(K80.name,),
    has_multiple_maxima=True,
)
GENERAL = Model(
    "general",
    "12-parameter",
    "the general 12-parameter model",
    _NO_CONTEXT_ASSUMPTION,
    _parse_ties(".012 3.45 67.8 9ab."),
    free_iris=_CONTEXT_FREE_IRIS,
    nested_models=(RCS.name, GTR.name),
)
RCS_CPG = Model(
    "rcs+cpg",
    "RCS + CpG",
    "a strand-symmetric model with CpG decay and its reverse",
    "both strands and all sites evolve alike, and neighbours affect only the transitions at CpG",
    _parse_ties(_RCS_PATTERN, (6, 7, 6, 7)),
    is_strand_symmetric=True,
    has_context=True,
    site_rates=("uniform",),
    free_iris=("iri1", "iri_cpg"),
)
CONTEXT = Model(
    "context",
    "context",
    "a model with a free rate for each of the 192 substitutions between two neighbours",
    "a base's rates depend on no more than its two neighbours",
    ties=(),
    has_context=True,
    uses_neighbourhoods=True,
    methods=("fast",),
    max_species=None,
    richer_model=None,
    free_iris=(*_CONTEXT_FREE_IRIS, "iri_cpg"),
)

MODELS = {model.name: model for model in (CONTEXT, JC69, K80, HKY85, GTR, RCS, GENERAL, RCS_CPG)}
# The models of the paper's Table 1. Each comes after the models that are nested in it.
INDEPENDENT_SITE_MODELS = tuple(model for model in MODELS.values() if not model.has_context)
