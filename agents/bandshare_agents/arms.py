"""A rule that goes by reward alone need not know what it chooses, so one that picks a band can pick any action.

An arm is a band with a value for each control. Silence is one further arm, since nothing else matters to a silent user.
The station puts `OnArms` round a rule only if there are more arms than bands, so plain bands pay nothing for this.
"""

import operator
from collections.abc import Mapping
from typing import Any

from bandshare_agents.rule import Observation, Rule
from bandshare_protocol.wire.actions import Action
from bandshare_protocol.wire.controls import SILENT

Controls = Mapping[str, tuple[float, ...]]


def may_fall_silent(controls: Controls) -> bool:
    return SILENT in controls and len(controls[SILENT]) > 1


def count_arms(bands: int, controls: Controls) -> int:
    arms = bands
    for name, values in controls.items():
        if name != SILENT:
            arms *= len(values)
    return arms + 1 if may_fall_silent(controls) else arms


class OnArms(Rule):
    """Stands between the station and a rule, to which it presents each arm as a band.

    Arms count through the bands first, and then through the values of each control in turn. Silence comes last.
    """

    def __init__(self, rule: Rule, bands: int, controls: Controls) -> None:
        self.rule = rule
        self.bands = bands
        self.controls = controls
        self.arms = count_arms(bands, controls)
        self.silent_arm = self.arms - 1 if may_fall_silent(controls) else -1
        self.rests_until = 0
        self.chosen = 0
        self.played = 0

    def start(self) -> Action:
        self.rule.quality = self.quality
        self._take(self.rule.start(), "start")
        self.played = self.chosen
        return self._action(0)

    def choose(self, seen: Observation) -> Action:
        band = seen.band
        seen.band = self.played = self.chosen
        self._take(self.rule.choose(seen), "choose")
        return self._action(band)

    def keep(self, band: int, controls: Mapping[str, float] | None) -> None:
        """As `Station.keep`. A radio may have values that are no arm's, and the nearest arm then stands for them."""
        if controls is None:
            self.chosen = self.played
            return
        setting = 0
        for name, values in reversed([*self.controls.items()]):
            distances = [abs(value - controls[name]) for value in values]
            setting = setting * len(values) + distances.index(min(distances))
        self.chosen = setting * self.bands + band

    def _take(self, arm: Any, method: str) -> None:
        if not (hasattr(arm, "__index__") and 0 <= operator.index(arm) < self.arms):
            raise ValueError(f"{method}() returned {arm!r:.80}. An arm is a whole number from 0 to {self.arms - 1}")
        self.chosen = int(arm)
        self.rests_until = self.rule.rests_until

    def _action(self, last_band: int) -> Action:
        if self.chosen == self.silent_arm:
            return Action(last_band, silent=1.0)  # falling silent is no band switch
        setting, band = divmod(self.chosen, self.bands)
        action = Action(band)
        for name, values in self.controls.items():
            if name != SILENT:
                setting, index = divmod(setting, len(values))
                action.controls[name] = values[index]
        return action
