"""A directory of simulated files, with a config that analyses them."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import yaml
from tqdm import tqdm

from stiri.errors import InputError
from stiri.synthetic.genome import (
    SimulationSettings,
    concatenate_annotations,
    validate_maf_name,
    write_chromosome,
    write_truth,
)
from stiri.trees.newick import quote_label

# The tile sizes that the paper uses, by scenario.
_TILE_SIZES = {"fly": "50kb", "primate": "1Mb", "human": "1Mb"}


def write_simulated_dataset(
    settings: SimulationSettings, usable_counts: Mapping[str, int], directory: Path
) -> None:
    """Write CHROM.maf.gz, genes.gtf.gz, truth.tsv and config.yaml, none of which may exist.

    Args:
        usable_counts: The number of usable columns, by chromosome name.
    """
    for chrom in usable_counts:
        validate_maf_name(chrom)
    maf_paths = {chrom: directory / f"{chrom}.maf.gz" for chrom in usable_counts}
    gtf_path, truth_path, config_path = (
        directory / name for name in ("genes.gtf.gz", "truth.tsv", "config.yaml")
    )
    output_paths = (*maf_paths.values(), gtf_path, truth_path, config_path)
    # A dangling symbolic link counts: writing would replace the link, or create its target.
    for path in output_paths if directory.is_dir() else [directory]:
        if path.exists(follow_symlinks=False):
            raise InputError(f"{path} exists already. Remove it, or choose another directory.")

    directory.mkdir(parents=True, exist_ok=True)
    with (
        tqdm(
            total=sum(usable_counts.values()), unit=" columns", unit_scale=True, disable=None
        ) as progress,
        tempfile.TemporaryDirectory(dir=directory) as temporary_directory,
    ):
        part_paths = [Path(temporary_directory, f"{i}.gtf.gz") for i in range(len(usable_counts))]
        for (chrom, usable_count), part_path in zip(usable_counts.items(), part_paths, strict=True):
            write_chromosome(settings, chrom, usable_count, maf_paths[chrom], part_path)
            progress.update(usable_count)
        concatenate_annotations(part_paths, gtf_path)
    write_truth(settings, truth_path)

    dataset = {
        "name": settings.scenario,
        "alignment": [str(path) for path in maf_paths.values()],
        "tree": "(({},{}),{})".format(*map(quote_label, settings.species)),
        "reference": settings.species[settings.reference_row],
        "mask": [str(gtf_path)],
        "truth": str(truth_path),
        "tile_size": _TILE_SIZES[settings.scenario],
    }
    config_text = yaml.safe_dump({"datasets": [dataset]}, sort_keys=False, allow_unicode=True)
    config_path.write_text(f"# Simulated genomes.\n{config_text}")
