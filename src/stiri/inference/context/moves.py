"""The 64 states of a window, and the nine moves (single-base substitutions) out of each.

A state is 16 x left + 4 x middle + right. Move m leads to `state ^ MOVE_MASKS[m]`, and is its own
inverse. Rates and event counts are (..., 64, 9) arrays, indexed by source state and move.
"""

import numpy as np
from numpy.typing import NDArray

STATE_COUNT, MOVE_COUNT = 64, 9
# Three moves of the middle site, then three of the left flank and three of the right flank.
MOVE_MASKS = (4, 8, 12, 16, 32, 48, 1, 2, 3)
MIDDLE_MOVES = slice(0, 3)
# The index of the inner branch in a tree of four species. Branch i < 4 leads to species i.
INNER_BRANCH = 4

TARGET_STATES = np.arange(STATE_COUNT)[:, None] ^ np.array(MOVE_MASKS)
# The (left, from, right, to) indices of each source state and middle move.
_SPECTRUM_INDEX = (
    *np.unravel_index(np.arange(STATE_COUNT)[:, None], (4, 4, 4)),
    TARGET_STATES[:, MIDDLE_MOVES] >> 2 & 3,
)


def convert_moves_to_spectrum(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """Rearrange the middle moves of (..., 64, 3 or more) values as (..., left, from, right, to)."""
    spectrum = np.zeros((*values.shape[:-2], 4, 4, 4, 4))
    spectrum[..., *_SPECTRUM_INDEX] = values[..., MIDDLE_MOVES]
    return spectrum


def extract_flank_moves(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rearrange the flank moves of (..., 64, 9 or more) values as (..., side, 4, 4, 4, target)."""
    flanks = np.zeros((*values.shape[:-2], 2, STATE_COUNT, 4))
    for side, (moves, shift) in enumerate(((slice(3, 6), 4), (slice(6, 9), 0))):
        targets = TARGET_STATES[:, moves] >> shift & 3
        flanks[..., side, np.arange(STATE_COUNT)[:, None], targets] = values[..., moves]
    return flanks.reshape(*values.shape[:-2], 2, 4, 4, 4, 4)


def convert_spectrum_to_moves(spectrum: NDArray[np.generic]) -> NDArray[np.generic]:
    """Rearrange a (..., left, from, right, to) spectrum as (..., 64, 3) middle moves."""
    return spectrum[..., *_SPECTRUM_INDEX]
