# The names that each step publishes in results/, and the checks that no foreign file has one.

from stiri.files.manifest import find_obstacles, report_obstacles
from stiri.report.file_names import (
    PAPER_FILE_NAMES,
    find_reserved_names,
    get_ancestor_file_names,
    list_reconstruction_names,
)
from stiri.workflow.publishing import FLAG_NAME, find_other_datasets, require_only_example

RESULTS = ROOT / "results"
PUBLISH_ROOTS = (apply_prefix("work/stiri"), apply_prefix("results"))
FIGURE_FLAGS = [f"figures/{FLAG_NAME}", f"tracks/{FLAG_NAME}"]


def list_table_names(name):
    """Return the files that are published with a dataset's tables, except for indexes."""
    options = DATASETS[name].workflow
    ancestors = [file for branch in options.reconstruct for file in get_ancestor_file_names(branch)]
    return [
        *(Path(table).name for table in list_report_tables(name)),
        *(f"ancestors/{file}" for file in ancestors),
        *([VARIANTS_FILE] if options.variants else []),
    ]


def list_table_and_index_names(name):
    ancestors = list_reconstruction_names(DATASETS[name].workflow.reconstruct)
    return [*list_table_names(name), *(f"ancestors/{file}" for file in ancestors)]


def list_published_tables(name):
    return [f"results/{name}/{table}" for table in list_table_names(name)]


def list_figure_names(name):
    dataset = DATASETS[name]
    is_inferred = dataset.given_tree is None
    reserved = find_reserved_names(RESULTS / name, dataset.settings.tree.names, is_inferred)
    return [*FIGURE_FLAGS, *reserved]


@cache
def check_other_results():
    """Keep the example away from other results, and name those that the config no longer has."""
    example = {values["name"]: values["simulate"] for values in load_config([], {})["datasets"]}
    if all(each.workflow.simulate == example.get(name, "") for name, each in DATASETS.items()):
        require_only_example(RESULTS, example)
    # Publishing tables reads these manifests too, so a foreign one must stop the run now.
    for name in (".", "paper") if PAPER_DATASETS else (".",):
        find_obstacles(RESULTS / name, ())
    for directory in find_other_datasets(RESULTS, DATASETS):
        logger.warning(
            f"Warning: {directory} is of a dataset that the config lacks. It stays as it is."
        )


class ResultGuard:
    """Stops the run if a foreign file has a name that a rule is to write in results/DIRECTORY.

    Snakemake deletes a job's outputs before it starts, so the job itself cannot check them.
    """

    def __init__(self, directory, list_names):
        self.directory, self.list_names = directory, list_names

    def count_obstacles(self, wildcards):
        """A resource, which is 0. Snakemake evaluates it again just before the job starts."""
        name = self.directory.format(**dict(wildcards.items()))
        report_obstacles(find_obstacles(RESULTS / name, self.list_names(name)))
        return 0

    def check_before_run(self, wildcards):
        """An input function, so that it applies only to the targets that need the rule."""
        with exit_on_input_error():
            if self.directory == "{dataset}":
                check_other_results()
            self.count_obstacles(wildcards)
        return []


TABLE_GUARD = ResultGuard("{dataset}", list_table_and_index_names)
FIGURE_GUARD = ResultGuard("{dataset}", list_figure_names)
PAPER_GUARD = ResultGuard("paper", lambda _: [*PAPER_FILE_NAMES, FLAG_NAME])
REPORT_GUARD = ResultGuard(".", lambda _: ["report.html"])
VALIDATION_GUARD = ResultGuard("validation", lambda _: ["checks.tsv", "qq.png"])
