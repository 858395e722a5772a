"""In-process fits of one tile with compiled kernels, compared with phyloFit and cogent3."""

import re
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from inputs import LARGE_TILE_SIZE, NEWICK, SMALL_TILE_SIZE, load_tile, write_fasta
from timing import build_row, time_call, time_command
lazy import cogent3_fit

from stiri.analysis import compile_model_kernels
from stiri.config.fit_settings import FitSettings
from stiri.inference.rooted.fitting import build_tile_likelihood, get_model_window
from stiri.inference.rooted.patterns import count_patterns
from stiri.paper.fitting import create_optimiser
from stiri.trees.tree import parse_tree

LOG_LIKELIHOOD_TOLERANCE = 0.01


def time_fit(tile, model, site_rates="uniform", method="fast", newick=NEWICK, repeats=10):
    settings = FitSettings(parse_tree(newick), model, method, site_rates)
    rng = np.random.default_rng(1)
    return time_call(
        partial(create_optimiser(settings).fit_columns, tile.bases, tile.is_adjacent, rng), repeats
    )


def time_phylofit(tile, directory, model):
    """Time phyloFit with one rate matrix per leaf. The result is its log-likelihood."""
    has_independent_sites = model == "UNREST"
    command = ["phyloFit", "-q", "--tree", "((a,b)anc,c)", "-s", model]
    command += ["-F"] if has_independent_sites else ["--EM", "-p", "MED"]
    for leaf in "abc":
        command += ["-d", f"{leaf}:{model}"]
    command += ["-o", directory / "fit", write_fasta(tile, directory)]
    # phyloFit writes the model of each EM iteration to its working directory.
    timing = time_command(*command, repeats=3 if has_independent_sites else 1, cwd=directory)
    log_likelihood = re.findall(r"TRAINING_LNL: (\S+)", (directory / "fit.mod").read_text())[0]
    return timing._replace(result=float(log_likelihood))


def time_cogent3(tile, directory, newick, model, repeats=2):
    alignment = cogent3_fit.load_alignment(write_fasta(tile, directory))
    return time_call(
        partial(cogent3_fit.maximise_log_likelihood, alignment, newick, model), repeats
    )


def compare_fits(label, timing, peer_name, peer_timing, target=None):
    """Build a row that agrees if stiri's log-likelihood is at least the peer's."""
    agrees = (
        timing.result.evaluation.log_likelihood >= peer_timing.result - LOG_LIKELIHOOD_TOLERANCE
    )
    return build_row(label, timing, peer_name, peer_timing, target, agrees)


def measure_gamma_rates(label, tile, model, uniform_timing):
    timing = time_fit(tile, model, "gamma")
    return build_row(f"{model}, gamma: {label}", timing, "the same, uniform", uniform_timing, 1 / 3)


def measure_independent_site_models(directory):
    for source in ("apes", "fungi", "simulated fly"):
        tile, label = load_tile(source, SMALL_TILE_SIZE), f"{source}, 50 kb"
        general = time_fit(tile, "general", repeats=50)
        phylofit = time_phylofit(tile, directory, "UNREST")
        yield compare_fits(f"general: {label}", general, "phyloFit", phylofit, 100)
        yield measure_gamma_rates(label, tile, "general", general)
        rcs = time_fit(tile, "rcs", repeats=50)
        cogent3 = time_cogent3(tile, directory, NEWICK, "ssGN")
        yield compare_fits(f"rcs: {label}", rcs, "cogent3", cogent3, 1000)
        yield measure_gamma_rates(label, tile, "rcs", rcs)
        powell = time_fit(tile, "rcs", method="paper", repeats=2)
        yield compare_fits(f"rcs by Powell: {label}", powell, "cogent3", cogent3)
    tile, newick = load_tile("four apes", SMALL_TILE_SIZE), "(((a,b),c),d)"
    general = time_fit(tile, "general", newick=newick)
    cogent3 = time_cogent3(tile, directory, newick, "GN", repeats=1)
    yield compare_fits("general: four apes, 50 kb", general, "cogent3", cogent3)


def measure_cpg_model(directory):
    """phyloFit fits a different model, so `agrees` compares the fast method with MCML."""
    for source in ("apes", "simulated human"):
        tile, label = load_tile(source, LARGE_TILE_SIZE), f"{source}, 1 Mb"
        fast, phylofit = time_fit(tile, "rcs+cpg"), time_phylofit(tile, directory, "U2S")
        mcml = time_fit(tile, "rcs+cpg", method="paper", repeats=1)
        agrees = np.allclose(fast.result.rates[:2], mcml.result.rates[:2], rtol=0.05, atol=0)
        yield build_row(f"rcs+cpg: {label}", fast, "phyloFit", phylofit, 200, agrees)
        yield build_row(f"rcs+cpg by MCML: {label}", mcml, "phyloFit", phylofit, 10, agrees)


def time_likelihood_evaluation(model, species_count):
    """Time one evaluation with derivatives, on 4,000 random patterns and a caterpillar tree."""
    newick = reduce(lambda clade, leaf: f"({clade},s{leaf})", range(1, species_count), "s0")
    bases = np.random.default_rng(1).integers(4, size=(species_count, 30_000), dtype=np.uint8)
    patterns = count_patterns(bases, np.arange(30_000) > 0, get_model_window(model))
    patterns = replace(patterns, codes=patterns.codes[:, :4000], weights=patterns.weights[:4000])
    settings = FitSettings(parse_tree(newick), model, site_rates="uniform")
    likelihood = build_tile_likelihood(patterns, settings)
    return time_call(
        partial(likelihood.evaluate, np.full(likelihood.layout.free_parameter_count, -4.0))
    )


def measure_tree_size_scaling():
    for model in ("rcs", "rcs+cpg"):
        previous_timing = None
        for species_count in (6, 12, 24):
            timing = time_likelihood_evaluation(model, species_count)
            label = f"{model}, one step on 4,000 patterns: {species_count} species"
            peer_name = "half as many species" if previous_timing else None
            yield build_row(label, timing, peer_name, previous_timing)
            previous_timing = timing


def run_benchmarks(directory):
    compile_model_kernels()
    yield from measure_tree_size_scaling()
    yield from measure_cpg_model(directory)
    yield from measure_independent_site_models(directory)
