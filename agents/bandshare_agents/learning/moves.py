"""Turns actions into the values of a band, the controls and a message. Each of those has an entry for each user."""

import numpy as np

from bandshare_agents.learning.layout import Layout
from bandshare_agents.learning.observer import Array


class Moves:
    def __init__(self, layout: Layout) -> None:
        self._fields = [(field, np.array(field.values)) for field in layout.action]
        self._is_continuous = layout.is_continuous

    def at_indices(self, indices: Array) -> dict[str, Array]:
        """From [user, field]."""
        return {field.name: values[indices[:, at]] for at, (field, values) in enumerate(self._fields)}

    def by_scores(self, scores: Array) -> dict[str, Array]:
        """From [user, score]. The choice with the highest score is taken, and −1 to 1 spans a range."""
        if self._is_continuous:  # as trainers do before a step, which decides ties
            scores = np.minimum(np.maximum(scores, -1), 1, dtype=np.float64)
        chosen = {}
        first = 0
        for field, values in self._fields:
            if field.is_range:
                low, high = values[0], values[-1]
                chosen[field.name] = np.minimum(low + (scores[:, first] + 1) / 2 * (high - low), high)
            else:
                chosen[field.name] = values[scores[:, first : first + len(values)].argmax(axis=1)]
            first += field.scores
        return chosen
