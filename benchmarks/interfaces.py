"""Classes, contrasts, the summary, the tree and the report, through each interface that has them.

Every input is simulated: a small one, a long one and one with many species. Genes, repeats and the
markers of the genetic map have about the density of the human genome's.
"""

import warnings
from functools import partial

import numpy as np
import yaml
from inputs import build_tree_options, format_options, write_gzip
from species import TILING_CONFIG, write_alignment
from timing import STIRI, build_row, sum_job_usage, time_call, time_command, time_workflow

import stiri
from stiri.analysis import compile_model_kernels
from stiri.trees.tree import read_tree

# The workflow's scripts that perform each task.
SCRIPTS_BY_TASK = {
    "tiles with classes": ("merge_columns", "plan_tiles", "fit_tiles"),
    "contrasts": ("compare",),
    "summarise": ("summarise",),
    "tree": ("check_tree",),
    "covariate": ("check_covariates", "relate_covariates"),
    "report": ("draw_figures", "write_report"),
}


def generate_gene_lines(chrom, length, rng):
    """Yield GTF lines of one gene per 100 kb, each with five transcripts of ten exons."""
    for gene_start in range(0, length - 100_000, 100_000):
        exon_starts = gene_start + rng.integers(500, 6000, 12).cumsum()
        strand, gene_id = rng.choice(["+", "-"]), f"{chrom}.{gene_start}"
        for transcript_index in range(5):
            attributes = f'gene_id "{gene_id}"; transcript_id "{gene_id}.{transcript_index}";'
            for start in np.sort(rng.choice(exon_starts, 10, replace=False)).tolist():
                for feature in ("exon", "CDS"):
                    location = f"{chrom}\tsimulated\t{feature}\t{start + 1}\t{start + 150}"
                    yield f"{location}\t.\t{strand}\t0\t{attributes}\n".encode()


def generate_repeat_lines(chrom, length, rng):
    intervals = rng.geometric(1 / 300, length // 700 * 2).cumsum().reshape(-1, 2)
    for start, end in intervals.tolist():
        yield f"{chrom}\t{start}\t{end}\trepeat\t0\t+\n".encode()


def generate_rate_lines(chrom, length, rng):
    for start, rate in zip(range(0, length, 1000), rng.gamma(0.5, 2, length // 1000), strict=False):
        yield f"{chrom}\t{start}\t{start + 1000}\t{rate:.4g}\n".encode()


def write_annotations(directory, chromosome_lengths):
    """Write genes, repeats and a covariate, and return the config keys that use them."""

    def write_track(file_name, generate_lines):
        rng = np.random.default_rng(1)
        lines = (
            line
            for chrom, length in chromosome_lengths.items()
            for line in generate_lines(chrom, length, rng)
        )
        return str(write_gzip(directory / file_name, lines))

    return {
        "mask": write_track("genes.gz", generate_gene_lines),
        "classes": {
            "intergenic": "intergenic",
            "introns": "intron",
            "repeats": write_track("repeats.gz", generate_repeat_lines),
        },
        "covariates": {"rate": write_track("rates.gz", generate_rate_lines)},
    }


def simulate_primates(chromosome_count, megabases, directory):
    lengths = {f"chr{index + 1}": megabases * 10**6 for index in range(chromosome_count)}
    options = [f"--chromosome={chrom}={length}" for chrom, length in lengths.items()]
    time_command(
        STIRI, "simulate", directory, "--scenario=primate", "--seed=7", *options, repeats=1
    )
    return {
        "alignment": [str(directory / f"{chrom}.maf.gz") for chrom in lengths],
        "tree": "((human,chimp),rhesus)",
        "reference": "human",
        "tile_size": 10**6,
        **write_annotations(directory, lengths),
    }


def simulate_many_species(species_count, megabases, directory):
    maf_path, tree_path = write_alignment(species_count, megabases, directory)
    return {
        "alignment": [str(maf_path)],
        "tree": str(tree_path),
        **TILING_CONFIG,
        **write_annotations(directory, {"chr": megabases * 10**6}),
    }


def exclude_keys(dataset, *keys):
    return {key: value for key, value in dataset.items() if key not in keys}


def time_command_tasks(dataset, species, directory):
    paths, output_directory = dataset["alignment"], directory / "tables"
    fit_command = [STIRI, "fit", *paths]
    fit_command += format_options(exclude_keys(dataset, "alignment", "classes", "covariates"))
    yield "tiles", time_command(*fit_command, repeats=1)
    fit_command += [f"--class={name}={source}" for name, source in dataset["classes"].items()]
    yield "tiles with classes", time_command(*fit_command, repeats=1)
    yield "all tables", time_command(*fit_command, "--output", output_directory, repeats=1)
    yield "summarise", time_command(STIRI, "summarise", output_directory / "tiles.tsv")
    tree_options = build_tree_options(species, dataset["reference"])
    yield "tree", time_command(STIRI, "tree", *paths, *tree_options, repeats=2)
    yield "inspect", time_command(STIRI, "inspect", *paths, repeats=2)


def time_api_tasks(dataset, species, directory):
    """Time calls in this process, which has already imported stiri and loaded its kernels."""
    options = exclude_keys(dataset, "classes", "covariates")
    yield "tiles", time_call(partial(stiri.fit, **options), repeats=1)
    analysis = time_call(partial(stiri.analyse, **options, classes=dataset["classes"]), repeats=1)
    yield "tiles with classes", analysis
    yield "contrasts", time_call(lambda: analysis.result.contrasts, repeats=1)
    yield "summarise", time_call(partial(stiri.summarise, analysis.result.tiles), repeats=2)
    infer_tree = partial(
        stiri.infer_tree,
        dataset["alignment"],
        species,
        outgroup=species[-1],
        reference=dataset["reference"],
    )
    yield "tree", time_call(infer_tree, repeats=2)


def time_workflow_tasks(dataset, species, directory):
    overrides = {"name": "timed", "tree": "auto", "species": list(species), "outgroup": species[-1]}
    (directory / "config.yaml").write_text(yaml.safe_dump({"datasets": [dataset | overrides]}))
    run = time_workflow(directory, "--configfile", "config.yaml")
    for task, scripts in SCRIPTS_BY_TASK.items():
        yield task, sum_job_usage(run.jobs[run.jobs["script"].isin(scripts)])
    yield "all", run.timing


INPUTS = {
    "3 species, 4 Mb": partial(simulate_primates, 1, 4),
    "3 species, 300 Mb": partial(simulate_primates, 10, 30),
    "40 species, 4 Mb": partial(simulate_many_species, 40, 4),
}
INTERFACES = {"command": time_command_tasks, "API": time_api_tasks, "workflow": time_workflow_tasks}


def run_benchmarks(directory):
    compile_model_kernels()
    warnings.simplefilter("ignore", UserWarning)
    for label, simulate_dataset in INPUTS.items():
        input_directory = directory / label.replace(" ", "").replace(",", "-")
        input_directory.mkdir()
        dataset = simulate_dataset(input_directory)
        species = read_tree(dataset["tree"]).species
        for interface, time_tasks in INTERFACES.items():
            for task, timing in time_tasks(dataset, species, input_directory):
                yield build_row(f"{task}, {interface}: {label}", timing)
