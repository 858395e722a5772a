"""Scaling with the number of species, on simulated alignments in which each lacks 30% of bases."""

import numpy as np
import yaml
from inputs import format_options
from timing import STIRI, build_row, parse_output_table, sum_job_usage, time_command, time_workflow
from xopen import xopen

from stiri.alignment.readers.detection import SIMULATED_MARK
from stiri.files.tables import read_table
from stiri.inference.status import OK
from stiri.tile import ABSENT
from stiri.validation.genomes import MISSING_BLOCK_LENGTH
from stiri.validation.histories import NONSTATIONARY_BRANCHES, build_large_tree_genome

# Three species then share about 170,000 columns of a tile, with 2,700 substitutions per branch.
TILE_SIZE = 500_000
TILING_CONFIG = {"reference": "ref", "tile_by": "reference", "tile_size": TILE_SIZE}


def write_alignment(species_count, megabases, directory):
    """Write a MAF file whose reference is not in the tree, and that tree. Return both paths."""
    genome, length = build_large_tree_genome(species_count), round(megabases * 10**6)
    tree = genome.scenario.tree
    maf_path, tree_path = directory / f"{species_count}.maf.gz", directory / f"{species_count}.nwk"
    tiles = genome.simulate_tiles(TILE_SIZE, np.random.default_rng(1))
    with xopen(maf_path, "wb", threads=0) as stream:
        stream.write(b"##maf version=1\n" + SIMULATED_MARK + b"\n")
        for offset, bases in zip(range(0, length, TILE_SIZE), tiles, strict=False):
            letters = np.frombuffer(b"ACGT-", np.uint8)[bases]
            for start in range(0, TILE_SIZE, MISSING_BLOCK_LENGTH):
                coordinates = f".chr {offset + start} {MISSING_BLOCK_LENGTH} + {length} ".encode()
                rows = [(b"ref", b"A" * MISSING_BLOCK_LENGTH)] + [
                    (
                        tree.species[leaf].encode(),
                        letters[leaf, start : start + MISSING_BLOCK_LENGTH].tobytes(),
                    )
                    for leaf in np.flatnonzero(bases[:, start] < ABSENT)
                ]
                lines = (b"s %b%b%b\n" % (name, coordinates, text) for name, text in rows)
                stream.write(b"\na\n" + b"".join(lines))
    tree_path.write_text(tree.newick())
    return maf_path, tree_path


def run_benchmarks(directory):
    baseline = ()
    for species_count, megabases in ((12, 4), (96, 1)):
        maf_path, tree_path = write_alignment(species_count, megabases, directory)
        total = time_command(
            STIRI, "fit", maf_path, "--tree", tree_path, *format_options(TILING_CONFIG), repeats=1
        )
        per_row = total._replace(seconds=total.seconds / len(parse_output_table(total)))
        label = f"a branch and tile in stiri fit: {species_count} species"
        yield build_row(label, per_row, *baseline)
        baseline = "12 species", per_row, 1 / 1.3
    timing = time_command(STIRI, "inspect", maf_path, repeats=1)
    yield build_row("stiri inspect: 96 species, 1 Mb", timing)
    species = ",".join(build_large_tree_genome(96).scenario.tree.species)
    options = ["--species", species, "--outgroup", "out", "--reference", "ref"]
    timing = time_command(STIRI, "tree", maf_path, *options, repeats=1)
    yield build_row("stiri tree: 96 species, 1 Mb", timing)


def measure_workflow(species_count, megabases, directory):
    """Time the whole workflow. It agrees if it detects both non-stationary branches."""
    run_directory = directory / f"{species_count}-species"
    run_directory.mkdir()
    maf_path, tree_path = write_alignment(species_count, megabases, run_directory)
    dataset = {"name": "many", "alignment": str(maf_path), "tree": str(tree_path), **TILING_CONFIG}
    (run_directory / "config.yaml").write_text(yaml.safe_dump({"datasets": [dataset]}))
    run = time_workflow(run_directory)

    tiles = read_table(run_directory / "results/many/tiles.tsv")
    summary = read_table(run_directory / "results/many/summary.tsv")
    rejections = summary.query("section == 'verdict' and note == 'rejected'")
    true_positive_count = (
        rejections.query("quantity == 'stationary'")["branch"].isin(NONSTATIONARY_BRANCHES).sum()
    )
    is_ok = tiles["status"] == OK.name
    null_tiles = tiles[is_ok & ~tiles["branch"].isin(NONSTATIONARY_BRANCHES)]
    rejection_rates = (null_tiles[["p_stationary", "p_reversible"]] < 0.05).mean()
    label = (
        f"workflow, {species_count} species, {megabases} Mb: "
        f"{tiles['branch'][is_ok].nunique()} branches, {is_ok.mean():.1%} ok, "
        f"{len(rejections) - true_positive_count} false verdicts, "
        f"{rejection_rates['p_stationary']:.1%} and {rejection_rates['p_reversible']:.1%} of "
        f"other tiles reject, {run.wall_seconds:.0f} s of wall time"
    )
    yield build_row(label, run.timing, agrees=bool(true_positive_count == 2))
    for script, jobs in run.jobs.groupby("script", sort=False):
        if (usage := sum_job_usage(jobs)).seconds > 2:
            yield build_row(f"of that, {script}", usage)
