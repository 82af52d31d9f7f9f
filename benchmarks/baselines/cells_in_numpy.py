"""The world of `cells` at full power, as a researcher would write it in NumPy. It keeps one mean rate.

Points are complex numbers. Arrays are [run, receiver, site], so links that share a site share its paths.
"""

import numpy as np
from scipy.special import j0

LINKS = 20
ROUND_SECONDS = 0.02
WAVELENGTH = 0.15
NORMALS = np.exp(1j * np.pi * np.arange(3) / 3)
"""Of a hexagon's sides."""
SITES = 800 * np.array([0, *NORMALS, *-NORMALS, 2, 1 + NORMALS[1], 1 - NORMALS[2]])


def offsets_in_a_cell(rng, count):
    points = rng.uniform(-462, 462, (2 * count + 100, 2)) @ (1, 1j)
    is_inside = np.abs((points[:, None] / NORMALS).real).max(axis=1) <= 400
    return points[is_inside & (np.abs(points) >= 35)][:count]


def mean_rate(runs, rounds, seed):
    rng = np.random.default_rng(seed)
    site = rng.integers(len(SITES), size=(runs, LINKS))
    places = SITES[site] + offsets_in_a_cell(rng, site.size).reshape(site.shape)
    steps = ROUND_SECONDS * rng.uniform(0, 2.5, site.shape) * np.exp(2j * np.pi * rng.random(site.shape))
    senders = (site[:, :, None] == np.arange(len(SITES))).sum(axis=1, keepdims=True)
    metres = np.abs(steps)[..., None]
    kept = np.array([np.exp(-metres / 10), *[j0(2 * np.pi * metres / WAVELENGTH)] * 2])
    fresh = np.sqrt(1 - kept**2)
    state = rng.standard_normal((3, runs, LINKS, len(SITES)))
    total = 0.0
    for _ in range(rounds):
        shadow, real, imaginary = state
        decibels = 38 + 114 - 15.3 - 37.6 * np.log10(np.abs(places[..., None] - SITES)) + 10 * shadow
        levels = np.exp(decibels * (np.log(10) / 10)) * (real**2 + imaginary**2) / 2
        signal = np.take_along_axis(levels, site[..., None], 2)[..., 0]
        sinr = signal / (1 + (levels * senders).sum(axis=2) - signal)
        total += np.log2(1 + np.minimum(sinr, 1000)).mean()
        places = places + steps
        state = kept * state + fresh * rng.standard_normal(state.shape)
    return total / rounds
