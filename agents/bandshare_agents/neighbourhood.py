"""What a user believes about its neighbours' bands, and what each band would then pay it."""

from collections.abc import Iterable, Mapping, Sequence

from bandshare_agents.rule import Observation
from bandshare_protocol.arithmetic import sum_in_order
from bandshare_protocol.wire.actions import Announcement
from bandshare_protocol.world.bands import overlap
from bandshare_protocol.world.mac import slot_share
from bandshare_protocol.world.settings import Payoff

Edges = Sequence[Sequence[float]] | None


def overlaps(edges: Edges, bands: int) -> list[list[float]]:
    """[own band, other band]: the share of the other that lies inside one's own."""
    spans = edges or [(band, band + 1) for band in range(bands)]
    return [[overlap(own, other) for other in spans] for own in spans]


def _spill(edges: Edges, bands: int) -> dict[int, list[tuple[int, float]]]:
    """For each band that overlaps others, those others and its share inside each."""
    spill: dict[int, list[tuple[int, float]]] = {}
    if not edges:
        return spill
    for own, shares in enumerate(overlaps(edges, bands)):
        for other, share in enumerate(shares):
            if share and other != own:
                spill.setdefault(other, []).append((own, share))
    return spill


class Neighbourhood:
    """The latest band of each neighbour. One that was never heard is on no band.

    For each band, `counts` has the neighbours on it, and `clear` the weight of the links to all the others.
    A neighbour on a band that overlaps it is clear only in part. With a `memory`, a neighbour counts only from when
    it is heard until so many rounds later.
    """

    def __init__(
        self,
        neighbours: Sequence[int],
        weights: Sequence[float],
        bands: int,
        edges: Edges = None,
        memory: int | None = None,
    ) -> None:
        self.memory = memory
        self.heard_in: dict[int, int] = {}
        """With a memory: the round in which each neighbour that counts was last heard."""
        self.spill = _spill(edges, bands)
        self.weight_of = dict(zip(neighbours, weights, strict=True))
        self.band_of: dict[int, int | None] = dict.fromkeys(neighbours)
        self.counts = [0] * bands
        self.total_weight = sum_in_order(weights) if memory is None else 0.0
        self.clear = [self.total_weight] * bands

    def observe(self, seen: Observation) -> None:
        """Use what was sensed if the user may sense, and otherwise what was heard."""
        if seen.sensed is not None:
            self.sense(seen.sensed)
        elif self.memory is None:
            self.hear(seen.heard)
        else:
            self.hear_and_forget(seen, self.memory)

    def hear_and_forget(self, seen: Observation, memory: int) -> bool:
        """In place of `hear`. It also says whether a neighbour was forgotten."""
        for announcement in seen.heard:
            self.heard_in[announcement.sender] = seen.round
        news = self.hear(seen.heard)
        for neighbour in [each for each, round_ in self.heard_in.items() if seen.round - round_ >= memory]:
            del self.heard_in[neighbour]
            self.band_of[neighbour] = None
            news = True
        if news:
            self._count_afresh()
        return news

    def hear(self, heard: Iterable[Announcement]) -> bool:
        """Take in a round's announcements, and say whether any was news."""
        band_of = self.band_of
        news = False
        for announcement in heard:
            if band_of[announcement.sender] != announcement.band:
                self._move(announcement.sender, announcement.band)
                news = True
        return news

    def sense(self, sensed: Mapping[int, Sequence[int]], factors: Mapping[int, float] | None = None) -> None:
        """Count the bands that were really used, in place of `hear`. `factors` scale some neighbours' weights."""
        bands = len(self.counts)
        self.counts = [0] * bands
        taken = [0.0] * bands
        total = 0.0
        for neighbour in sorted(sensed):  # a sum of floats must have the same order on every engine
            weight = self.weight_of[neighbour] * (factors.get(neighbour, 1.0) if factors else 1.0)
            total += weight
            for band in sensed[neighbour]:
                self.counts[band] += 1
                taken[band] += weight
                for other, share in self.spill.get(band, ()):
                    taken[other] += share * weight
        self.total_weight = total
        self.clear = [total - weight for weight in taken]

    def payoffs(self, quality: Sequence[float], payoff: Payoff) -> list[float]:
        """What each band would pay if no neighbour moved. Under congestion, up to a common factor."""
        if payoff.model == "congestion":
            return [y * slot_share(payoff.mac, rivals + 1) for y, rivals in zip(quality, self.counts, strict=True)]
        return [y * links for y, links in zip(quality, self.clear, strict=True)]

    def _count_afresh(self) -> None:
        self.sense({neighbour: [band] for neighbour, band in self.band_of.items() if band is not None})

    def _move(self, neighbour: int, band: int) -> None:
        before = self.band_of[neighbour]
        weight = self.weight_of[neighbour]
        if before is not None:
            self.counts[before] -= 1
            self.clear[before] += weight
        self.band_of[neighbour] = band
        self.counts[band] += 1
        self.clear[band] -= weight
        if self.spill:
            if before is not None:
                for other, share in self.spill.get(before, ()):
                    self.clear[other] += share * weight
            for other, share in self.spill.get(band, ()):
                self.clear[other] -= share * weight
