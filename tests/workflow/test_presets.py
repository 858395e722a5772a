"""The paper's preset, on simulated files from a loopback mirror."""

import gzip
import shutil

import pytest
from workflow.runs import (
    PAPER_FILES,
    read_summary_notes,
    run_workflow,
)

from stiri.synthetic.directory import write_simulated_dataset
from stiri.synthetic.genome import SimulationSettings

pytestmark = pytest.mark.slow


def as_gene_pred(gtf):
    """Each exon as a gene of a UCSC table, with its `bin`."""
    exons = [line.split("\t") for line in gzip.decompress(gtf).decode().splitlines()]
    spans = [(chrom, int(start) - 1, end) for chrom, _, _, start, end, *_ in exons]
    rows = [f"585\tt{s}\t{c}\t+\t{s}\t{e}\t{s}\t{e}\t1\t{s},\t{e},\n" for c, s, e in spans]
    return gzip.compress("".join(rows).encode())


def test_the_paper_preset_runs_from_a_failing_mirror(tmp_path, mirror):
    fly, human = tmp_path / "fly", tmp_path / "human"
    write_simulated_dataset(
        SimulationSettings("fly", ("droSim1", "droSec1", "dm3"), "dm3"),
        {"chr4": 51_000, "chrX": 101_000},
        fly,
    )
    write_simulated_dataset(
        SimulationSettings("human", ("hg18", "panTro2", "rheMac2")),
        {"chr4": 1_001_000, "chrX": 2_001_000},
        human,
    )
    for directory, path in (
        (fly, "/goldenPath/dm3/multiz15way"),
        (human, "/goldenPath/hg18/multiz28way/maf"),
    ):
        mirror.files |= {
            f"{path}/{maf.name}": maf.read_bytes() for maf in directory.glob("*.maf.gz")
        }
    mirror.publish_checksums("/goldenPath/dm3/multiz15way")
    mirror.files["/goldenPath/dm3/bigZips/genes/dm3.ensGene.gtf.gz"] = (
        fly / "genes.gtf.gz"
    ).read_bytes()
    mirror.files["/goldenPath/hg18/database/ensGene.txt.gz"] = as_gene_pred(
        (human / "genes.gtf.gz").read_bytes()
    )
    mirror.faults["/goldenPath/dm3/multiz15way/chr4.maf.gz"] = [503]
    mirror.faults["/goldenPath/dm3/multiz15way/chrX.maf.gz"] = ["corrupt"]
    mirror.faults["/goldenPath/hg18/multiz28way/maf/chr4.maf.gz"] = ["cut", "corrupt"]

    settings = [
        f"mirror={mirror.url}",
        f"download_cache={tmp_path / 'cache'}",
        "chromosomes=chr4,chrX",
    ]
    run_workflow(tmp_path / "run", "--preset", "paper", "--config", *settings)
    assert not any(mirror.faults.values())
    assert {path.name for path in (tmp_path / "run/results/paper").iterdir()} >= PAPER_FILES
    for dataset in ("fly", "human"):
        notes = read_summary_notes(tmp_path / "run", dataset, "run")
        assert (notes["method"], notes["data"]) == ("paper", "simulated")

    mirror.requests.clear()
    run_workflow(tmp_path / "another", "fetch", "--preset", "paper", "--config", *settings)
    assert not mirror.requests

    shutil.rmtree(tmp_path / "cache")
    run_workflow(tmp_path / "another", "fetch", "--preset", "paper", "--config", *settings)
    assert len(mirror.requests["/goldenPath/dm3/multiz15way/chr4.maf.gz"]) == 1
