"""Resolving the option `tree`, together with the options that name its species and branches."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stiri.config.species_aliases import SpeciesAliases
from stiri.errors import InputError, format_suggestion, format_truncated_list
from stiri.trees.newick import quote_label
from stiri.trees.tree import Tree, parse_tree, read_tree

AUTO_TREE = "auto"

# Returns all the species of the alignment.
type SpeciesLister = Callable[[], Sequence[str]]


def resolve_tree(
    values: Mapping[str, Any], list_species: SpeciesLister | None = None
) -> tuple[Tree, dict[str, Any]]:
    """Return the rooted and pruned tree of parsed `values`, and those values normalised.

    In the result, species have the alignment's names, and `tree` is Newick or AUTO_TREE.
    Under AUTO_TREE the returned tree is a placeholder with the right species and root.

    Args:
        list_species: Gives the default of `species` under AUTO_TREE. Without it, there is none.
    """
    aliases, resolved = SpeciesAliases(values.get("species_aliases")), dict(values)
    for key in ("outgroup", "focal", "reference"):
        if values.get(key) and not (key == "reference" and aliases.has_name(values[key])):
            resolved[key] = aliases.get_name(values[key])
    if values.get("species"):
        resolved["species"] = tuple(map(aliases.get_name, values["species"]))
    species, outgroup, focal = map(resolved.get, ("species", "outgroup", "focal"))

    if values["tree"].strip().lower() != AUTO_TREE:
        tree = read_tree(values["tree"], outgroup, species or None, aliases.get_name)
        if focal:
            _require_choice(focal, "focal branch", tree.names, "the tree")
            tree.resolve_focal_branch(focal)
        return tree, resolved | {"tree": tree.newick()}

    if outgroup and not species and list_species:
        species = list_species()
    if not outgroup or not species or len(species) < 3:
        raise InputError(
            "'tree: auto' needs 'species', three or more, and 'outgroup', one of them."
        )
    _require_choice(outgroup, "outgroup", species, "'species'")
    tree = parse_tree(f"({','.join(map(quote_label, species))})", outgroup)
    # An inner branch can be checked only once the tree is inferred.
    if focal and "+" not in focal:
        _require_choice(focal, "focal branch", tree.species, "'species'")
        tree.resolve_focal_branch(focal)
    return tree, resolved | {"tree": AUTO_TREE}


def resolve_branches(tree: Tree, names: Sequence[str]) -> list[str]:
    """Return `names` if they are identifiable branches, or all of those if there are no names."""
    choices = [tree.names[node] for node in tree.identifiable_branches]
    for name in names:
        if name in tree.names and name not in choices:
            raise InputError(
                f"The branch {name!r} is at the root and is not identifiable. Choose from "
                f"{format_truncated_list(choices)}, or add a more distant outgroup."
            )
        _require_choice(name, "branch", choices, "the tree")
    return list(names) or choices


def _require_choice(name: str, role: str, choices: Sequence[str], location: str) -> None:
    if name not in choices:
        suggestion = format_suggestion(name, choices)
        raise InputError(f"The {role} {name!r} is not in {location}. {suggestion}")
