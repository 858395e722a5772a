"""A whole reconstruction or polarisation in one process, for the command line and the API."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from stiri.alignment.readers.detection import AlignmentSource
from stiri.alignment.store.store import Store, create_temporary_store
from stiri.ancestors.ancestor_files import write_ancestor_files
from stiri.ancestors.calls import Piece
from stiri.ancestors.fitting import fit_tree_model, list_model_warnings
from stiri.ancestors.model import TreeModel
from stiri.ancestors.polarisation import Polariser, write_polarised_variants
from stiri.ancestors.reconstruction import Reconstructor, plan_pieces
from stiri.ancestors.snps import load_snp_piece, scan_variants
from stiri.ancestors.vcf import open_variants
from stiri.config.analysis import AnalysisConfig
from stiri.config.species_aliases import SpeciesAliases
from stiri.config.trees import resolve_branches
from stiri.dataset.checked_tree import CheckedTree, check_tree
from stiri.files.manifest import check_outputs, find_obstacles, replace_files
from stiri.files.streams import FilePath
from stiri.files.tables import write_table
from stiri.report.file_names import ANCESTOR_CALLS_FILE, list_reconstruction_names
from stiri.user_warnings import issue_warnings

type Sources = Sequence[FilePath | AlignmentSource]
type Progress = Callable[[Any], Iterable[Any]]


def reconstruct_alignment(
    sources: Sources,
    config: AnalysisConfig,
    branches: Sequence[str],
    directory: Path,
    progress: Progress = iter,
) -> pd.DataFrame:
    """Write the files of `branches` into `directory`, and return the table of calls.

    Args:
        branches: Every identifiable branch if it is empty.
    """
    branches = SpeciesAliases(config.options.species_aliases).get_names(branches)
    if not config.is_tree_inferred:
        branches = resolve_branches(config.settings.tree, branches)

    def check_names(branches: Sequence[str]) -> list[str]:
        names = [*list_reconstruction_names(branches), ANCESTOR_CALLS_FILE]
        check_outputs(directory, names, _list_paths(sources, config))
        return names

    check_names(branches)
    store = create_temporary_store(sources, config.selection)
    pieces, checked_tree = plan_pieces(store), _check_tree(store, config)
    branches = resolve_branches(checked_tree.tree, branches)
    names = check_names(branches)
    model = _fit_model(store, checked_tree)

    def iter_pieces(branch: str) -> Iterable[Piece]:
        yield from map(Reconstructor(store, model, branch).reconstruct_piece, progress(pieces))

    with TemporaryDirectory(prefix="stiri-") as temporary_name:
        pieces_by_branch = {branch: iter_pieces(branch) for branch in branches}
        table = write_ancestor_files(store, pieces_by_branch, Path(temporary_name))
        write_table(table, Path(temporary_name, ANCESTOR_CALLS_FILE))
        # In name order each index follows its file, and so is the newer of the two.
        paths = sorted(Path(temporary_name).iterdir())
        replace_files(directory, {path.name: partial(shutil.copyfile, path) for path in paths})
    # An earlier run may have left the other kind of index.
    for name in set(names) - {path.name for path in paths}:
        if not find_obstacles(directory, [name]):
            (directory / name).unlink(missing_ok=True)
    return table


def polarise_alignment(
    sources: Sources,
    config: AnalysisConfig,
    variants_path: Path,
    output_path: Path,
    progress: Progress = iter,
) -> pd.DataFrame:
    """Write `variants_path` with ancestral alleles to `output_path`; return the table of calls."""
    input_paths = [variants_path, *_list_paths(sources, config)]
    check_outputs(output_path.parent, [output_path.name], input_paths)
    # Opening the file checks its header, before the alignment is read.
    with open_variants(variants_path):
        pass
    store = create_temporary_store(sources, config.selection)
    snp_path = store.directory / "snps"
    scan = scan_variants(store, variants_path, config.selection.aliases, snp_path)
    issue_warnings(scan.warnings)
    polariser = Polariser(store, _fit_model(store, _check_tree(store, config)))
    pieces = (
        polariser.polarise_piece(load_snp_piece(snp_path, index))
        for index in progress(range(scan.piece_count))
    )
    temporary_path = store.directory / f"variants{output_path.suffix}"
    table = write_polarised_variants(store, variants_path, pieces, temporary_path)
    replace_files(output_path.parent, {output_path.name: partial(shutil.copyfile, temporary_path)})
    return table


def _list_paths(sources: Sources, config: AnalysisConfig) -> list[FilePath]:
    """Return the files that a run reads, which its output must not replace."""
    selection = config.selection
    paths = [source for source in sources if not isinstance(source, AlignmentSource)]
    return [*paths, *selection.mask, *selection.exclude, *selection.include]


def _check_tree(store: Store, config: AnalysisConfig) -> CheckedTree:
    given_tree = None if config.is_tree_inferred else config.settings.tree
    checked_tree = check_tree(store, given_tree, config.options.outgroup or "")
    issue_warnings([*store.metadata.warnings, *checked_tree.warnings])
    return checked_tree


def _fit_model(store: Store, checked_tree: CheckedTree) -> TreeModel:
    model = fit_tree_model(store, checked_tree)
    issue_warnings(list_model_warnings(model))
    return model
