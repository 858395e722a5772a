"""Whole processes, including start-up: the commands, the API and the workflow."""

import shutil
import sys
from pathlib import Path

import yaml
from fitting import LOG_LIKELIHOOD_TOLERANCE, time_phylofit
from inputs import (
    LARGE_TILE_SIZE,
    NEWICK,
    REAL_ALIGNMENTS,
    SMALL_TILE_SIZE,
    build_fit_arguments,
    build_tree_options,
    load_tile,
    write_fasta,
)
from timing import STIRI, build_row, parse_output_table, sum_job_usage, time_command, time_workflow

from stiri.alignment.store.store import compile_reader_kernels
from stiri.analysis import compile_model_kernels
from stiri.config.loading import CONFIG_DIRECTORY

GENERAL_MODEL_OPTIONS = ("--model", "general", "--site-rates", "uniform")
PAPER_HUMAN_TILE_COUNT = 2413


def measure_startup(directory):
    click_import = time_command(sys.executable, "-c", "import click", repeats=10)
    help_command = time_command(STIRI, "--help", repeats=10)
    yield build_row("stiri --help", help_command, "Python with click", click_import)

    fasta_path = write_fasta(load_tile("apes", SMALL_TILE_SIZE), directory)
    general = time_command(STIRI, "fit", fasta_path, "--tree", NEWICK, *GENERAL_MODEL_OPTIONS)
    cogent3 = time_command(
        sys.executable, Path(__file__).with_name("cogent3_fit.py"), fasta_path, NEWICK, "GN"
    )
    log_likelihood = parse_output_table(general)["log_likelihood"][0]
    agrees = log_likelihood >= float(cogent3.result) - LOG_LIKELIHOOD_TOLERANCE
    yield build_row("stiri fit, general: one 50 kb FASTA", general, "cogent3", cogent3, 3, agrees)
    defaults = time_command(STIRI, "fit", fasta_path, "--tree", NEWICK)
    yield build_row("stiri fit, defaults: one 50 kb FASTA", defaults, "cogent3", cogent3, 3)
    api_script = f"import stiri; stiri.fit({str(fasta_path)!r}, {NEWICK!r})"
    api = time_command(sys.executable, "-c", api_script)
    yield build_row("stiri.fit, defaults: one 50 kb FASTA", api, "cogent3", cogent3, 3)


def measure_compilation(directory):
    script = "; ".join(
        f"from {function.__module__} import {function.__name__}; {function.__name__}()"
        for function in (compile_model_kernels, compile_reader_kernels)
    )
    cache_directory = directory / "cache"
    shutil.rmtree(cache_directory, ignore_errors=True)
    timing = time_command(
        sys.executable, "-c", script, repeats=1, NUMBA_CACHE_DIR=str(cache_directory)
    )
    yield build_row("first use: compiling every kernel", timing)


def measure_real_alignments(directory):
    for source in ("apes", "fungi"):
        all_tiles = time_command(
            STIRI,
            *build_fit_arguments(source),
            *GENERAL_MODEL_OPTIONS,
            *("--tile-size", SMALL_TILE_SIZE),
        )
        tile = load_tile(source, SMALL_TILE_SIZE)
        single_tile = time_command(
            STIRI, "fit", write_fasta(tile, directory), "--tree", NEWICK, *GENERAL_MODEL_OPTIONS
        )
        tile_count = parse_output_table(all_tiles)["tile"].nunique()
        seconds_per_tile = (all_tiles.seconds - single_tile.seconds) / (tile_count - 1)
        yield build_row(
            f"one more 50 kb tile in stiri fit, general: {source}",
            all_tiles._replace(seconds=seconds_per_tile),
            "phyloFit",
            time_phylofit(tile, directory, "UNREST"),
            target=20,
        )
    alignment = REAL_ALIGNMENTS["four apes"]
    options = build_tree_options(alignment.species, reference=alignment.species[0])
    timing = time_command(STIRI, "tree", alignment.find_path(), *options)
    yield build_row("stiri tree: four apes", timing)


def measure_workflow(directory):
    runs_directory = directory / "runs"
    shutil.rmtree(runs_directory, ignore_errors=True)
    runs_directory.mkdir()
    yield build_row("workflow: the example", time_workflow(runs_directory / "example").timing)
    baseline = ()
    for chromosome_count in (2, 20):
        run_directory = runs_directory / str(chromosome_count)
        label = f"{20 * chromosome_count} Mb of simulated primates"
        options = [f"--chromosome=chr{index}=20Mb" for index in range(chromosome_count)]
        simulation = time_command(
            STIRI, "simulate", run_directory, "--scenario", "primate", *options, repeats=1
        )
        run = time_workflow(run_directory, "--configfile", "config.yaml")
        yield build_row(f"stiri simulate: {label}", simulation)
        yield build_row(f"workflow, defaults: {label}", run.timing, *baseline)
        baseline = "a tenth", run.timing, 1 / 11
    for script in ("draw_figures", "write_report"):
        yield build_row(
            f"{script}: 400 tiles", sum_job_usage(run.jobs[run.jobs["script"] == script])
        )


def measure_paper_scale(directory, has_default_model=False):
    """Run the paper's 539 fly and 2,413 human tiles. All but the fly's jobs count as the human's.

    With `has_default_model`, both datasets use the default model, and the human is simulated from
    a measured spectrum.
    """
    run_directory = directory / "paper-scale"
    shutil.rmtree(run_directory, ignore_errors=True)
    config = yaml.safe_load((CONFIG_DIRECTORY / "paper-scale.yaml").read_text())
    if has_default_model:
        del config["site_rates"]
        for dataset in config["datasets"]:
            del dataset["model"]
        config["datasets"][1]["simulate"]["scenario"] = "primate"
    run_directory.mkdir()
    (run_directory / "config.yaml").write_text(yaml.safe_dump(config))
    label = "paper-scale, defaults" if has_default_model else "paper-scale"
    simulation = time_workflow(run_directory, "simulate")
    yield build_row(f"{label}: simulating its input", simulation.timing)

    run = time_workflow(run_directory)
    utilisation = run.timing.seconds / run.wall_seconds / 2
    yield build_row(
        f"{label}: {run.wall_seconds:.0f} s of wall time, two cores {utilisation:.0%} busy",
        run.timing,
    )
    fly_jobs = run.jobs[run.jobs["log"].str.startswith("logs/stiri/fly/")]
    human_seconds = run.timing.seconds - sum_job_usage(fly_jobs).seconds
    yield build_row(
        f"{label}: all CPU time for a human tile",
        run.timing._replace(seconds=human_seconds / PAPER_HUMAN_TILE_COUNT),
        "phyloFit",
        time_phylofit(load_tile("simulated human", LARGE_TILE_SIZE), directory, "U2S"),
        target=75,
    )


def run_benchmarks(directory):
    yield from measure_startup(directory)
    yield from measure_compilation(directory)
    yield from measure_real_alignments(directory)
    yield from measure_workflow(directory)
