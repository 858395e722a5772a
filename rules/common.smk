# The resolved config, and the helpers that every stage uses. Nothing heavy is imported here.

import importlib.metadata
import os
import re
import shlex
import sys
from contextlib import contextmanager
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from urllib.parse import quote

from stiri.config.loading import find_default_config, load_config
from stiri.errors import InputError
from stiri.files.records import read_json
from stiri.report.file_names import (
    ANCESTOR_CALLS_FILE,
    VARIANT_CALLS_FILE,
    VARIANTS_FILE,
    to_file_stem,
)
from stiri.report.terminal import format_success_message
from stiri.trees.tree import parse_tree
from stiri.workflow import workspace
from stiri.workflow.datasets import resolve_datasets
from stiri.workflow.failures import format_disk_error, format_failure
from stiri.workflow.file_batches import assign_file_batches
from stiri.workflow.fingerprints import compute_file_fingerprint, compute_script_fingerprint
from stiri.workflow.launch import check_names_for_cluster
from stiri.workflow.locations import is_url

IS_MODULE = not workflow.modifier.is_main_snakefile()
# Gives a rule's path under a module's `prefix:`.
apply_prefix = workflow.modifier.path_modifier.replace_prefix
ROOT = Path(apply_prefix("results")).parent


@contextmanager
def exit_on_input_error():
    """Snakemake would show the exception with a traceback, and wraps even SystemExit."""
    try:
        yield
    except (InputError, OSError) as error:
        print(format_disk_error(f"Error: {error}"), file=sys.stderr, flush=True)
        os._exit(1)


with exit_on_input_error():
    if IS_MODULE:
        CONFIG = load_config([], config)
    else:
        # Read again, as typed: Snakemake has turned the name 010 into 8, and let repeated keys pass.
        config_settings = workflow.config_settings
        CONFIG = load_config(
            config_settings.configfiles or find_default_config(Path(), config),
            config_settings.config,
        )
    DATASETS, INPUTS = resolve_datasets(CONFIG, must_exist=not IS_MODULE)
    workspace.delete_dangling_links(ROOT)

# `script:` passes Python's path to a shell without quotes.
if Path(sys.executable).exists():
    sys.executable = shlex.quote(sys.executable)
# For stiri.workflow.job.
os.environ.update(STIRI_HOST_PID=str(os.getpid()), STIRI_HOST_PREFIX=sys.prefix)

# Inputs that make jobs wait for one compilation. Never mark them `ancient`: when such an input is
# made again, Snakemake skips every other reason to run the jobs below it.
COMPILED_MODELS = "work/stiri/compiled/models"
COMPILED_READERS = "work/stiri/compiled/readers"
# `local` keeps it with Snakemake's metadata, which no prefix moves.
METADATA_FLAG_PATH = f".snakemake/stiri-records-{quote(apply_prefix('work/stiri'), safe='')}"
METADATA_FLAG = local(METADATA_FLAG_PATH)


wildcard_constraints:
    dataset="|".join(map(re.escape, DATASETS)),
    files="[^/]+",
    batch=r"\d+-\d+",
    number=r"\d+",
    stem="[^/]+",


@cache
def _prepare_run_once():
    with exit_on_input_error():
        if workflow.non_local_exec:
            check_names_for_cluster(DATASETS)
        is_dry_run = workflow.executor_plugin is None or workflow.dryrun
        workspace.prepare_workspace(ROOT, is_dry_run)
    workspace.lock_working_directory()


def prepare_run(wildcards):
    """The input function of every rule at the start of the DAG, since a module has no `onstart`."""
    _prepare_run_once()
    return []


def get_dataset(wildcards):
    return DATASETS[wildcards.dataset]


def get_setting(attribute):
    """Return a function of the wildcards that gives a dataset's dotted `attribute`."""
    return lambda wildcards: attrgetter(attribute)(get_dataset(wildcards))


def get_files(role):
    return lambda wildcards: get_dataset(wildcards).files[role]


def track_source(script):
    """Return a param that reruns a rule when its script, or a module that it imports, changes."""
    return lambda wildcards: compute_script_fingerprint(script)


def scale_resource(base, per_input_mb=0, *, retry_factor):
    """Return a resource that grows with a job's input, and by `retry_factor` at each attempt."""

    def compute_amount(wildcards, input, attempt):
        # Snakemake asks again once every input exists.
        files = [file for path in map(Path, input) for file in (path, *path.glob("*.bin"))]
        input_mb = sum(file.stat().st_size for file in files if file.is_file()) / 1e6
        return round((base + per_input_mb * input_mb) * retry_factor ** (attempt - 1))

    return compute_amount


request_memory = partial(scale_resource, retry_factor=2)
request_minutes = partial(scale_resource, retry_factor=3)


def read_work_record(wildcards, name):
    """Return a JSON file of a checkpoint, or no fields if that has not run yet."""
    path = ROOT / "work/stiri" / wildcards.dataset / name
    return read_json(path) if path.is_file() else {}


def get_fit_megabases(wildcards, table, statistic="mean"):
    """Return the columns of one fit for `table`, in millions: of a tile, or of a group of tiles.

    Snakemake asks for a job's resources again once every input exists.
    """
    if table == "groups":
        return read_work_record(wildcards, "group_sizes.json").get(f"{statistic}_columns", 0) / 1e6
    return read_work_record(wildcards, "classes.json").get("tile_size", 0) / 1e6


def estimate_fit_memory(table):
    """Return `mem_mb` for a job that holds one tile, or one group of tiles, at a time."""

    def compute_memory(wildcards, attempt):
        dataset, megabases = get_dataset(wildcards), get_fit_megabases(wildcards, table, "max")
        loaded_species = 5 if dataset.settings.fits_species_subsets else dataset.species_count
        return (1500 + int(20 * megabases * loaded_species)) * 2 ** (attempt - 1)

    return compute_memory


def estimate_fit_seconds(wildcards, table):
    dataset = get_dataset(wildcards)
    estimate_seconds = {
        "tiles": dataset.estimate_fit_seconds,
        "groups": dataset.estimate_group_seconds,
        "models": dataset.estimate_comparison_seconds,
    }[table]
    return estimate_seconds(get_fit_megabases(wildcards, table))


def estimate_batch_minutes(table):
    """Return `runtime` for a batch of tiles, groups or models: ten times its rough cost."""

    def compute_minutes(wildcards, attempt):
        first, last = map(int, wildcards.batch.split("-"))
        seconds = (last - first + 1) * estimate_fit_seconds(wildcards, table)
        return round(10 + 10 * seconds / 60) * 3 ** (attempt - 1)

    return compute_minutes


def align_memory_per_cpu():
    """Slurm's plugin prefers `mem_mb_per_cpu`, so a site's default would override every rule.

    Every job has one thread, so it takes the rule's `mem_mb`, unless it was set for that rule.
    """
    for step in workflow.modifier.rules:
        resources = step.resources
        overrides = workflow.resource_settings.overwrite_resources.get(step.name, {})
        if {"mem_mb", "mem_mb_per_cpu"} <= set(resources) and "mem_mb_per_cpu" not in overrides:
            resources["mem_mb_per_cpu"] = resources["mem_mb"].with_name("mem_mb_per_cpu")


def find_user_file(path):
    """Return the file behind an input's path; None if it is downloaded, or if a rule makes it."""
    source = INPUTS.sources.get(path)
    if source is None or is_url(source):
        return None
    file = apply_prefix(path) if source == path else source
    is_generated = IS_MODULE and any(step.is_producer(file) for step in workflow.rules)
    return Path(file) if Path(file).is_file() and not is_generated else None


def compute_file_fingerprints(paths):
    return [compute_file_fingerprint(file) for file in map(find_user_file, paths) if file]


@cache
def get_file_batches(name):
    files = {shard: find_user_file(path) for shard, path in DATASETS[name].shards.items()}
    return assign_file_batches(
        {shard: file and file.stat().st_size for shard, file in files.items()}
    )


def list_batch_alignments(wildcards):
    shards = get_file_batches(wildcards.dataset)[wildcards.files]
    return [get_dataset(wildcards).shards[shard] for shard in shards]


def wait_for_input_checks(wildcards):
    """An input function that keeps a dataset's fits out of the DAG until its input is checked."""
    dataset = get_dataset(wildcards)
    checkpoints.plan_tiles.get(dataset=wildcards.dataset)
    if dataset.covariates:
        checkpoints.average_covariates.get(dataset=wildcards.dataset)
    if dataset.workflow.reconstruct:
        checkpoints.plan_reconstruction.get(dataset=wildcards.dataset)
    if dataset.workflow.variants:
        checkpoints.scan_variants.get(dataset=wildcards.dataset)
    if dataset.given_tree is None:
        tree = parse_tree(read_work_record(wildcards, "tree.json")["tree"])
        with exit_on_input_error():
            tree.resolve_focal_branch(dataset.options.focal)
    return []


def list_batch_tables(wildcards, table, suffix=".tsv"):
    """Return the batches' tables of tiles, groups or models, known once those are planned."""
    wait_for_input_checks(wildcards)
    if table == "groups":
        checkpoints.plan_groups.get(dataset=wildcards.dataset)
        fit_count = read_work_record(wildcards, "group_sizes.json")["count"]
    else:
        with open(checkpoints.plan_tiles.get(dataset=wildcards.dataset).output.plan, "rb") as lines:
            fit_count = sum(1 for _ in lines) - 1
    batches = get_dataset(wildcards).plan_batches(fit_count, estimate_fit_seconds(wildcards, table))
    return [f"work/stiri/{wildcards.dataset}/{table}/{batch}{suffix}" for batch in batches]


def estimate_piece_seconds(wildcards):
    """Return the rough cost of one piece. Beyond a few species, most columns are distinct."""
    return 0.04 * min(get_dataset(wildcards).species_count - 2, 12) ** 2


def estimate_piece_minutes(wildcards, attempt):
    first, last = map(int, wildcards.batch.split("-"))
    seconds = (last - first + 1) * estimate_piece_seconds(wildcards)
    return round(10 + 10 * seconds / 60) * 3 ** (attempt - 1)


def list_piece_batches(wildcards, plan_name, directory):
    """Return the batches' files in `directory`, known once the checkpoint has written its plan."""
    wait_for_input_checks(wildcards)
    piece_count = read_work_record(wildcards, plan_name)["piece_count"]
    batches = get_dataset(wildcards).plan_batches(piece_count, estimate_piece_seconds(wildcards))
    return [f"work/stiri/{wildcards.dataset}/{directory}/{batch}.bin" for batch in batches]


def list_ancestor_batches(wildcards):
    stems = map(to_file_stem, get_dataset(wildcards).workflow.reconstruct)
    return {
        f"batches_{index}": list_piece_batches(
            wildcards, "ancestor_plan.json", f"ancestor_pieces/{stem}"
        )
        for index, stem in enumerate(stems)
    }


def get_reconstructed_branch(wildcards):
    branches = get_dataset(wildcards).workflow.reconstruct
    return next(branch for branch in branches if to_file_stem(branch) == wildcards.stem)


def list_non_alignment_files(wildcards):
    files = get_dataset(wildcards).files
    return [path for role in files if role != "alignment" for path in files[role]]


def list_input_sources(wildcards):
    """Return the role and the config's name of the alignments, then of the other files."""
    files = get_dataset(wildcards).files
    return [(role, INPUTS.sources.get(path, path)) for role in files for path in files[role]]


def list_dataset_tables(name):
    tables = ["tiles.tsv", "summary.tsv", "accounting.tsv", "losses.tsv", "provenance.json"]
    tables += ["rates.tsv", "spectrum.tsv", "contrasts.tsv", "branches.tsv", "tree.nwk"]
    if DATASETS[name].workflow.compare_models:
        tables += ["models.tsv"]
    if DATASETS[name].workflow.cross_check:
        tables += ["cross_check.tsv", "mcml_trace.tsv"]
    return [f"work/stiri/{name}/{table}" for table in tables]


def list_report_tables(name):
    """Return every table of a dataset that is published."""
    tables = ["covariates.tsv", "correlations.tsv"] if DATASETS[name].covariates else []
    tables += [ANCESTOR_CALLS_FILE] if DATASETS[name].workflow.reconstruct else []
    tables += [VARIANT_CALLS_FILE] if DATASETS[name].workflow.variants else []
    return list_dataset_tables(name) + [f"work/stiri/{name}/{table}" for table in tables]


def list_reference_outputs(name):
    """Return what a dataset publishes beside its tables: its ancestors and its variants."""
    options = DATASETS[name].workflow
    outputs = {"ancestors": options.reconstruct, VARIANTS_FILE: options.variants}
    return [f"work/stiri/{name}/{output}" for output, is_made in outputs.items() if is_made]


def list_warning_files(wildcards):
    """Return the JSON lists of warnings that a dataset's optional steps add to its summary."""
    dataset = get_dataset(wildcards)
    steps = {
        "covariate": dataset.covariates,
        "variant": dataset.workflow.variants,
        "tree_model": dataset.workflow.variants or dataset.workflow.reconstruct,
    }
    return [
        f"work/stiri/{wildcards.dataset}/{step}_warnings.json"
        for step, is_run in steps.items()
        if is_run
    ]


def print_results():
    targets = [str(path) for job in workflow.dag.targetjobs for path in (*job.input, *job.output)]
    print(format_success_message(targets), file=sys.stderr)


def print_failures():
    """Plain Snakemake only points at the logs. Under `stiri run` the messages are already shown."""
    if "stiri" not in workflow.output_settings.log_handler_settings:
        log_paths = {str(job.log[0]) for job in workflow.scheduler.failed if job.log}
        print(*{format_failure([path]) for path in log_paths}, sep="\n", file=sys.stderr)
