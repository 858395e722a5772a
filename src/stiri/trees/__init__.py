"""Phylogenetic trees: Newick, log-det distances, re-rooting and Chang's reconstruction."""
