"""What each user of a rule check was told and did, and telling it the same again."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from bandshare_agents.registry import open_rule, rule_in
from bandshare_agents.station import Station
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.wire.actions import Announcement, Choice
from bandshare_protocol.wire.seating import Place, Public


class Call(NamedTuple):
    round: int
    method: str
    arguments: tuple[Any, ...]
    quality: tuple[float, ...]
    result: Any


@dataclass
class Trace:
    world: str
    place: Place
    public: Public
    calls: list[Call]


@dataclass
class Trial:
    """What a rule is given in one pass through the trial worlds."""

    models: tuple[str, ...]
    """Empty for the worlds' own graph games."""
    controls: dict[str, Any]
    """The values or the range that its group gets, beside those that the user set."""
    sensing: bool

    def __str__(self) -> str:
        keys = ["sensing = true"] if self.sensing else []
        keys += [f"a range of {name}" if isinstance(values, dict) else name for name, values in self.controls.items()]
        words = f" under {' and '.join(self.models)}" if self.models else ""
        if keys:
            words += f"{',' if words else ''} given {' and '.join(keys)} in its group"
        return words


@dataclass
class Evidence:
    traces: list[Trace] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    """What was seen to change outside the users."""
    filled: list[str] = field(default_factory=list)
    """What changed there as a cache does. That is a fault only if a result depends on it."""
    unheard: bool = False
    """Whether the rule read `heard` although it does not talk."""
    trials: list[Trial] = field(default_factory=list)

    def add(self, other: "Evidence") -> None:
        self.traces += other.traces
        self.shared += [finding for finding in other.shared if finding not in self.shared]
        self.filled += [finding for finding in other.filled if finding not in self.filled]
        self.unheard |= other.unheard
        self.trials += other.trials


class TracedStation(Station):
    calls: list[Call]

    def start(self, quality: tuple[float, ...]) -> Choice:
        choice = super().start(quality)
        self.calls = [Call(self.place.join, "start", (quality,), quality, choice)]
        return choice

    def step(
        self,
        round_: int,
        throughput: float,
        heard: Sequence[Announcement] = (),
        told: Mapping[str, Any] | None = None,
    ) -> Choice:
        arguments = (round_, throughput, heard, deepcopy(told))
        choice = super().step(round_, throughput, heard, told)
        self.calls.append(Call(round_ + 1, "step", arguments, self.rule.quality, choice))
        return choice

    def announcement(self, round_: int) -> Announcement | None:
        said = super().announcement(round_)
        self.calls.append(Call(round_, "announcement", (round_,), self.rule.quality, said))
        return said


def play_alone(rule: str, given: dict[str, Any], traces: list[Trace]) -> Evidence:
    """One user after another, the last first, each built from its place as an agent is."""
    shared_code = open_rule(rule, Path.cwd(), given).code
    again = []
    for trace in reversed(traces):
        code = shared_code.imported_anew() if shared_code and shared_code.state.written else shared_code
        rule_class = rule_in(code, rule)
        with code_context.inside(code):
            parameters = rule_class.Parameters.model_validate(trace.place.parameters)
        station = Station(trace.place, trace.public, rule_class, parameters, code)
        calls = []
        for call in trace.calls:
            station.rule.quality = call.quality
            calls.append(call._replace(result=getattr(station, call.method)(*call.arguments)))
        again.append(replace(trace, calls=calls))
    return Evidence(again[::-1])


def first_difference(first: Evidence, second: Evidence) -> str | None:
    for one, other in zip(first.traces, second.traces, strict=True):
        for before, after in zip(one.calls, other.calls, strict=True):
            if before.result != after.result:
                verb = "announced" if before.method == "announcement" else "chose"
                return (
                    f"user {one.place.name} {verb} {after.result} in place of {before.result} "
                    f"for round {before.round} ({one.world})"
                )
    return None
