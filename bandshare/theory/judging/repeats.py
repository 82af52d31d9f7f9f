"""Rounds that repeat others. A run that has settled plays a few rounds over and over, and each is judged once."""

from itertools import count
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Ints, Numbers


class Repeats(NamedTuple):
    """Its constructors take arrays of [round, ...], or None. Rounds are alike if they are so in all of them."""

    firsts: Ints
    """The rounds that stand for all."""
    places: Ints
    """For each round, the place in `firsts` of the one that stands for it."""

    @classmethod
    def in_a_row(cls, *columns: Numbers | None) -> "Repeats":
        """Only the round before is looked at, which is quick."""
        given = [values for values in columns if values is not None]
        is_new = np.zeros(len(given[0]), np.bool_)
        is_new[0] = True
        for values in given:
            differs = values[1:] != values[:-1]
            is_new[1:] |= differs if differs.ndim == 1 else differs.any(axis=1)
        return cls(is_new.nonzero()[0], is_new.cumsum() - 1)

    @classmethod
    def anywhere(cls, *columns: Numbers | None) -> "Repeats":
        tables = [values.reshape(len(values), -1) for values in columns if values is not None]
        varying = (values.compress((values != values[0]).any(axis=0), axis=1) for values in tables)
        keys = np.hstack([np.zeros((len(tables[0]), 1), np.uint8), *(values.view(np.uint8) for values in varying)])
        keys = np.ascontiguousarray(keys)
        first_of: dict[bytes, int] = {}
        first = np.fromiter(map(first_of.setdefault, keys.view(f"V{keys.shape[1]}")[:, 0].tolist(), count()), np.intp)
        firsts = np.fromiter(first_of.values(), np.intp)
        return cls(firsts, firsts.searchsorted(first))

    def spread(self, values: Numbers) -> Numbers:
        """From a value for each of `firsts` to one for each round."""
        return values.T.take(self.places, axis=-1).T
