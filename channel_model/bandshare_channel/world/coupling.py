"""The gains between different links, as sparse matrices."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bandshare_channel.arrays import Floats, Ints, on_band


class Coupling:
    """A pair is a victim and a source, and pairs are sorted."""

    def __init__(self, pattern: Any, gains: Floats | None = None) -> None:
        """`gains` are [band, pair], with one row for all bands if those are alike. By default they are the matrix's."""
        self.pattern = pattern
        self.gains = pattern.data[None] if gains is None else gains
        self.sources: Ints = pattern.indices

    @cached_property
    def victims(self) -> Ints:
        return np.repeat(np.arange(self.pattern.shape[0]), np.diff(self.pattern.indptr))

    def of(self, pairs: Any, band: Any) -> Floats:
        """Both broadcast."""
        return on_band(self.gains, pairs, band)

    def matrix(self, band: int) -> Any:
        return self._matrices[band % len(self.gains)]

    def heard(self, emitted: Floats, bands: Sequence[int] | Ints) -> Floats:
        """[user, ..., span] from the same. Each span has the gains of its entry in `bands`."""
        by_span = emitted.reshape(len(emitted), -1, len(bands))
        if len(self.gains) == 1:
            heard = self.matrix(0) @ emitted.reshape(len(emitted), -1)
        else:
            heard = np.stack([self.matrix(band) @ by_span[:, :, span] for span, band in enumerate(bands)], axis=-1)
        return np.reshape(heard, emitted.shape)

    def silenced(self) -> "Coupling":
        return Coupling(self.pattern, np.zeros((1, len(self.sources))))

    @cached_property
    def _matrices(self) -> list[Any]:
        matrices = [copy(self.pattern) for _ in self.gains]  # a new matrix would check its indices again
        for matrix, gains in zip(matrices, self.gains, strict=True):
            matrix.data = gains
        return matrices


class FullCoupling(Coupling):
    """It lists all pairs of a run. A link's gain from itself is 0."""

    def __init__(self, table: Floats) -> None:
        """`table` is [band, user, other of its run]."""
        bands, users, others = table.shape
        self.table = table.copy()
        self.table.reshape(bands, -1, others * others)[:, :, :: others + 1] = 0
        super().__init__(_all_pairs(users, others).pattern, self.table.reshape(bands, -1))

    @cached_property
    def victims(self) -> Ints:
        return _all_pairs(*self.table.shape[1:]).victims

    def loudest(self, emitted: Floats, band: Ints, span: Ints) -> Floats:
        """For each user on its band and span, the power of its loudest source. `emitted` is [user, span]."""
        bands, users, others = self.table.shape
        everyone = np.arange(users)
        by_run = emitted.reshape(-1, others, emitted.shape[1]).swapaxes(1, 2)
        heard = by_run[everyone // others, span]
        heard *= self.table[0] if bands == 1 else self.table[band, everyone]
        return np.asarray(heard.max(axis=1))


@lru_cache(2)
def _all_pairs(users: int, others: int) -> Coupling:
    from scipy.sparse import csr_array  # slow to import

    sources = (np.arange(users) // others * others)[:, None] + np.arange(others)
    first = np.arange(users + 1, dtype=np.int32) * others
    return Coupling(csr_array((np.zeros(sources.size), sources.ravel().astype(np.int32), first), (users, users)))
