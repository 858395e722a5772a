"""The default model through the commands, compared with phyloFit and with version 0.1."""

import shutil
import subprocess
import sys
from pathlib import Path

from fitting import time_phylofit
from inputs import LARGE_TILE_SIZE, SMALL_TILE_SIZE, build_fit_arguments, load_tile
from timing import STIRI, build_row, parse_output_table, time_command

FIRST_RELEASE_COMMIT = "42d91c1"


def time_simulated_fit(directory, megabases):
    """Simulate one primate chromosome, and time `stiri fit` on it in tiles of 1 Mb."""
    input_directory = directory / f"primate-{megabases}"
    options = ["--scenario", "primate", f"--chromosome=chr1={megabases}Mb"]
    time_command(STIRI, "simulate", input_directory, *options, repeats=1)
    return time_command(
        *(STIRI, "fit", input_directory / "chr1.maf.gz", "--tree", "((human,chimp),rhesus)"),
        *("--mask", input_directory / "genes.gtf.gz", "--tile-size", LARGE_TILE_SIZE),
    )


def measure_marginal_tile_cost(directory):
    """Compare 10 with 60 simulated tiles, and the apes with the start-up time that those imply."""
    small, large = time_simulated_fit(directory, 10), time_simulated_fit(directory, 60)
    seconds_per_tile = (large.seconds - small.seconds) / 50
    yield build_row(
        "one more 1 Mb tile in stiri fit: simulated primates",
        large._replace(seconds=seconds_per_tile),
        "phyloFit",
        time_phylofit(load_tile("simulated primate", LARGE_TILE_SIZE), directory, "U2S"),
        target=100,
    )

    apes = time_command(STIRI, *build_fit_arguments("apes"), "--tile-size", LARGE_TILE_SIZE)
    yield build_row("stiri fit: the apes", apes)
    startup_seconds = small.seconds - 10 * seconds_per_tile
    # The table has a row for each of a tile's two branches.
    tile_count = parse_output_table(apes)["columns"].sum() / 2 / LARGE_TILE_SIZE
    yield build_row(
        "one more 1 Mb tile in stiri fit: apes",
        apes._replace(seconds=(apes.seconds - startup_seconds) / tile_count),
        "phyloFit",
        time_phylofit(load_tile("apes", LARGE_TILE_SIZE), directory, "U2S"),
        target=100,
    )


def extract_first_release(directory):
    """Extract the source of version 0.1 from the repository, and return its import path."""
    archive_path = directory / "first.tar"
    subprocess.run(
        ["git", "archive", "-o", archive_path, FIRST_RELEASE_COMMIT, "src"],
        check=True,
        cwd=Path(__file__).parents[1],
    )
    shutil.unpack_archive(archive_path, directory / "first")
    return directory / "first" / "src"


def compare_with_first_release(directory):
    command = [sys.executable, "-m", "stiri", *build_fit_arguments("fungi")]
    command += ["--tile-size", SMALL_TILE_SIZE]
    # Two repeats, because the first includes compilation.
    baseline = time_command(*command, repeats=2, PYTHONPATH=str(extract_first_release(directory)))
    timing = time_command(*command, repeats=2)
    yield build_row("stiri fit: the fungi", timing, "version 0.1", baseline, target=2)


def measure_site_classes(directory):
    """Fit eight classes of the apes: two sets of four, which alternate along the chromosome."""
    class_options = []
    for interval_length in (2_000, 30_000):
        for phase in range(4):
            path = directory / f"{interval_length}-{phase}.bed"
            starts = range(phase * interval_length, 51_000_000, 4 * interval_length)
            path.write_text(
                "".join(f"22\t{start}\t{start + interval_length}\n" for start in starts)
            )
            class_options += ["--class", f"{path.stem}={path}"]
    output_directory = directory / "tables"
    command = [STIRI, *build_fit_arguments("apes"), "--tile-size", LARGE_TILE_SIZE]
    command += ["--output", output_directory]
    baseline = time_command(*command)
    yield build_row("stiri fit --output: the apes", baseline)
    timing = time_command(*command, *class_options)
    yield build_row("the same with eight classes", timing, "none", baseline, target=1 / 3)
    timing = time_command(STIRI, "summarise", output_directory / "tiles.tsv")
    yield build_row("stiri summarise: those tiles", timing)


def measure_triplet_peer(directory):
    """Time phyloFit's triplet model, its closest to the context model. This takes minutes."""
    timing = time_phylofit(load_tile("apes", LARGE_TILE_SIZE), directory, "U3S")
    yield build_row("phyloFit, U3S: apes, 1 Mb", timing)


def run_benchmarks(directory):
    yield from measure_marginal_tile_cost(directory)
    yield from compare_with_first_release(directory)
    yield from measure_site_classes(directory)
