"""hostapd's automatic channel selection (ACS): survey the channels, take the least disturbed, and stay.

Source: hostapd 2.10, src/ap/acs.c. When users start, surveying again and drawing among ties are this project's.
"""

from typing import Annotated, Literal

from pydantic import Field

from bandshare_agents.prices import from_db
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import Tuned
from bandshare_agents.wide_channels import bonded_bands
from bandshare_protocol.wire.measurements import MEASUREMENTS
from bandshare_protocol.world.fields import MAX_ROUNDS

CHANNEL_0_MHZ = 2407
CHANNEL_SPACING_MHZ = 5
LAST_OVERLAPPING_CHANNEL = 13
WEIGHTS = (1.0, 0.85, 0.55)
"""At 2.4 GHz: of a channel itself, and of those that are one and two channels away."""
COMMON_CHANNELS = (1, 6, 11)
USUAL_FLOOR_DBM = -95.0
"""Of every band, where no noise floor is told. With a floor, the bias also counts among idle channels."""
UNKNOWN_FLOOR_DBM = MEASUREMENTS["noise_dbm"].worst
"""What a radio tells for a band that it could not measure, or may not use."""
ROUNDING = 1e-14
"""Totals that differ by a smaller share are tied. A floor that is 1 dB higher adds more, even at -120 dBm."""
LONGEST_USUAL_WAIT = 100


class Survey:
    """What some scans found on each band."""

    def __init__(self, bands: int) -> None:
        self.scans = 0
        self.busy: list[list[float]] = [[] for _ in range(bands)]
        self.floors_dbm: list[list[float]] = [[] for _ in range(bands)]
        self.least_floor_dbm = UNKNOWN_FLOOR_DBM

    def add(self, busy: list[float], floors_dbm: list[float]) -> None:
        self.scans += 1
        for band, floor_dbm in enumerate(floors_dbm):
            if floor_dbm < UNKNOWN_FLOOR_DBM:
                self.busy[band].append(busy[band])
                self.floors_dbm[band].append(floor_dbm)
                self.least_floor_dbm = min(self.least_floor_dbm, floor_dbm)

    def has(self, band: int) -> bool:
        return len(self.busy[band]) > 0

    def factor(self, band: int) -> float:
        """The interference factor, as a mean over the scans that measured this band."""
        total = 0.0
        for busy, floor_dbm in zip(self.busy[band], self.floors_dbm[band], strict=True):
            total += 10 ** (floor_dbm / 5) + busy * 2 ** (from_db(floor_dbm) - from_db(self.least_floor_dbm))
        return total / len(self.busy[band])


class Acs(Rule):
    """Surveys how busy every band is, takes the least disturbed as hostapd does, and stays. Announces nothing."""

    class Parameters(Rule.Parameters):
        scans: Annotated[int, Tuned(1, 20, log=True)] = Field(
            5, ge=1, le=100, title="Scans in a survey", description="The rounds of a survey: hostapd's acs_num_scans."
        )
        bias: Annotated[float, Tuned(0.2, 1)] = Field(
            0.8,
            gt=0,
            le=100,
            title="Bias for 1, 6 and 11",
            description="Multiplies the interference of channels 1, 6 and 11: hostapd's acs_chan_bias.",
        )
        start_within: Annotated[int | None, Tuned(10, 200, log=True)] = Field(
            None,
            ge=0,
            le=MAX_ROUNDS,
            title="Longest wait (rounds)",
            description="It waits at random for up to so many rounds before its survey. By default a fifth of the "
            f"rounds that are left, and at most {LONGEST_USUAL_WAIT}.",
        )
        again_after: Annotated[int | None, Tuned(10, 200, log=True)] = Field(
            None,
            ge=1,
            le=MAX_ROUNDS,
            title="Rounds between surveys",
            description="Rounds from a choice to the next survey. By default there is none, as in hostapd.",
        )
        ties: Literal["random", "lowest"] = Field(
            "random", description="Which of equally good bands it takes. hostapd takes the lowest."
        )

    parameters: Parameters
    needs = ("busy",)
    optional_needs = ("noise_dbm",)
    assumes = ("steady-spectrum", "steady-neighbours")

    @classmethod
    def assumes_with(cls, parameters: Parameters) -> tuple[str, ...]:
        return cls.assumes if parameters.again_after is None else ()

    def start(self) -> int:
        self.blocks = bonded_bands(self)
        self.candidates = self._lowest_of_widest_blocks()
        self.channels = overlapping_channels(self.band_edges or [])
        self.survey = Survey(self.bands)
        self.survey_from: int | None = None
        self.wanted: int | None = None
        """Its choice, until it is there. A radio may refuse a move, or put it off."""
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        if self.survey_from is None:  # counted from here, since a radio's first round may come long after `joined`
            self.survey_from = seen.round + self._wait()
        if seen.round >= self.survey_from:
            self._scan(seen)
        if self.survey.scans == self.parameters.scans:
            self.wanted = self._ideal_band(seen.band)
            self.survey = Survey(self.bands)
            self.survey_from = seen.round + 1 + (self.parameters.again_after or MAX_ROUNDS)
        if self.wanted is None or self.wanted == seen.band:
            self.wanted = None
            self.rests_until = self.survey_from
            return seen.band
        if self._is_lost(self.wanted, seen):
            self.survey_from = min(self.survey_from, seen.round + 1)
        return self.wanted

    def _wait(self) -> int:
        """Users who survey together see the same idle channel, and all take it."""
        longest = self.parameters.start_within
        if longest is None:
            longest = min((self.rounds - self.joined) // 5, LONGEST_USUAL_WAIT)
        return self.rng.randint(0, longest)

    def _scan(self, seen: Observation) -> None:
        floors_dbm = self._floors_dbm(seen)
        if min(floors_dbm) < UNKNOWN_FLOOR_DBM:
            self.survey.add(seen.busy, floors_dbm)
        elif self.survey.scans == 0:  # or else all who wait for a first reading would survey together
            self.survey_from = seen.round + 1 + self._wait()

    def _floors_dbm(self, seen: Observation) -> list[float]:
        if hasattr(seen, "noise_dbm"):
            return list(seen.noise_dbm)
        # A radio that knows nothing tells that every band is always busy.
        return [USUAL_FLOOR_DBM if min(seen.busy) < 1 else UNKNOWN_FLOOR_DBM] * self.bands

    def _is_lost(self, band: int, seen: Observation) -> bool:
        """Whether the radio measures other bands, but not all of this one's block, as after radar there."""
        floors_dbm = self._floors_dbm(seen)
        return min(floors_dbm) < UNKNOWN_FLOOR_DBM <= max(floors_dbm[part] for part in self.blocks[band])

    def _ideal_band(self, present: int) -> int:
        usable = [band for band in self.candidates if all(self.survey.has(part) for part in self.blocks[band])]
        if not usable:
            return present
        totals = [self._total_interference(band) for band in usable]
        tied_up_to = min(totals) * (1 + ROUNDING)
        best = [band for band, total in zip(usable, totals, strict=True) if total <= tied_up_to]
        if self.parameters.ties == "lowest":
            return best[0]
        return present if present in best else self.rng.choice(best)

    def _total_interference(self, band: int) -> float:
        """The weighted mean of the factors of the bands that it would bond or overlap."""
        total = 0.0
        weights = 0.0
        for other, weight in self._weights(band).items():
            if self.survey.has(other):
                total += weight * self.survey.factor(other)
                weights += weight
        is_common = band in self.channels and self.channels[band] in COMMON_CHANNELS
        return total / weights * (self.parameters.bias if is_common else 1.0)

    def _weights(self, band: int) -> dict[int, float]:
        if band not in self.channels:
            return dict.fromkeys(self.blocks[band], 1.0)
        apart = {other: abs(channel - self.channels[band]) for other, channel in self.channels.items()}
        return {other: WEIGHTS[steps] for other, steps in apart.items() if steps < len(WEIGHTS)}

    def _lowest_of_widest_blocks(self) -> list[int]:
        """The bands that may be its primary channel, from the lowest up."""
        edges = self.band_edges
        if edges is None:
            return list(range(self.bands))
        widest = max(len(block) for block in self.blocks)
        rising = sorted(range(self.bands), key=lambda band: edges[band][0])
        wide = [band for band in rising if len(self.blocks[band]) == widest]
        return [band for band in wide if all(edges[band][0] <= edges[part][0] for part in self.blocks[band])]


def overlapping_channels(edges: list[list[float]]) -> dict[int, int]:
    """For each band that is centred on one of Wi-Fi's channels 1 to 13, that channel's number."""
    channels = {}
    for band, (low, high) in enumerate(edges):
        centre_mhz = round((low + high) / 2e6)
        channel, off_centre = divmod(centre_mhz - CHANNEL_0_MHZ, CHANNEL_SPACING_MHZ)
        if off_centre == 0 and 1 <= channel <= LAST_OVERLAPPING_CHANNEL:
            channels[band] = channel
    return channels
