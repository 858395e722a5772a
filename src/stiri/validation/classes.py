"""Validation of site classes: simulated genes on both strands, analysed through the public API."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stiri.api import Results
from stiri.models.rates import BASES, C, G
from stiri.models.scenarios import (
    Scenario,
    compute_stationary_pairs,
    evolve_leaves,
    load_measured_spectrum,
)
from stiri.models.spectra import reverse_complement_spectrum
from stiri.statistics.quantities import QUANTITIES, compute_quantities
from stiri.validation.analyses import analyse_leaves
from stiri.validation.experiments import Check
from stiri.validation.genomes import SITE_RATE_SAMPLERS
from stiri.validation.histories import BRANCH_LENGTHS, TRIPLE_TREE, normalise_spectrum, scale_rates

# The ratio of A>G to T>C on the coding strand.
STRAND_ASYMMETRY = 1.45
# The length of a gene or an intergenic region, and of a window that may be called an island.
_REGION_LENGTH, _WINDOW_LENGTH = 5000, 200

_INTERGENIC_SPECTRUM = normalise_spectrum(load_measured_spectrum("human"))
_GENE_SPECTRUM = scale_rates(_INTERGENIC_SPECTRUM, {"NAN>G": STRAND_ASYMMETRY})
# By site type: intergenic, in a gene on the plus strand, and in a gene on the minus strand.
_SPECTRA = np.array(
    [_INTERGENIC_SPECTRUM, _GENE_SPECTRUM, reverse_complement_spectrum(_GENE_SPECTRUM)]
)


def _write_bed(path: Path, strands: NDArray[np.generic], length: int) -> str:
    """Write the regions of `length` sites whose strand is not 0: 1 or True for +, and 2 for -."""
    path.write_text(
        "".join(
            f"chr\t{index * length}\t{(index + 1) * length}\t.\t0\t{'.+-'[int(strands[index])]}\n"
            for index in np.flatnonzero(strands)
        )
    )
    return str(path)


def _analyse_gene_simulation(
    column_count: int, tile_size: int, tree_name: str, rng: np.random.Generator
) -> Results:
    """Simulate two sisters with equal rates, with genes in a random half of the regions.

    The classes are `genes`, read on their own strand; `between`, the intergenic regions; the `odd`
    and `even` regions, which do not differ; and `islands`, the 10% of windows with the highest GC
    content in the reference, `a`.
    """
    region_count = column_count // _REGION_LENGTH
    strands = rng.choice(3, region_count, p=(0.5, 0.25, 0.25)).astype(np.uint8)
    sister_length, _, *other_lengths = BRANCH_LENGTHS[tree_name]
    branch_spectra = np.multiply.outer([sister_length, sister_length, *other_lengths], _SPECTRA)
    scenario = Scenario(TRIPLE_TREE, branch_spectra, compute_stationary_pairs(_INTERGENIC_SPECTRUM))
    site_rates = SITE_RATE_SAMPLERS["varied"](column_count, rng)
    leaves = evolve_leaves(
        scenario, column_count, rng, site_rates, site_types=strands.repeat(_REGION_LENGTH)
    )
    window_gc = np.isin(leaves[0], (C, G)).reshape(-1, _WINDOW_LENGTH).mean(axis=1)
    is_island, is_odd = window_gc > np.quantile(window_gc, 0.9), np.arange(region_count) % 2 == 1
    with TemporaryDirectory(prefix="stiri-") as directory:
        return analyse_leaves(
            leaves,
            TRIPLE_TREE,
            tile_size=tile_size,
            classes={
                "genes": {
                    "regions": _write_bed(Path(directory, "genes.bed"), strands, _REGION_LENGTH),
                    "stranded": True,
                },
                "between": _write_bed(Path(directory, "between.bed"), strands == 0, _REGION_LENGTH),
                "odd": _write_bed(Path(directory, "odd.bed"), is_odd, _REGION_LENGTH),
                "even": _write_bed(Path(directory, "even.bed"), ~is_odd, _REGION_LENGTH),
                "islands": _write_bed(Path(directory, "islands.bed"), is_island, _WINDOW_LENGTH),
            },
        )


def simulate_replicate_tables(
    replicate_count: int,
    column_count: int,
    tile_size: int,
    tree_name: str,
    rng: np.random.Generator,
) -> Iterator[dict[str, pd.DataFrame]]:
    """Yield each replicate's result tables by name. The spectrum has an added column `truth`."""
    true_spectra = {"between": _INTERGENIC_SPECTRUM, "genes": _GENE_SPECTRUM}
    for _ in range(replicate_count):
        results = _analyse_gene_simulation(column_count, tile_size, tree_name, rng)
        spectrum = results.spectrum[results.spectrum["class"].isin(true_spectra)]
        indices = spectrum[["left", "from", "right", "to"]].map(BASES.index).to_numpy()
        true_rates = [
            true_spectra[site_class][*index] * BRANCH_LENGTHS[tree_name][0]
            for site_class, index in zip(spectrum["class"], indices, strict=True)
        ]
        yield {
            "summary": results.summary,
            "rates": results.rates,
            "contrasts": results.contrasts,
            "spectrum": spectrum.assign(truth=true_rates),
        }


def _compute_true_quantities(spectrum: pd.DataFrame) -> pd.Series:
    """Return the quantities of rates.tsv from the sites and true rates of one class and branch."""
    expected_events = spectrum["sites"] * spectrum["truth"]
    totals = np.append(
        expected_events.groupby([spectrum["from"], spectrum["to"]]).sum(),
        spectrum.groupby("from")["sites"].sum() / 3,
    )
    return pd.Series(compute_quantities(totals), list(QUANTITIES))


def check_site_classes(
    rng: np.random.Generator,
    replicate_count: int,
    column_count: int,
    tile_size: int,
    tree_name: str,
) -> Iterator[Check]:
    """Check the rates and contrasts of replicate genomes with genes."""
    replicates = list(
        simulate_replicate_tables(replicate_count, column_count, tile_size, tree_name, rng)
    )
    tables = {
        name: pd.concat(replicate[name] for replicate in replicates) for name in replicates[0]
    }
    ratios = tables["rates"].query("quantity == 'A_to_G/T_to_C'").groupby("class")["value"].mean()
    yield Check(
        "asymmetry in genes, over the truth", ratios["genes"] / STRAND_ASYMMETRY, 0.97, 1.03
    )
    yield Check("asymmetry between genes", ratios["between"], 0.97, 1.03)

    spectrum = tables["spectrum"]
    is_rate_covered = abs(spectrum["rate"] - spectrum["truth"]) < 1.96 * spectrum["se"]
    yield Check("the 192 rates within 1.96 errors", is_rate_covered.mean(), 0.93, 0.97)
    is_quantity_covered = []
    for replicate in replicates:
        rate_groups = replicate["rates"].set_index("quantity").groupby(["class", "branch"])
        for key, branch_spectrum in replicate["spectrum"].groupby(["class", "branch"]):
            estimates, truth = rate_groups.get_group(key), _compute_true_quantities(branch_spectrum)
            is_quantity_covered += list(truth.between(estimates["low"], estimates["high"]))
    yield Check("intervals of rates cover", np.mean(is_quantity_covered), 0.93, 0.97)

    p_values = tables["contrasts"].set_index(["class", "versus_class"])["p"]
    null_contrasts = {
        "sisters": [(name, name) for name in ("genes", "between", "odd", "even")],
        "disjoint classes": [("odd", "even")],
        "a class and all sites": [("odd", "all"), ("even", "all")],
    }
    for description, class_pairs in null_contrasts.items():
        rejection_rate = (p_values[p_values.index.isin(class_pairs)] < 0.05).mean()
        yield Check(f"contrasts of {description} below 5%", rejection_rate, 0.03, 0.07)

    island_estimates = tables["summary"].query(
        "section == 'estimate' and region == '' and `class` == 'islands' "
        "and quantity in ('sti1', 'gc_equilibrium', 'iri1')"
    )
    for (index, branch), rows in island_estimates.groupby(["quantity", "branch"]):
        yield Check(f"{index} of {branch} in islands chosen by a", rows["value"].mean())
