"""Simulated genomes, written in the file formats of real ones."""
