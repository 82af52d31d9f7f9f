"""Three incumbents. Each is an ordinary rule, in a group with `counted = false`."""

from pydantic import Field

from bandshare import Action, Observation, Rule


class Tdma(Rule):
    """Sends on one band in the first rounds of every frame."""

    needs_silence = True

    class Parameters(Rule.Parameters):
        band: int = Field(0, ge=0, description="The band that it uses.")
        frame: int = Field(5, ge=1, description="The rounds in a frame.")
        sends: int = Field(2, ge=1, description="The rounds of a frame in which it sends.")

    def start(self) -> Action:
        return self.action_in(self.joined)

    def choose(self, seen: Observation) -> Action:
        return self.action_in(seen.round + 1)

    def action_in(self, round_: int) -> Action:
        has_its_turn = round_ % self.parameters.frame < self.parameters.sends
        return Action(self.parameters.band, silent=0 if has_its_turn else 1)


class Radar(Rule):
    """Sweeps over the bands in turn."""

    class Parameters(Rule.Parameters):
        dwell: int = Field(4, ge=1, description="The rounds that it spends on each band.")

    def start(self) -> int:
        return self.band_in(self.joined)

    def choose(self, seen: Observation) -> int:
        return self.band_in(seen.round + 1)

    def band_in(self, round_: int) -> int:
        return round_ // self.parameters.dwell % self.bands


class Jammer(Rule):
    """Jams the band on which it has just sensed the most neighbours. If it senses none, it only listens."""

    needs = ("load",)
    needs_silence = True

    def start(self) -> Action:
        return Action(0, silent=1)

    def choose(self, seen: Observation) -> Action:
        most = max(seen.load)
        return Action(seen.load.index(most)) if most else Action(seen.band, silent=1)
