"""`stiri run`: validating the config, and starting Snakemake on the packaged workflow."""

import argparse
import hashlib
import importlib.util
import io
import itertools
import json
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterable
from contextlib import redirect_stderr
from pathlib import Path
from typing import NoReturn

import platformdirs
lazy from snakemake import cli as snakemake_cli

from stiri.config.loading import CONFIG_DIRECTORY, find_default_config, load_config, parse_yaml
from stiri.errors import InputError
from stiri.workflow.datasets import resolve_datasets
from stiri.workflow.locations import SNAKEFILE
from stiri.workflow.workspace import SNAKEMAKE_STATE, clean_up_killed_run

# Snakemake's options that `stiri run` sets unless a profile or the command line does.
_DEFAULT_OPTIONS = {
    # The trigger `code` goes by the scripts' dates, which a reinstall changes. The rules have a
    # digest of their source among their params instead.
    "--rerun-triggers": ["mtime", "params", "input", "software-env"],
    "--rerun-incomplete": [],
    "--logger": ["stiri"],
    # The default scheduler starts a solver for every decision.
    "--scheduler": ["greedy"],
    "--cores": ["all"],
}


def check_names_for_cluster(dataset_names: Iterable[str]) -> None:
    """Snakemake's cluster plugins pass these to a shell, and split wildcards at commas."""
    unsafe = [name for name in dataset_names if re.search(r"""['"$`\\,%]""", name)]
    unsafe += [path for path in [str(Path.cwd())] if re.search(r"""['"$`\\%]""", path)]
    if unsafe:
        raise InputError(
            f"Snakemake cannot pass {unsafe[0]!r} to a cluster job. Keep quotes and $ ` \\ % out "
            "of the names of datasets and the working directory, and commas out of the former."
        )
    if shlex.quote(sys.executable) != sys.executable:
        raise InputError(
            f"Snakemake cannot start {sys.executable!r} in a cluster job. Install stiri in a "
            "directory whose path has no spaces or other special characters."
        )


def _ensure_writable_cache() -> None:
    """Snakemake cannot start without a cache directory, and a container's home may be read-only."""
    try:
        cache = platformdirs.user_cache_path("snakemake", ensure_exists=True)
        tempfile.TemporaryFile(dir=cache).close()
    except OSError:
        os.environ["XDG_CACHE_HOME"] = str(SNAKEMAKE_STATE.absolute() / "cache")


def _resolve_path(profile: str) -> str:
    """Return a profile's absolute path, or else its name for Snakemake to look up."""
    return str(Path(profile).resolve()) if profile != "none" and Path(profile).exists() else profile


def _resolve_profile(name: str) -> str:
    """`slurm` is the packaged profile, unless the user or the site has one of that name."""
    if name != "slurm" or snakemake_cli.get_profile_dir(name):
        return _resolve_path(name)
    if not importlib.util.find_spec("snakemake_executor_plugin_slurm"):
        raise InputError("The Slurm profile needs: pip install snakemake-executor-plugin-slurm")
    return str(CONFIG_DIRECTORY / "profiles" / "slurm")


def _extract_overrides(arguments: list[str]) -> tuple[dict[str, object], list[str]]:
    """Split the KEY=VALUE arguments after --config from the remaining ones."""
    overrides, remaining = {}, []
    is_after_config = False
    for argument in arguments:
        if argument.startswith("--config="):
            argument, is_after_config = argument.removeprefix("--config="), True
        key, equals, value = argument.partition("=")
        if is_after_config and equals and not key.startswith("-"):
            is_collection = value.startswith(("[", "{"))
            overrides[key] = (
                parse_yaml(value, f"--config {key}") if is_collection else value.strip()
            )
        elif not (is_after_config := argument in ("--config", "-C")):
            remaining.append(argument)
    return overrides, remaining


def _extract_config_paths(arguments: list[str]) -> tuple[list[Path], list[str]]:
    """Split the YAML files that Snakemake would take for targets from the remaining arguments."""
    paths: list[str] = []
    remaining: list[str] = []
    for previous, argument in itertools.pairwise(["", *arguments]):
        is_config = argument.lower().endswith((".yaml", ".yml")) and not argument.startswith("-")
        if is_config and previous.startswith("-"):
            parser = snakemake_cli.get_argument_parser()
            is_config = parser.parse_known_args([previous, argument])[0].targets
        (paths if is_config else remaining).append(argument)
    return list(map(Path, paths)), remaining


def _find_options_set_by_user(arguments: list[str]) -> set[str]:
    """Return the options that a profile or `arguments` set, as Snakemake itself resolves them."""
    try:
        with redirect_stderr(io.StringIO()):
            parser, parsed = snakemake_cli.parse_args(arguments)
    except SystemExit, snakemake_cli.CliException:
        return set()  # The real call reports the mistake.
    options = {
        option
        for source, settings in parser.get_source_to_settings_dict().items()
        for action, _ in settings.values()
        if action and source != "defaults"
        for option in action.option_strings
    }
    if parsed.cores or parsed.jobs or parsed.executor not in (None, "local", "dryrun", "touch"):
        options.add("--cores")
    return options


def launch_workflow(config_paths: list[Path], preset: str | None, arguments: list[str]) -> NoReturn:
    """Validate the config, then replace this process by Snakemake, which gets `arguments`."""
    overrides, arguments = _extract_overrides(arguments)
    parser = argparse.ArgumentParser(prog="stiri run", add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    parser.add_argument("--profile", action="append", default=[])
    parser.add_argument("--workflow-profile", action="append", default=[])
    parser.add_argument("--configfiles", nargs="+", type=Path, default=[])
    parser.add_argument("--jobs", "-j")
    options, arguments = parser.parse_known_args(arguments)

    overrides = {"preset": preset} | overrides
    positional_paths, arguments = _extract_config_paths(arguments)
    paths = [*config_paths, *options.configfiles, *positional_paths]
    if not paths and (paths := find_default_config(options.directory, overrides)):
        print(f"Using {paths[0]}.", file=sys.stderr)
    config = load_config(paths, overrides)

    forwarded = [f"--profile={_resolve_profile(name)}" for name in options.profile]
    forwarded += [f"--workflow-profile={_resolve_path(name)}" for name in options.workflow_profile]
    forwarded += [f"--jobs={options.jobs}"] if options.jobs else []
    options.directory.mkdir(parents=True, exist_ok=True)
    os.chdir(options.directory)
    resolve_datasets(config)
    clean_up_killed_run()
    _ensure_writable_cache()
    # Snakemake reads a validated copy: it knows only UTF-8, and cluster jobs read the config again.
    content = json.dumps(config, indent=1, ensure_ascii=False).encode()
    snapshot = SNAKEMAKE_STATE / f"config-{hashlib.sha256(content).hexdigest()[:12]}.json"
    if not snapshot.exists() or snapshot.read_bytes() != content:
        snapshot.write_bytes(content)

    arguments = [*forwarded, "--snakefile", str(SNAKEFILE), *arguments]
    # Importing Snakemake takes most of a second, so it is avoided where no profile can apply.
    has_default_profile = any(map(os.path.exists, ("default", "profiles/default")))
    may_use_profile = forwarded or has_default_profile or "SNAKEMAKE_PROFILE" in os.environ
    user_options = _find_options_set_by_user(arguments) if may_use_profile else set()
    defaults = [
        argument
        for option, values in _DEFAULT_OPTIONS.items()
        if option not in user_options
        for argument in (option, *values)
    ]
    command = [sys.executable, "-P", "-m", "snakemake", "--configfile", str(snapshot)]
    os.execv(sys.executable, [*command, *defaults, *arguments])
