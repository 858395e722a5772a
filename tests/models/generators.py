"""Dense generators of windows, and rates with which to test them."""

import numpy as np

from stiri.models.rates import build_strand_symmetric_rates

STRONG_CPG_RATES = build_strand_symmetric_rates([0.1, 0.3, 0.08, 0.12, 0.25, 0.07], 2.0, 0.3)


def build_window_generator(window, rates, kmer_frequencies=None):
    moves, matrix = (
        window.get_moves(kmer_frequencies),
        np.zeros((window.state_count, window.state_count)),
    )
    np.add.at(matrix, (moves.source, moves.target), moves.weight * rates[moves.rate_index])
    return matrix - np.diag(matrix.sum(axis=1))
