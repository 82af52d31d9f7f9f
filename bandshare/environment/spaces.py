"""A layout as Gymnasium's spaces, and observations as members of them."""

from typing import Any

import numpy as np
from gymnasium import spaces

from bandshare_agents.learning.layout import BAND, Layout
from bandshare_agents.learning.observer import Observer
from bandshare_channel.arrays import Numbers


def action_space(layout: Layout) -> spaces.Space[Any]:
    if layout.is_continuous:
        return spaces.Box(-1, 1, (layout.scores,))
    sizes = [len(field.values) for field in layout.action]
    return spaces.MultiDiscrete(sizes) if len(sizes) > 1 else spaces.Discrete(sizes[0])


def observation_space(layout: Layout, flat: bool) -> spaces.Space[Any]:
    fields: list[tuple[str, spaces.Space[Any]]] = []
    for name, ends in Observer(layout, 0).bounds().items():
        low, high = ends if layout.history == 1 else ends[:, None].repeat(layout.history, axis=1)
        is_one_band = name == BAND and layout.history == 1
        fields.append((name, spaces.MultiBinary(layout.bands) if is_one_band else spaces.Box(low, high)))
    named = spaces.Dict(fields)
    if not flat:
        return named
    joined: Any = spaces.flatten_space(named)
    return spaces.Box(joined.low.astype(np.float32), joined.high.astype(np.float32))


def observations_of(observer: Observer, layout: Layout, flat: bool) -> Numbers | dict[str, Numbers]:
    """Each array has a row for each of the observer's users."""
    if flat:
        return observer.flat()
    named = observer.by_name()
    if layout.history > 1:
        return named
    return {name: frames[:, 0].astype(np.int8) if name == BAND else frames[:, 0] for name, frames in named.items()}
