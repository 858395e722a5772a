"""Fit one rate matrix per branch with cogent3. Usage: cogent3_fit.py FASTA NEWICK GN|ssGN"""

import sys

import cogent3


def maximise_log_likelihood(alignment, newick, model):
    likelihood = cogent3.get_model(model, optimise_motif_probs=True).make_likelihood_function(
        cogent3.make_tree(newick)
    )
    likelihood.set_alignment(alignment)
    likelihood.set_time_heterogeneity(is_independent=True)
    likelihood.optimise(local=True, show_progress=False)
    return likelihood.lnL


def load_alignment(path):
    return cogent3.load_aligned_seqs(path, moltype="dna")


if __name__ == "__main__":
    fasta_path, newick, model = sys.argv[1:]
    print(maximise_log_likelihood(load_alignment(fasta_path), newick, model))
