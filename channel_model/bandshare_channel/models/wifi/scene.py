"""The transmitters that `wifi` works out together, and copies of them for many rounds or moves at once."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats, Ints


class Scene(NamedTuple):
    """Transmitters, and the pairs of them that may affect each other. A user may have several."""

    user: Ints
    band: Ints
    power: Floats
    controls: Mapping[str, Floats]
    """Each transmitter's value of the run's further controls."""
    victim: Ints
    source: Ints
    pair: Ints
    """Each pair's place in the model's list."""


def copies_of(scene: Scene, count: int) -> Scene:
    """Its bands, powers and controls get a row for each copy."""
    band = scene.band[None].repeat(count, axis=0)
    power = scene.power[None].repeat(count, axis=0)
    controls = {name: values[None].repeat(count, axis=0) for name, values in scene.controls.items()}
    return scene._replace(band=band, power=power, controls=controls)


def joined(copies: Scene, rows: Ints) -> Scene:
    """These copies as one scene, in which none affects another."""
    shift = len(copies.user) * np.arange(len(rows))[:, None]
    return Scene(
        user=np.tile(copies.user, len(rows)),
        band=copies.band[rows].ravel(),
        power=copies.power[rows].ravel(),
        controls={name: values[rows].ravel() for name, values in copies.controls.items()},
        victim=(copies.victim + shift).ravel(),
        source=(copies.source + shift).ravel(),
        pair=np.tile(copies.pair, len(rows)),
    )
