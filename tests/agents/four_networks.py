"""Four networks in a flat, each with 3 bands and 4 powers.

The world is that of F. Wilhelmi and others, "Collaborative Spatial Reuse in Wireless Networks via Selfish Multi-Armed
Bandits". Its best plan earns 440.83 Mbit/s.
"""

import numpy as np

from bandshare import Control, Model

NOISE_DBM = -100
LEAK_DB_PER_BAND = 20
MEGAHERTZ = 20


class FourNetworks(Model):
    controls = {"power": Control(default=30, low=-15, high=30)}  # noqa: RUF012
    unit = "Mbit/s"

    def start(self):
        outwards = np.array([-1 - 1j, -1 + 1j, 1 - 1j, 1 + 1j])
        access_points = 2.5 * outwards.real + 1.25j * outwards.imag
        metres = np.abs(np.subtract.outer(access_points + outwards, access_points))
        self.loss_db = 9.75 + 44 * np.log10(metres) + 1.5 * metres

    def expected(self, availability, actions):
        bands_apart = np.abs(np.subtract.outer(actions.band, actions.band))
        milliwatts = 10 ** ((actions.controls["power"] - self.loss_db - LEAK_DB_PER_BAND * bands_apart) / 10)
        signal = milliwatts.diagonal().copy()
        np.fill_diagonal(milliwatts, 0)
        sinr_db = 10 * np.log10(signal / (milliwatts @ actions.on_air + 10 ** (NOISE_DBM / 10)))
        return MEGAHERTZ * np.log2(1 + sinr_db.clip(0))  # the authors put decibels into Shannon's formula
