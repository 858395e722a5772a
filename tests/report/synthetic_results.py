"""Synthetic result tables with known indices and no alignment, as input for the report's tests."""

import json
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy.stats import norm

from stiri.config.fit_settings import FitSettings
from stiri.files.tables import write_table
from stiri.models.catalogue import MODELS
from stiri.models.rates import RATE_NAMES
from stiri.models.spectra import IS_SUBSTITUTION
from stiri.report.saved_results import read_results
from stiri.statistics.comparisons import build_comparisons
from stiri.statistics.counts import create_counts
from stiri.statistics.indices import INDICES, IRIS, SHIFT_COLUMNS
from stiri.statistics.measure import TILE_COLUMNS
from stiri.statistics.records import ClassDescription, ClassOverlap, RunMetadata
from stiri.statistics.summary import DatasetAssessment
from stiri.trees.tree import parse_tree

TILE_LENGTH, COLUMNS_PER_TILE, SITES_PER_TILE = 1000, 900, 800
TILES_PER_CLASS = 8
SITES_PER_CLASS = TILES_PER_CLASS * COLUMNS_PER_TILE
STI_SE, IRI_SE = 0.005, 0.05
# A name with HTML markup and invalid mathtext, which every output must treat as plain text.
MARKUP_NAME = '<img src=x onerror="a()">$\\x^$'


def draw_tile_estimates(model, true_indices, tile_count, rng):
    """Return the numeric columns of one branch. The p-value of eq. 8 is 0 in every tile."""
    columns = dict.fromkeys(TILE_COLUMNS[7:], 0.0)
    columns |= dict.fromkeys(SHIFT_COLUMNS, np.nan)
    columns |= {rate: rng.gamma(20, 1e-4, tile_count) for rate in (*RATE_NAMES, "substitutions")}
    for index in INDICES:
        if index not in IRIS or index in MODELS[model].free_iris:
            standard_error = IRI_SE if index in IRIS else STI_SE
            estimates = rng.normal(true_indices.get(index, 0), standard_error, tile_count)
            columns |= {index: np.clip(estimates, -1, 1), f"{index}_se": standard_error}
    columns["gc"] += 0.45
    return columns | {
        "gc_equilibrium": columns["gc"] - columns["sti1"],
        "p_stationary": 2 * norm.sf(np.abs(columns["sti1"]) / STI_SE),
        "p_reversible": 2 * norm.sf(np.abs(columns["iri1"]) / IRI_SE),
        "iri1_null": rng.normal(0, IRI_SE, tile_count),
        "iri_cpg_null": rng.normal(0, IRI_SE, tile_count),
        "lack_of_fit": rng.gamma(20, 0.05, tile_count),
        "rate_variance": 0.3,
        "parallel_changes": 0.03,
        "path_length": 0.05,
        "embeddable": 1,
    }


def build_tiles(settings, tile_counts, true_indices, site_class="all"):
    """Build tiles.tsv for one site class, given the number of tiles on each chromosome."""
    rng = np.random.default_rng(5)
    locations = pd.DataFrame(
        [
            (chrom, pd.NA if chrom == "pooled" else start)
            for chrom, count in tile_counts.items()
            for start in range(0, count * TILE_LENGTH, TILE_LENGTH)
        ],
        columns=["chrom", "start"],
    ).astype({"start": "Int64"})
    locations.insert(0, "tile", range(1, len(locations) + 1))
    locations = locations.assign(end=locations["start"] + TILE_LENGTH, columns=COLUMNS_PER_TILE)
    metadata = {
        "class": site_class,
        "sites": SITES_PER_TILE,
        "whole": 1,
        "model": settings.model,
        "method": settings.method,
        **dict.fromkeys(("fitted_with", "spans", "second_outgroup", "group", "group_fit"), ""),
    }
    branch_tables = [
        locations.assign(
            branch=settings.tree.names[node],
            status="ok",
            **draw_tile_estimates(settings.model, true_indices, len(locations), rng) | metadata,
        )
        for node in settings.tree.identifiable_branches
    ]
    return pd.concat(branch_tables).sort_values("tile", kind="stable").reset_index(drop=True)


def compute_comparisons(tiles, tree, focal):
    """Return the tables of rates, spectrum and contrasts by file stem, and the Newick tree.

    Each tile has 10 events of each type, but 90 of G[C>T]A. Introns have twice the rate of A→G.
    """
    counts = create_counts(tiles)
    if MODELS[tiles["model"].iloc[0]].uses_neighbourhoods:
        counts["events"], counts["triplets"] = 10 * IS_SUBSTITUTION, 1000
        counts["events"][:, 2, 1, 0, 3] = 90
    counts["totals"] = [160] * 12 + [16000] * 4
    counts["totals"][tiles["class"] == "introns", 1] *= 2
    counts["errors"], counts["dispersion"], counts["outgroup_distance"] = 0.08, 1, 0.1
    overlaps = [
        ClassOverlap(first, second, SITES_PER_CLASS if first == second else 0, 0)
        for first, second in combinations_with_replacement(tiles["class"].unique(), 2)
    ]
    comparisons = build_comparisons(tiles, counts, tree, focal, overlaps)
    tables = {
        "rates": comparisons.rates,
        "spectrum": comparisons.spectrum,
        "contrasts": comparisons.contrasts,
    }
    return tables, comparisons.tree


def compute_summary(tiles, tree, focal, warnings, classes, name):
    descriptions = [
        ClassDescription(record["name"], "regions", SITES_PER_CLASS)._replace(
            **{key: value for key, value in record.items() if key != "true_indices"}
        )
        for record in classes
    ]
    metadata = RunMetadata(tree, focal, True, warnings or {}, descriptions, name)
    return DatasetAssessment(tiles, metadata).build_summary()


def build_accounting_tables(tile_count):
    """Return accounting.tsv and losses.tsv, in which species C lacks 10% of the bases."""
    used_count = COLUMNS_PER_TILE * tile_count
    accounting = {
        "reason": ["used", "species_missing"],
        "bases": [used_count, used_count // 9],
        "share": [0.9, 0.1],
        "meaning": ["usable", "in a block that lacks a species"],
    }
    losses = {"species": ["B", "C"], "species_missing": [0, used_count // 9]}
    return {"accounting": pd.DataFrame(accounting), "losses": pd.DataFrame(losses)}


def build_provenance(name, newick):
    return {
        "version": "0.1.0",
        "seed": 1,
        "config": {
            "tree": newick,
            "tile_by": "columns",
            "tile_size": COLUMNS_PER_TILE,
            "reference": "A",
            "alignment": ["https://me:secret@host/x.maf"],
            "mask": [f"{name}.gtf"],
        },
        "inputs": [{"role": "mask", "path": name, "url": None, "bytes": 1, "sha256": "0" * 64}],
        "libraries": dict.fromkeys(("python", "snakemake", "numpy", "scipy", "numba"), "1"),
    }


def write_synthetic_results(
    directory,
    *,
    name="fly",
    tree="((A,B),C)",
    model="rcs",
    tile_counts=None,
    modify_tiles=None,
    classes=(),
    focal=None,
    warnings=None,
    **true_indices,
):
    """Write a dataset's result files to `directory`, and return them as `SavedResults`.

    Args:
        tile_counts: The number of tiles by chromosome.
        modify_tiles: A function that edits tiles.tsv in place before it is summarised.
        classes: Site class records as in a plan, each optionally with its `true_indices`.
        true_indices: The mean of each index over the tiles; 0 by default.
    """
    settings = FitSettings(parse_tree(tree), model, dataset=name)
    tile_counts = tile_counts or {"chr2": 20, "chr10": 10}
    focal = settings.tree.resolve_focal_branch(focal)
    class_tiles = [
        build_tiles(
            settings, {"chr2": TILES_PER_CLASS}, record.get("true_indices", {}), record["name"]
        )
        for record in classes
    ]
    tiles = pd.concat(
        [build_tiles(settings, tile_counts, true_indices), *class_tiles], ignore_index=True
    )
    if modify_tiles:
        modify_tiles(tiles)
    comparison_tables, fitted_newick = compute_comparisons(tiles, settings.tree, focal)

    directory.mkdir(parents=True, exist_ok=True)
    (directory / "provenance.json").write_text(json.dumps(build_provenance(name, tree)))
    (directory / "tree.nwk").write_text(fitted_newick)
    (results,) = read_results([directory / "provenance.json"])
    add_tables(
        results,
        tiles=tiles,
        summary=compute_summary(tiles, settings.tree, focal, warnings, classes, name),
        **build_accounting_tables(sum(tile_counts.values())),
        **comparison_tables,
    )
    return results


def add_tables(results, **tables):
    for stem, table in tables.items():
        results.paths[stem] = results.paths["provenance"].with_name(f"{stem}.tsv")
        write_table(table, results.paths[stem])


def make_tile_excluder(*tile_ids):
    """Return a `modify_tiles` function that gives these tiles the status `saturated`."""

    def exclude_tiles(tiles):
        tiles.loc[tiles["tile"].isin(tile_ids), "status"] = "saturated"

    return exclude_tiles


def build_balanced_newick(species):
    if len(species) == 1:
        return species[0]
    half = len(species) // 2
    return f"({build_balanced_newick(species[:half])},{build_balanced_newick(species[half:])})"
