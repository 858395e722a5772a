"""The functions behind `import stiri`. They give the same numbers as the command line."""

import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stiri.alignment.inspection.inventory import list_species
from stiri.alignment.inspection.similarity import sample_store
from stiri.alignment.readers.detection import AlignmentSource, create_sequence_source
from stiri.alignment.store.store import create_temporary_store
from stiri.alignment.tiling import read_tiles
from stiri.config.analysis import (
    ANALYSIS_OPTIONS,
    AnalysisConfig,
    AnalysisOptions,
    parse_analysis_config,
)
from stiri.config.options import get_options, parse_options, select_values
from stiri.config.parsing import parse_list, parse_text
from stiri.config.selection import SiteSelection
from stiri.config.species_aliases import SpeciesAliases
from stiri.config.trees import AUTO_TREE, resolve_tree
from stiri.errors import InputError
from stiri.files.streams import FilePath
from stiri.models.rates import BASES
from stiri.results import Results, analyse_alignment, summarise_tiles
from stiri.statistics import indices
from stiri.trees import chang, logdet
from stiri.trees.reroot import TreeChain
from stiri.trees.sample import AlignmentSample
from stiri.trees.tree import Tree
lazy from stiri.ancestors.whole_runs import polarise_alignment, reconstruct_alignment

# A path or several; a mapping of species to aligned text; a Biopython alignment or its records.
type Alignment = FilePath | Mapping[str, Any] | Iterable[Any]
# An alignment's paths, or its aligned sequences by species.
type _Content = list[FilePath] | dict[str, str]

_COLUMN_BATCH_SIZE = 1_000_000


def analyse(alignment: Alignment, tree: FilePath, **choices: object) -> Results:
    """Fit each tile of an alignment, and return every table of the analysis.

    Returns:
        An object with `tiles`, `summary`, `branches`, `rates`, `spectrum`, `contrasts`, `tree` and
        `write`.

    Raises:
        InputError: For a mistake in the files or arguments, or if no tile can be fitted.

    Args:
        alignment: Files, a dict of aligned sequences by species, or a Biopython alignment.
        tree: Rooted Newick, like `((A,B),C)`, its file, or `auto` to infer it. That and an
            unrooted tree need `outgroup`.
        **choices: Named and spelled as in a config:
    """
    content = _parse_alignment(alignment)
    config = parse_analysis_config(tree, choices, lambda: _list_species(content))
    return analyse_alignment(_to_sources(content, config.selection), config)


analyse.__doc__ = f"{analyse.__doc__}" + "\n".join(
    textwrap.fill(
        f"{name} {option.value_type.metavar}".strip() + f": {option.description}",
        width=96,
        initial_indent=" " * 8,
        subsequent_indent=" " * 12,
    )
    for name, option in ANALYSIS_OPTIONS.items()
)


def fit(alignment: Alignment, tree: FilePath, **choices: object) -> pd.DataFrame:
    """Return the tiles.tsv of `analyse`: a row for each class, tile and identifiable branch.

    The choices are those of a config, such as `mask`, `tile_size`, `model`, `species` and
    `classes`; `help(stiri.analyse)` lists them. Only rows whose `status` is `ok` have indices.
    """
    return analyse(alignment, tree, **choices).tiles


def summarise(
    tiles: pd.DataFrame | FilePath,
    tree: FilePath | None = None,
    *,
    species_aliases: FilePath | None = None,
    outgroup: str | None = None,
    focal: str | None = None,
    simulated: bool = False,
) -> pd.DataFrame:
    """Return genome-wide estimates, intervals and verdicts: the table summary.tsv.

    Args:
        tiles: What `fit` returned, a saved tiles.tsv of any version or its path, or some rows.
        tree: The tree that was fitted. The verdicts do not need it.
        simulated: Whether to label the data as simulated.
    """
    options = AnalysisOptions(
        species_aliases=parse_text(species_aliases) if species_aliases else None,
        outgroup=outgroup,
        focal=focal,
        simulated=simulated,
    )
    rooted_tree = _read_given_tree(tree, options.get_values())[0] if tree else None
    focal = options.focal and SpeciesAliases(options.species_aliases).get_name(options.focal)
    return summarise_tiles(tiles, rooted_tree, focal, options.simulated)


def reconstruct_ancestors(
    alignment: Alignment,
    tree: FilePath,
    output: FilePath,
    branches: str | Sequence[str] = (),
    **sites: object,
) -> pd.DataFrame:
    """Write each branch's ancestor and substitutions, in reference coordinates (docs/ancestors.md).

    Returns:
        How many positions were called for each branch, and why the others were not.

    Args:
        output: The directory for BRANCH.ancestor.fa.gz, BRANCH.substitutions.tsv.gz and indexes.
        branches: By default every identifiable branch.
        **sites: `outgroup`, `species_aliases`, and a config's keys for choosing the species and
            the sites that rates are fitted on, such as `mask`.
    """
    content = _parse_alignment(alignment)
    config = _parse_ancestor_config(content, tree, sites)
    sources, directory = _to_sources(content, config.selection), Path(parse_text(output))
    return reconstruct_alignment(sources, config, parse_list(branches), directory)


def polarise_variants(
    alignment: Alignment, tree: FilePath, variants: FilePath, output: FilePath, **sites: object
) -> pd.DataFrame:
    """Copy a VCF or BCF file, with each SNP's INFO `AA`, `AA_prob` and `AA_post`.

    Returns:
        How many records were called, and why the others were not.

    Args:
        variants: Called on the alignment's reference.
        output: A path that ends in .vcf, .vcf.gz or .bcf.
        **sites: As for `reconstruct_ancestors`.
    """
    content = _parse_alignment(alignment)
    config = _parse_ancestor_config(content, tree, sites)
    sources = _to_sources(content, config.selection)
    return polarise_alignment(sources, config, Path(parse_text(variants)), Path(parse_text(output)))


def _parse_ancestor_config(
    content: _Content, tree: FilePath, sites: Mapping[str, object]
) -> AnalysisConfig:
    keys = {*get_options(SiteSelection), "outgroup", "species_aliases"}
    values = parse_options(sites, select_values(ANALYSIS_OPTIONS, keys))
    return parse_analysis_config(tree, values, lambda: _list_species(content))


def _read_given_tree(tree: FilePath, typed_values: Mapping[str, object]) -> tuple[Tree, dict]:
    """Return the results of `resolve_tree`, for a function that cannot infer its tree."""
    if (text := parse_text(tree)).strip().lower() == AUTO_TREE:
        raise InputError("The tree cannot be `auto` here. Give Newick, or its file.")
    return resolve_tree(parse_options(typed_values, ANALYSIS_OPTIONS) | {"tree": text})


def rate_matrix_indices(
    rates: ArrayLike,
    *,
    rows: Literal["from", "to"],
    order: str = BASES,
    composition: ArrayLike | None = None,
) -> dict[str, float]:
    """Return a rate matrix's equilibrium GC content and IRIs; with a composition, its STIs too.

    Args:
        rates: 4 x 4, positive off the diagonal. The diagonal is zero, or minus the rate of leaving.
        rows: Whether a row holds the rates `from` one base, as in most programs, or `to` one, as
            in Squartini & Arndt (2008). The wrong one turns the sign of every IRI.
        order: The bases of the rows, the columns and the composition; PAML's is `TCAG`.
        composition: The present counts or frequencies of the four bases.
    """
    if rows not in ("from", "to"):
        raise InputError(f"rows cannot be {rows!r}. Choose 'from' or 'to'.")
    if sorted(order) != list(BASES):
        raise InputError(f"order cannot be {order!r}. Give each of A, C, G and T once.")
    if isinstance(rates, pd.DataFrame) and set(rates.columns) == set(BASES):
        rates = rates.loc[list(order), list(order)]
    if isinstance(composition, Mapping | pd.Series) and set(composition.keys()) == set(BASES):
        composition = [composition[base] for base in order]
    try:
        matrix = np.asarray(rates, dtype=float)
        frequencies = None if composition is None else np.asarray(composition, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("rates and composition must be rectangular arrays of numbers.") from error
    if matrix.shape != (4, 4) or (frequencies is not None and frequencies.shape != (4,)):
        raise InputError("A rate matrix must be 4 x 4, and a composition four numbers.")

    matrix = matrix if rows == "from" else matrix.T
    _check_diagonal(matrix, rows)
    permutation = [order.index(base) for base in BASES]
    frequencies = None if frequencies is None else frequencies[permutation]
    return indices.compute_rate_matrix_indices(
        matrix[np.ix_(permutation, permutation)], frequencies
    )


def _check_diagonal(matrix: np.ndarray, rows: str) -> None:
    """Refuse a diagonal that shows a matrix of probabilities, or the wrong orientation."""
    diagonal = np.nan_to_num(matrix.diagonal())
    if (diagonal > 0).any():
        raise InputError("The diagonal is positive. Give rates, not transition probabilities.")
    max_row_sum, max_column_sum = (np.abs(matrix.sum(axis=axis)).max() for axis in (1, 0))
    # Rates copied from a printout are rounded, so neither sum need be exactly zero.
    if max_row_sum > 0.01 * -diagonal.min() > 0 and max_column_sum < max_row_sum / 10:
        opposite = "to" if rows == "from" else "from"
        raise InputError(f"By its diagonal, this matrix has rows={opposite!r}, not rows={rows!r}.")


def logdet_distances(
    alignment: Alignment, species: Sequence[str] | None = None, **sites: object
) -> pd.DataFrame:
    """Return the log-det distance of every two species: about 4 x substitutions per site.

    Each pair is measured on the columns that it shares. A saturated pair is infinitely distant.
    `species` are by default all. `sites` are a config's keys for choosing sites, such as `mask`.
    """
    content = _parse_alignment(alignment)
    selection = _parse_selection(_list_species(content) if species is None else species, sites)
    return logdet.build_distance_table(_sample_alignment(content, selection), selection.species)


def infer_tree(
    alignment: Alignment, species: Sequence[str] | None = None, *, outgroup: str, **sites: object
) -> str:
    """Return the neighbour-joining tree of the log-det distances, as Newick that `fit` takes.

    `species` are by default all. Warns if the data do not resolve the tree.
    """
    content = _parse_alignment(alignment)
    selection = _parse_selection(_list_species(content) if species is None else species, sites)
    logdet.check_outgroup(selection.species, outgroup)
    sample = _sample_alignment(content, selection)
    return logdet.infer_tree_with_warnings(sample, selection.species, outgroup).newick()


def chang_reconstruction(
    alignment: Alignment,
    tree: FilePath,
    *,
    species_aliases: FilePath | None = None,
    outgroup: str | None = None,
    **sites: object,
) -> TreeChain:
    """Return each branch's transition matrix (row = from) by Chang's method, on the pooled input.

    Sampling noise can leave small entries below zero. The root's position is not identifiable: one
    branch at the root gets the identity matrix, and the other the whole path.
    """
    names = {"species_aliases": species_aliases, "outgroup": outgroup}
    rooted_tree, values = _read_given_tree(tree, names | {"reference": sites.get("reference")})
    selection = _parse_selection(
        rooted_tree.species, sites | {"reference": values.get("reference")}
    )
    sources = _to_sources(_parse_alignment(alignment), selection)
    tiles = read_tiles(sources, selection, _COLUMN_BATCH_SIZE)
    counts = np.sum([chang.count_triples(tile.bases, None, rooted_tree) for tile in tiles], axis=0)
    return chang.reconstruct_chain(counts, rooted_tree)


def _parse_selection(species: object, sites: Mapping[str, object]) -> SiteSelection:
    return SiteSelection(**parse_options({**sites, "species": species}, get_options(SiteSelection)))


def _sample_alignment(content: _Content, selection: SiteSelection) -> AlignmentSample:
    return sample_store(create_temporary_store(_to_sources(content, selection), selection))


def _list_species(content: _Content) -> list[str]:
    return list(map(str, content)) if isinstance(content, dict) else list_species(content)


def _to_sources(content: _Content, selection: SiteSelection) -> list[FilePath | AlignmentSource]:
    if not isinstance(content, dict):
        return list(content)
    chrom, offset = selection.fasta_chrom, selection.fasta_offset
    return [create_sequence_source(list(content.items()), chrom, offset)]


def _parse_alignment(alignment: Any) -> _Content:
    if isinstance(alignment, Mapping):
        records = list(alignment.items())
    elif hasattr(alignment, "coordinates"):  # Bio.Align.Alignment, whose items are its gapped rows
        names = [getattr(record, "id", "") for record in alignment.sequences]
        records = list(zip(names, alignment, strict=True))
    else:
        is_collection = isinstance(alignment, Iterable) and not isinstance(alignment, str)
        items = list(alignment) if is_collection else [alignment]
        if items and all(isinstance(item, str | os.PathLike) for item in items):
            return items
        records = [(getattr(item, "id", ""), item) for item in items]

    sequences = {name: str(getattr(row, "seq", row)) for name, row in records}
    if not records or len(sequences) < len(records) or not all(sequences):
        raise InputError(
            "Give the alignment as paths, a dict of sequences, or one Biopython alignment whose "
            "records have distinct ids. For many blocks, give the file's path."
        )
    return sequences
