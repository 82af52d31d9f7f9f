"""A station that notes what its rule reads, looks for and sets, and which check it fails."""

import sys
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, ClassVar

from bandshare.rule_check import checks
from bandshare.rule_check.traces import TracedStation
from bandshare_agents import arms
from bandshare_agents.rule import PUBLIC_FACTS, Observation
from bandshare_agents.station import Station
from bandshare_protocol.errors import CodeError
from bandshare_protocol.wire.actions import Action, Choice
from bandshare_protocol.wire.controls import POWER

_READ_EVERY_FIELD = ("__repr__", "__eq__", "_asdict_inner", "_astuple_inner", "replace", "_replace", "copy", "deepcopy")
_CHECK_OF = {
    Station._checked_announcement.__code__: checks.ANNOUNCEMENTS,
    Station._band.__code__: checks.BANDS,
    Station._checked.__code__: checks.CONTROLS,
}
"""By the method that refused a value. One calls another, so the first of these in a traceback counts."""


@dataclass
class Notes:
    """Of one trial."""

    read: set[str] = field(default_factory=set)
    """Fields of `seen`."""
    controls: set[str] = field(default_factory=set)
    """Those that the rule set or looked for, and its user did not have."""
    ranges: set[str] = field(default_factory=set)
    """The controls whose range it looked for in vain, or that it set to a value which was not listed."""
    failed_check: str = checks.RUNS


class _NotedObservation(Observation):
    def __getattribute__(self, name: str) -> Any:
        if sys._getframe(1).f_code.co_name not in _READ_EVERY_FIELD:
            NotingStation.notes.read.add(name)
        return super().__getattribute__(name)


class _NotedControls(Mapping[str, Any]):
    """Adds to `missed` each name that is looked for in vain."""

    def __init__(self, controls: Mapping[str, Any], missed: set[str]) -> None:
        self._controls = controls
        self._missed = missed

    def __getitem__(self, name: str) -> Any:
        if name not in self._controls:
            self._missed.add(name)
        return self._controls[name]

    def __iter__(self) -> Iterator[str]:
        if not self._controls:  # the rule would take any control, and this is the usual one
            self._missed.add(POWER)
        return iter(self._controls)

    def __len__(self) -> int:
        return len(self._controls)

    def __getattr__(self, name: str) -> Any:
        """The engines give a dict, so a rule may have come to use its other methods."""
        return getattr(object.__getattribute__(self, "_controls"), name)

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}


class NotingStation(TracedStation):
    notes: ClassVar[Notes] = Notes()

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        rule = self.own_rule
        rule.controls = _NotedControls(rule.controls, self.notes.controls)
        rule.control_ranges = _NotedControls(rule.control_ranges, self.notes.ranges)
        choose = self.rule.choose

        def noting(seen: Observation) -> Any:
            noted = _NotedObservation(seen.round, seen.band, seen.throughput, seen.heard, seen.sensed)
            object.__getattribute__(noted, "__dict__").update(getattr(seen, "__dict__", {}))
            return choose(noted)

        vars(self.rule)["choose"] = noting

    def _checked(self, choice: Any, method: str) -> Choice:
        if isinstance(choice, Action):
            self.notes.controls.update(choice.controls.keys() - (self.place.controls or {}).keys())
        return super()._checked(choice, method)

    def _check_range(self, name: str, value: Any, listed: tuple[float, ...], method: str) -> None:
        self.notes.ranges.add(name)
        super()._check_range(name, value, listed, method)

    def _failure(self, round_: int, error: BaseException) -> CodeError:
        self.notes.failed_check = _check_failed_by(error)
        return super()._failure(round_, error.with_traceback(_without_this_file(error.__traceback__)))


def _check_failed_by(error: BaseException) -> str:
    if isinstance(error, AttributeError) and (isinstance(error.obj, Observation) or error.name in PUBLIC_FACTS):
        return checks.DECLARED
    called = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    if called and called[-1].co_filename == arms.__file__:
        return checks.BANDS
    return next((check for method, check in _CHECK_OF.items() if method in called), checks.RUNS)


def _without_this_file(trace: TracebackType | None) -> TracebackType | None:
    """So that the user sees the traceback that a run would give."""
    kept = []
    while trace:
        if trace.tb_frame.f_code.co_filename != __file__:
            kept.append(trace)
        trace = trace.tb_next
    for each in reversed(kept):
        trace = TracebackType(trace, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return trace
