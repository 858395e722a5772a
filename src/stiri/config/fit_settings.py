"""The options that define how tiles are fitted. Imports no NumPy."""

from dataclasses import dataclass

from stiri.config.options import INTEGER, OptionRecord, create_choice_type, define_option
from stiri.errors import InputError
from stiri.models.catalogue import CONTEXT, MODELS, RCS_CPG, Model
from stiri.trees.tree import Tree


@dataclass(frozen=True)
class FitSettings(OptionRecord):
    """How to fit the tiles of one dataset.

    Attributes:
        tree: The rooted tree, whose `species` are a tile's rows.
        dataset: The dataset's name. With `seed` and a tile's number, it fixes the random stream.
    """

    tree: Tree
    model: str = define_option(
        create_choice_type(*MODELS),
        "The rates on each branch; by default context, or rcs+cpg under the method paper.",
    )
    method: str = define_option(
        create_choice_type("fast", "paper"),
        "EM or scoring, or the paper's Powell and MCML.",
        "fast",
    )
    site_rates: str = define_option(
        create_choice_type("gamma", "uniform"),
        "Rates among sites; by default gamma, or uniform under rcs+cpg and the method paper.",
    )
    ancestor_update: str = define_option(
        create_choice_type("gibbs", "metropolis"), "How MCML redraws an ancestral base.", "gibbs"
    )
    seed: int = define_option(INTEGER, "The seed of the simulated nulls and of MCML.", 1)
    dataset: str = ""

    @property
    def rate_model(self) -> Model:
        return MODELS[self.model]

    @property
    def uses_paper_method(self) -> bool:
        return self.method == "paper"

    @property
    def fits_species_subsets(self) -> bool:
        """Whether branches differ in their species, so that a tile counts the focal branch's."""
        return self.rate_model.uses_neighbourhoods and len(self.tree.species) > 3

    def __post_init__(self) -> None:
        super().__post_init__()
        default_model = RCS_CPG if self.uses_paper_method else CONTEXT
        object.__setattr__(self, "model", self.model or default_model.name)
        model, species_count = self.rate_model, len(self.tree.species)
        site_rate_choices = ("uniform",) if self.uses_paper_method else model.site_rates
        object.__setattr__(self, "site_rates", self.site_rates or site_rate_choices[0])

        if self.method not in model.methods:
            raise InputError(
                f"The method {self.method!r} fits only the paper's models, not {model.name!r}. "
                "Leave the model unset, or use the method 'fast'."
            )
        if self.uses_paper_method and species_count != 3:
            raise InputError(
                f"The method 'paper' is for three species, and the tree has {species_count}. Use "
                "the method 'fast'."
            )
        if model.max_species and species_count > model.max_species:
            raise InputError(
                f"The model {model.name!r} fits all species jointly, and takes at most "
                f"{model.max_species}, not {species_count}. Choose fewer with `species`, or use "
                f"the model {CONTEXT.name!r}."
            )
        if self.site_rates not in site_rate_choices:
            subject = "method 'paper'" if self.uses_paper_method else f"model {model.name!r}"
            raise InputError(
                f"The {subject} has uniform site rates only. Leave site_rates unset, or use the "
                f"model {CONTEXT.name!r} with the method 'fast'."
            )
