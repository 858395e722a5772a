"""The equilibrium of 192 rates at a class of sites, by a pair approximation.

The state has 32 frequencies: of the 16 (left neighbour, site) pairs, then of the 16 (site, right
neighbour) pairs. The frequency of a triplet is modelled as that of the Markov chain of its two
pairs, times its current excess over that chain. Every flux then scales with the chain alone, and if
all net fluxes are zero the equilibrium is exactly the current state. The fixed point is found by
pseudo-transient continuation (Kelley & Keyes 1998): implicit Euler steps that grow until they are
Newton steps.

What the fluxes conserve, or nearly, such as the bases of frozen neighbours, has no fixed point of
its own. A negligible pull toward the current state holds it there, and makes the result unique.
"""

import numpy as np
from numpy.typing import NDArray

from stiri.numeric.compilation import compile_kernel

_MAX_ITERATIONS, _MAX_TIME_STEP, _STEP_TOLERANCE = 200, 1e8, 1e-10
# Relative to the substitution rate. It shrinks an STI by about this fraction.
_PULL_RATE = 1e-5
# Keeps the frequency of a base with no influx positive.
_MIN_FREQUENCY = 1e-9


@compile_kernel
def solve_pair_equilibria(
    fluxes: NDArray[np.float64],
    coupling: NDArray[np.float64],
    neighbour_effects: NDArray[np.float64],
    initial_pairs: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Return the (n, 32) equilibria of n similar processes. All reuse the first's last Jacobian.

    With t the 64 chain frequencies and g(t) the net gain of each pair through the site's own
    substitutions, the pairs change at the rate `coupling @ g(t) + neighbour_effects @ t`.

    Args:
        fluxes: (n, 4, 4, 4, 4) event counts divided by their triplet's frequency in the Markov
            chain of the current pairs, scaled to one substitution per site.
        coupling, neighbour_effects: (32, 32) and (32, 64).
        initial_pairs: (32,) current frequencies.
    """
    # site_effects[pair, triplet] is the net gain of a pair per unit frequency of a triplet.
    equilibria, site_effects = np.empty((len(fluxes), 32)), np.empty((32, 64))
    triplets, bases, gradients = np.empty(64), np.empty(4), np.empty((64, 32))
    inverse, pairs, time_step = np.empty((32, 32)), initial_pairs.copy(), 1.0
    for process in range(len(fluxes)):
        site_effects.fill(0)
        for triplet in range(64):
            left, source, right = triplet >> 4, triplet >> 2 & 3, triplet & 3
            for target in range(4):
                flux = fluxes[process, left, source, right, target]
                site_effects[4 * left + target, triplet] += flux
                site_effects[16 + 4 * target + right, triplet] += flux
                site_effects[4 * left + source, triplet] -= flux
                site_effects[16 + 4 * source + right, triplet] -= flux
        for _ in range(_MAX_ITERATIONS):
            bases.fill(0)
            for pair in range(16):
                bases[pair & 3] += pairs[pair]
            for triplet in range(64):
                triplets[triplet] = (
                    pairs[triplet >> 2] * pairs[16 + (triplet & 15)] / bases[triplet >> 2 & 3]
                )
            residuals = coupling @ (site_effects @ triplets) + neighbour_effects @ triplets
            for pair in range(32):
                residuals[pair] -= _PULL_RATE * (pairs[pair] - initial_pairs[pair])
            if process == 0:
                gradients.fill(0)
                for triplet in range(64):
                    left, middle, right = triplet >> 2, triplet >> 2 & 3, 16 + (triplet & 15)
                    gradients[triplet, left] = pairs[right] / bases[middle]
                    gradients[triplet, right] = pairs[left] / bases[middle]
                    for pair in range(middle, 16, 4):
                        gradients[triplet, pair] -= triplets[triplet] / bases[middle]
                # The matrix of the implicit Euler step: I / time_step minus the Jacobian.
                system = -((coupling @ site_effects + neighbour_effects) @ gradients)
                for pair in range(32):
                    system[pair, pair] += 1 / time_step + _PULL_RATE
                inverse = np.ascontiguousarray(np.linalg.inv(system))
            # The update is damped so that no base's frequency falls by more than 90%.
            update, damping = inverse @ residuals, 1.0
            for base in range(4):
                change = update[base] + update[4 + base] + update[8 + base] + update[12 + base]
                if change * damping < -0.9 * (bases[base] - _MIN_FREQUENCY):
                    damping = -0.9 * (bases[base] - _MIN_FREQUENCY) / change
            squared_step = 0.0
            for pair in range(32):
                pairs[pair] += damping * update[pair]
                squared_step += update[pair] ** 2
            if squared_step < _STEP_TOLERANCE**2 and time_step == _MAX_TIME_STEP:
                break
            time_step = min(10 * time_step, _MAX_TIME_STEP)
        for pair in range(32):
            equilibria[process, pair] = pairs[pair]
            pairs[pair] = equilibria[0, pair]
    return equilibria
