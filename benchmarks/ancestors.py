"""`stiri reconstruct` beside IQ-TREE, and `stiri polarise` beside Ancestree, on simulated genomes.

Needs `iqtree2` (Debian's iqtree) and `ancestree` (ancestree-popgen) on the PATH.
"""

import click
import numpy as np
import pandas as pd
from timing import STIRI, build_row, time_command

from stiri.models.rates import BASE_LETTERS, BASES
from stiri.trees.tree import parse_tree
from stiri.validation.ancestors import TREES, read_substitutions, simulate_genome, write_maf

SEED = 7
SITES_PER_SNP = 50


def simulate_alignment(directory, tree_name, megabases):
    newick, lengths = TREES[tree_name]
    rng = np.random.default_rng(SEED)
    genome = simulate_genome(parse_tree(newick), lengths, megabases * 10**6, rng)
    write_maf(genome, path := directory / f"{tree_name}-{megabases}.maf")
    return genome, [path, "--tree", newick]


def time_iqtree(genome, directory):
    """Run GTR+G on the true topology. The result has each node's (columns, 4) posteriors."""
    tree, path = genome.tree, directory / "iqtree.fa"
    with path.open("w") as stream:
        for name, bases, is_present in zip(tree.species, *genome[1:], strict=False):
            letters = np.where(is_present, BASE_LETTERS[bases], ord("-")).astype(np.uint8)
            stream.write(f">{name}\n{letters.tobytes().decode()}\n")
    # Unrooted, with each inner node named by its index.
    subtree = "(a,b)N4,c" if len(tree.species) == 4 else "a,b"
    (directory / "iqtree.nwk").write_text(f"({subtree},out)N{tree.ingroup};")
    options = ["-m", "GTR+G", "-te", directory / "iqtree.nwk", "-asr", "-T", 1, "-redo", "-quiet"]
    timing = time_command("iqtree2", "-s", path, *options, repeats=1)
    states = pd.read_csv(f"{path}.state", sep="\t", comment="#")
    by_node = {int(name[1:]): rows.iloc[:, 3:].to_numpy() for name, rows in states.groupby("Node")}
    return timing._replace(result=by_node)


def compute_brier_scores(genome, leaf, table, peer_posteriors):
    """Return the sums of squared errors at the parent of `leaf`, for stiri and for the peer."""
    columns = np.flatnonzero(genome.is_present[0])[table["start"]]
    posteriors = np.eye(4)[genome.bases[leaf]]
    np.add.at(posteriors, (columns, table["ancestral"]), table["probability"])
    np.add.at(posteriors, (columns, table["derived"]), -table["probability"])
    is_present, parent = genome.is_present, genome.tree.parents[leaf]
    is_scored = is_present[0] & is_present[leaf] & is_present[1:].any(axis=0)
    truth = np.eye(4)[genome.bases[parent]]
    return [((p - truth)[is_scored] ** 2).sum() for p in (posteriors, peer_posteriors[parent])]


def compare_brier_scores(directory):
    """`agrees` is whether stiri's score is the lower at every inner node."""
    for tree_name in TREES:
        genome, arguments = simulate_alignment(directory, tree_name, 1)
        output = directory / f"{tree_name}-ancestors"
        timing = time_command(STIRI, "reconstruct", *arguments, "--output", output, repeats=1)
        peer, is_lower = time_iqtree(genome, directory), True
        for name in sorted({"a", "c"} & set(genome.tree.species)):
            leaf, table = genome.tree.names.index(name), read_substitutions(output, name)
            score, peer_score = compute_brier_scores(genome, leaf, table, peer.result)
            click.echo(
                f"Brier, {tree_name}, above {name}: {score:.0f} / {peer_score:.0f}", err=True
            )
            is_lower &= score < peer_score
        label = f"reconstruct 1 Mb: simulated {tree_name}"
        yield build_row(label, timing, "IQ-TREE", peer, agrees=bool(is_lower))


def write_snps(genome, path, has_outgroups):
    """Write SNPs at regular positions, with the other species as samples for Ancestree."""
    columns = np.flatnonzero(genome.is_present[0])
    samples = ["a", "b", "out"] if has_outgroups else []
    with path.open("w") as stream:
        stream.write("##fileformat=VCFv4.2\n##contig=<ID=chr1>\n")
        stream.write('##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n')
        header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
        stream.write("\t".join(header + ["FORMAT", *samples] * has_outgroups) + "\n")
        for position in range(0, len(columns), SITES_PER_SNP):
            ref, *others = genome.bases[:3, columns[position]].tolist()
            alleles = [BASES[base] for base in dict.fromkeys([ref, ref ^ 2, *others])]
            cells = ["chr1", str(position + 1), ".", alleles[0], ",".join(alleles[1:]), *"..."]
            if has_outgroups:
                cells += ["GT", "0/1", *(str(alleles.index(BASES[base])) for base in others)]
            stream.write("\t".join(cells) + "\n")
    return -(-len(columns) // SITES_PER_SNP)


def compute_marginal_timing(timings, sizes):
    seconds = (timings[1].seconds - timings[0].seconds) / (sizes[1] - sizes[0])
    return timings[1]._replace(seconds=seconds)


def measure_reconstruction(directory):
    """Time one branch. The smaller genome already fills the fits' sample."""
    for tree_name in ("human", "rodent"):
        peer = time_iqtree(simulate_alignment(directory, tree_name, 1)[0], directory)
        sizes = (10, 100) if tree_name == "human" else (3, 30)
        inputs = [simulate_alignment(directory, tree_name, size)[1] for size in sizes]
        output = ["--branch", "a", "--output", directory / "ancestors"]
        timings = [time_command(STIRI, "reconstruct", *item, *output, repeats=2) for item in inputs]
        for size, timing in zip(sizes, timings, strict=True):
            yield build_row(f"reconstruct {size} Mb: simulated {tree_name}", timing)
        timing = compute_marginal_timing(timings, sizes)
        yield build_row(f"reconstruct one more Mb: {tree_name}", timing, "IQ-TREE", peer, 20)


def measure_polarisation(directory):
    """Time the first tenth and all of the SNPs of one genome, so that only their number differs."""
    genome, arguments = simulate_alignment(directory, "human", 50)
    path, counts, timings, peer_counts, peer_timings = directory / "snps.vcf", [], [], [], []
    for length, peer_length in ((5 * 10**6, 10**6), (50 * 10**6, 5 * 10**6)):
        counts.append(
            write_snps(genome._replace(is_present=genome.is_present[:, :length]), path, False)
        )
        options = ["--variants", path, "--output", directory / "polarised.vcf.gz"]
        timings.append(time_command(STIRI, "polarise", *arguments, *options, repeats=2))
        yield build_row(f"polarise {counts[-1]:,} simulated SNPs", timings[-1])
        peer_genome = genome._replace(is_present=genome.is_present[:, :peer_length])
        peer_counts.append(write_snps(peer_genome, path, True))
        options = ["--vcf", path, "--outgroups", "b,out", "--model", "HKY", "--no-baseline-check"]
        options += ["--n-target-sites", peer_length, "--out", directory / "ancestree.vcf.gz"]
        peer_timings.append(time_command("ancestree", "fixed-tree", *options, repeats=1))
    timing = compute_marginal_timing(timings, counts)
    peer = compute_marginal_timing(peer_timings, peer_counts)
    yield build_row("polarise one more SNP", timing, "Ancestree", peer, 10)


def run_benchmarks(directory):
    yield from compare_brier_scores(directory)
    yield from measure_reconstruction(directory)
    yield from measure_polarisation(directory)
