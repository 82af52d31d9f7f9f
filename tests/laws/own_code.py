"""A user's own rules, channel models and mobility. Every drawn scenario gets a copy of this file."""

import numpy as np
from pydantic import Field

from bandshare import Action, Control, Mobility, Model, Rule, outcome


class Scripted(Rule):
    """Goes round its lists whatever happens, so that two scenarios can be compared round by round."""

    needs = ()

    class Parameters(Rule.Parameters):
        bands: list[int]
        second_bands: list[int] = Field(default_factory=list, description="For each of `bands`, another or -1.")
        powers: list[int] = Field(default_factory=list)
        silences: list[int] = Field(default_factory=list)
        widths: list[int] = Field(default_factory=list)
        thresholds: list[int] = Field(default_factory=list)

    def start(self):
        self.turn = 0
        return self.move()

    def choose(self, seen):
        self.turn += 1
        return self.move()

    def move(self):
        script = self.parameters
        band = self.now(script.bands)
        if script.second_bands and self.now(script.second_bands) >= 0:
            return band, self.now(script.second_bands)
        if not (script.silences or script.powers or script.widths or script.thresholds):
            return band
        action = Action(band)
        if script.powers:
            action.controls["power_dbm"] = self.now(script.powers)
        if script.silences:
            action.controls["silent"] = self.now(script.silences)
        if script.widths:
            action.controls["width_mhz"] = self.now(script.widths)
        if script.thresholds:
            action.controls["carrier_sense_dbm"] = self.now(script.thresholds)
        return action

    def now(self, values):
        return values[self.turn % len(values)]


class Talker(Scripted):
    talks = True


class Restless(Rule):
    """Stays while it earns something. Where primaries stay too, it earns more than the mean availability gives."""

    needs = ()

    def choose(self, seen):
        if seen.throughput > 0:
            return seen.band
        return (seen.band + 1) % self.bands


class RestlessTwin(Restless):
    pass


class Witness(Rule):
    """Goes round the bands, and records what the world does."""

    needs = ("free",)
    optional_needs = ("gain_db",)

    def start(self):
        return 0

    def choose(self, seen):
        self.record_value("world", [seen.free, *getattr(seen, "gain_db", ())])
        return (seen.band + 1) % self.bands


class Listener(Rule):
    """Takes the band that was least busy. Like the next two, it records what it was told."""

    needs = ("busy",)

    def choose(self, seen):
        self.record_value("busy", seen.busy)
        return seen.busy.index(min(seen.busy))


class Measurer(Rule):
    """Takes the band with the best SINR, unless some neighbour is louder than its own transmitter."""

    needs = ("gain_db", "signal_dbm", "interference_dbm", "neighbour_rx_dbm")

    def choose(self, seen):
        loudest = max([-200.0, *seen.neighbour_rx_dbm])
        self.record_value("gain_db", seen.gain_db)
        self.record_value("signal_dbm", seen.signal_dbm)
        self.record_value("interference_dbm", seen.interference_dbm)
        self.record_value("neighbour_rx_dbm", [-200.0, *seen.neighbour_rx_dbm])  # a list must not be empty
        if loudest > seen.signal_dbm:
            return (seen.band + 1) % self.bands
        ratios = [seen.gain_db[band] - seen.interference_dbm[band] for band in range(self.bands)]
        return ratios.index(max(ratios))


class Local(Rule):
    """Takes the band of the stripe in which it stands."""

    needs = ("position_x", "position_y")

    def choose(self, seen):
        self.record_value("position", [seen.position_x, seen.position_y])
        return int(abs(seen.position_x) / 5) % self.bands


class Impatient(Rule):
    """Moves on when its queue is long or urgent."""

    needs = ("backlog", "deadline")

    def choose(self, seen):
        if seen.backlog > 2 or seen.deadline < 10:
            return (seen.band + 1) % self.bands
        return seen.band


class Shouting(Model):
    """Neighbours on one band share it by their powers and efforts."""

    controls = {  # noqa: RUF012
        "power_dbm": Control(default=20, low=0, high=30),
        "effort": Control(default=1, low=1, high=5),
    }

    def expected(self, availability, actions):
        voice = (1 + actions.controls["power_dbm"]) * actions.controls["effort"] * actions.on_air
        payoffs = np.zeros(self.users)
        for user in np.flatnonzero(actions.on_air):
            band = actions.band[user]
            din = sum(voice[other] for other in self.graph.neighbours(user) if actions.band[other] == band)
            payoffs[user] = availability[band] * voice[user] / (5 + voice[user] + din)
        return payoffs


class SteppedShouting(Model):
    """The same payoffs, from `step` alone."""

    controls = Shouting.controls
    availability_by_user = True

    def step(self, round, availability, actions):
        everyone = np.arange(self.users)
        return Shouting.expected(self, np.ones(self.bands), actions) * availability[everyone, actions.band]


class Hoarse(SteppedShouting):
    """Users tire at random as they earn."""

    def start(self):
        self.strength = np.ones(self.users)

    def step(self, round, availability, actions):
        earned = super().step(round, availability, actions) * self.strength
        self.strength *= 1 - earned * self.rng.random_sample(self.users) / 4
        return earned

    @outcome(metric="last")
    def strength_left(self, availability, actions):
        return self.strength


class Drift(Mobility):
    class Parameters(Mobility.Parameters):
        metres: float

    def start(self):
        self.positions = self.first_positions

    def move(self, round):
        self.positions = self.positions + self.rng.normal(0, self.parameters.metres, (self.users, 2))
        return self.positions


class Commute(Mobility):
    """Users are at their first positions in even rounds, and at others in odd ones."""

    class Parameters(Mobility.Parameters):
        away: list[list[float]]

    def move(self, round):
        return self.parameters.away if round % 2 else self.first_positions
