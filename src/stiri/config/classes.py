"""Parsing the option `classes`, which defines classes of sites. Imports no NumPy."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from stiri.config.parsing import parse_flag
from stiri.errors import InputError, add_error_context, format_suggestion

# The kinds of class that are derived from the genes of `mask`.
GENE_KINDS = ("intergenic", "intron", "fourfold")
MAX_BINS = 50
_DEFAULT_BINS = 5
_EXTRA_KEYS_BY_KIND = {"regions": ("stranded",), "chromosomes": (), "covariate": ("bins",)}
_USAGE = (
    "Give intergenic, intron, fourfold, a file, {regions: FILE, stranded: true}, "
    "{chromosomes: NAMES} or {covariate: NAME, bins: 5}."
)


class SiteClass(NamedTuple):
    """One entry of `classes`.

    Attributes:
        kind: One of GENE_KINDS, or `regions`, `chromosomes` or `covariate`.
        sources: The region files, the chromosomes, or the covariate's name.
        stranded: Whether sites are read on the strand of their gene or region.
        bins: The number of classes into which a covariate is cut.
    """

    name: str
    kind: str
    sources: tuple[str, ...] = ()
    stranded: bool = False
    bins: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        """The name of this class in the tables, or those of its bins from the lowest up."""
        return tuple(f"{self.name}_{index + 1}" for index in range(self.bins)) or (self.name,)

    @property
    def files(self) -> tuple[str, ...]:
        return self.sources if self.kind == "regions" else ()


def list_binned_covariates(site_classes: Iterable[SiteClass]) -> list[str]:
    """Return the names of the covariates that `site_classes` cut into bins."""
    return [site_class.sources[0] for site_class in site_classes if site_class.bins]


def parse_classes(
    classes: Mapping[Any, Any] | None, covariates: Collection[str] = (), has_mask: bool = True
) -> tuple[SiteClass, ...]:
    """Validate the mapping `classes` of a config or of `stiri.fit`.

    Args:
        covariates: The names of the dataset's covariates.
        has_mask: Whether there is a `mask` to take genes from.
    """
    if not isinstance(classes, Mapping | None):
        raise InputError("`classes` must give each class a name, as in `introns: intron`.")
    site_classes, used_names = [], {"all"}
    for name, definition in (classes or {}).items():
        with add_error_context(f"The class {str(name)!r}"):
            site_class = _parse_definition(str(name).strip(), definition)
            if site_class.kind in GENE_KINDS and not has_mask:
                raise InputError("It is derived from the genes of `mask`, so give an annotation.")
            if site_class.bins and (covariate := site_class.sources[0]) not in covariates:
                suggestion = format_suggestion(covariate, covariates)
                raise InputError(f"{covariate!r} is not among `covariates`. {suggestion}")
            for table_name in site_class.names:
                _check_name(table_name, used_names)
                used_names.add(table_name.lower())
        site_classes.append(site_class)
    return tuple(site_classes)


def parse_class_options(plain: Iterable[str], stranded: Iterable[str] = ()) -> dict[str, Any]:
    """Return the mapping for `parse_classes`, from the values of --class and --stranded-class."""
    classes: dict[str, Any] = {}
    for options, is_stranded in (plain, False), (stranded, True):
        for option in options:
            name, _, value = map(str.strip, option.partition("="))
            if not name or not value:
                choices = "FILE" if is_stranded else "intergenic|intron|fourfold|FILE"
                raise InputError(f"{option!r} is not a class. Write it as NAME={choices}.")
            if name in classes:
                raise InputError(f"The class {name!r} is given twice. Give each a unique name.")
            classes[name] = {"regions": value, "stranded": True} if is_stranded else value
    return classes


def _check_name(name: str, used_names: set[str]) -> None:
    if not name or re.search(r"[/{}\x00-\x1f]|^\.", name) or len(name.encode()) > 100:
        raise InputError(
            "Give it a name of up to 100 characters, with none of / { } and no leading dot."
        )
    # Some file systems are case-insensitive.
    if name.lower() in used_names:
        raise InputError(f"The name {name!r} is taken by another class, or by the whole dataset.")


def _parse_definition(name: str, definition: Any) -> SiteClass:
    if isinstance(definition, str):
        # `introns` and `Intron` name the kind too, not a file.
        kind = definition.strip().lower().removesuffix("s")
        if kind in GENE_KINDS:
            return SiteClass(name, kind, stranded=kind != "intergenic")
    values = definition if isinstance(definition, Mapping) else {"regions": definition}
    kinds = values.keys() & _EXTRA_KEYS_BY_KIND
    if len(kinds) != 1:
        raise InputError(_USAGE)
    (kind,) = kinds
    if unknown_keys := values.keys() - {kind, *_EXTRA_KEYS_BY_KIND[kind]}:
        raise InputError(f"The key {unknown_keys.pop()!r} does not go with `{kind}`. {_USAGE}")
    sources = _parse_sources(values[kind])
    if kind == "chromosomes":
        sources = _parse_sources(",".join(sources).split(","))
    if not sources or (kind == "covariate" and len(sources) > 1):
        raise InputError(_USAGE)
    if kind == "regions" and any(source in GENE_KINDS for source in sources):
        raise InputError(f"Introns and fourfold sites are always read on their strand. {_USAGE}")
    if kind != "covariate":
        return SiteClass(name, kind, sources, parse_flag(values.get("stranded", False)))
    bins = str(values.get("bins", _DEFAULT_BINS)).strip()
    if not (bins.isdecimal() and 2 <= int(bins) <= MAX_BINS):
        raise InputError(f"`bins` must be a whole number from 2 to {MAX_BINS}, not {bins!r}.")
    return SiteClass(name, kind, sources, bins=int(bins))


def _parse_sources(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple | range) else [value]
    if not all(isinstance(item, str | os.PathLike) or type(item) is int for item in items):
        raise InputError(_USAGE)
    return tuple(filter(None, (str(item).strip() for item in items)))
