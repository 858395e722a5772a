"""The workflow as a module of another one."""

import json
import os
import shutil

import pytest
from workflow.runs import (
    SNAKEMAKE,
    read_finished_jobs,
    read_summary_notes,
    run_command,
)

from stiri.files.tables import read_table
from stiri.sources import WORKFLOW_ROOT
from stiri.synthetic.directory import write_simulated_dataset
from stiri.synthetic.genome import SimulationSettings
from stiri.workflow.locations import SNAKEFILE

pytestmark = pytest.mark.slow


def test_another_workflow_uses_this_one_as_a_module(tmp_path):
    manual = (WORKFLOW_ROOT / "docs/cluster.md").read_text()
    (tmp_path / "Snakefile").write_text(manual.split("```python\n")[1].split("```")[0])
    write_simulated_dataset(
        SimulationSettings("fly", ("A", "B", "C")), {"chr1": 160_000}, tmp_path / "sim"
    )
    with (tmp_path / "Snakefile").open("a") as snakefile:
        snakefile.write(
            'rule:\n  output: "aligned/genome.maf.gz"\n  shell: "cp sim/chr1.maf.gz {output}"\n'
        )
    run_command(tmp_path, *SNAKEMAKE)
    assert read_summary_notes(tmp_path, "mine", "run")["focal"] == "A"
    assert (tmp_path / "results/report.html").exists()
    assert "Nothing to be done" in run_command(tmp_path, *SNAKEMAKE)


def test_a_deployed_module_notices_changes_under_its_prefix(tmp_path):
    """The Snakefile is the one that snakedeploy writes, with a prefix."""
    shutil.copytree(WORKFLOW_ROOT / "config", tmp_path / "config")
    (tmp_path / "workflow").mkdir()
    (tmp_path / "workflow/Snakefile").write_text(
        'configfile: "config/config.yaml"\n'
        f'module stiri:\n  snakefile: {str(SNAKEFILE)!r}\n  config: config\n  prefix: "sub"\n'
        "use rule * from stiri\n"
    )
    assert "sub/results/paper" in run_command(tmp_path, *SNAKEMAKE, "--dry-run")

    write_simulated_dataset(
        SimulationSettings("fly", ("A", "B", "C")), {"chr1": 160_000}, tmp_path / "sub"
    )
    dataset = {"name": "mine", "alignment": "chr1.maf.gz", "exclude": "exclude.bed"}
    dataset |= {"tree": "((A,B),C)", "tile_size": "50kb", "cross_check": 0}

    def count_whole_tiles(model, excluded):
        (tmp_path / "config/config.yaml").write_text(json.dumps({"datasets": [dataset | model]}))
        (tmp_path / "sub/exclude.bed").write_text(f"chr1\t0\t{excluded}\n")
        os.utime(tmp_path / "sub/exclude.bed", (1e9, 1e9))
        run_command(tmp_path, *SNAKEMAKE, "tables")
        tiles = read_table(tmp_path / "sub/results/mine/tiles.tsv")
        return tiles.query("columns == 50_000")["tile"].nunique()

    assert count_whole_tiles({"model": "rcs"}, 10) == 3
    assert count_whole_tiles({"model": "rcs"}, 60_000) == 2
    shutil.rmtree(tmp_path / ".snakemake")
    count_whole_tiles({"model": "gtr"}, 60_000)
    assert read_summary_notes(tmp_path / "sub", "mine", "run")["model"] == "gtr"
    assert "mine/fit_tiles" in read_finished_jobs(tmp_path / "sub")
    assert {path.name for path in tmp_path.iterdir()} == {".snakemake", "config", "sub", "workflow"}
