"""Drives one rule through the rounds, and holds it to its contract. Every engine uses the same station."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from random import Random
from typing import Any, TypeVar

from bandshare_agents import arms, own_clock
from bandshare_agents.arms import OnArms, count_arms
from bandshare_agents.own_clock import OnOwnClock, OwnTime
from bandshare_agents.rule import PUBLIC_FACTS, Observation, Rule
from bandshare_protocol.errors import CodeError
from bandshare_protocol.user_code.context import UnrepeatableError, code_context
from bandshare_protocol.user_code.loading import Code
from bandshare_protocol.user_code.tracebacks import described
from bandshare_protocol.validation import suggestion
from bandshare_protocol.wire import recorded_values
from bandshare_protocol.wire.actions import MAX_VALUES, Action, Announcement, Bands, Choice
from bandshare_protocol.wire.seating import Place, Public

Result = TypeVar("Result")


class _Seen(Observation):
    """Starts blank. Filling it in by hand, without a call to __init__, saves a fifth of a sweep's time."""

    __slots__ = ()
    __init__ = object.__init__


class _SeenMore(_Seen):
    """Has room for further fields."""


class Station:
    __slots__ = (
        "arms",
        "band",
        "bands",
        "changed_in",
        "choice",
        "clock",
        "code",
        "last_said",
        "own_rule",
        "place",
        "public",
        "rule",
        "said_in",
    )

    def __init__(
        self,
        place: Place,
        public: Public,
        rule_class: type[Rule],
        parameters: Rule.Parameters,
        code: Code | None = None,
    ) -> None:
        self.code = code
        self.place = place
        self.public = public
        self.bands = public.bands
        self.band = 0
        self.choice: Choice = 0
        self.last_said: tuple[int, tuple[float, ...]] | None = None
        self.said_in = self.changed_in = 0
        try:
            self.rule = rule = self._inside(rule_class) if code else rule_class()
        except (Exception, SystemExit) as error:
            raise self._failure(place.join, error) from error
        rule.parameters = parameters
        rule.rng = Random(place.seed)
        rule.user = place.user
        rule.joined = place.join
        rule.rests_until = 0
        rule.bands = public.bands
        rule.rounds = public.rounds
        rule.payoff = public.payoff
        rule.max_throughput = place.max_throughput
        rule.controls = place.controls or {}
        rule.control_ranges = place.control_ranges or {}
        rule.band_edges = public.band_edges
        if public.users:
            rule.users = public.users
        rule.neighbours = place.neighbours
        rule.weights = place.weights
        self.own_rule = rule
        self.clock: OnOwnClock | None = None
        if place.clock and place.clock[0] > 1:
            self.rule = self.clock = OnOwnClock(rule, OwnTime(*place.clock), place.over_period or {})
        self.arms: OnArms | None = None
        if place.controls and rule.plays_arms:
            rule.bands = count_arms(public.bands, place.controls)
            if rule.bands > public.bands:
                self.rule = self.arms = OnArms(self.rule, public.bands, place.controls)

    def collect_values(self, by_user: dict[int, recorded_values.Values] | None) -> None:
        """Has the rule record its values into `by_user`. Users may share one, so an engine checks it once a round."""
        self.own_rule._values_by_user = by_user

    def start(self, quality: tuple[float, ...]) -> Choice:
        """The choice for the round in which the user joins."""
        if self.code and self.code is not code_context.current:
            return self._inside(Station.start, self, quality)
        self.rule.quality = quality
        try:
            choice = self.rule.start()
            self._check_rest()
            return self._checked(choice, "start")
        except (Exception, SystemExit) as error:
            raise self._failure(self.place.join, error) from error

    def step(
        self,
        round_: int,
        throughput: float,
        heard: Sequence[Announcement] = (),
        told: Mapping[str, Any] | None = None,
    ) -> Choice:
        """Hand the rule the outcome of a round, and return its choice for the next. `told` has the further fields."""
        if round_ < self.rule.rests_until:
            return self.choice
        if (code := self.code) is not None and code is not code_context.current:
            return self._inside(Station.step, self, round_, throughput, heard, told)
        if told is None:
            seen = _Seen()
            seen.sensed = None
        else:
            seen = _SeenMore()
            seen.sensed = told.get("sensed")
            vars(seen).update(told)
        seen.round = round_
        seen.band = self.band
        seen.throughput = throughput
        seen.heard = heard
        try:
            choice = self.rule.choose(seen)
            if code is not None and type(self.rule.rests_until) is not int:
                self._check_rest()
            if type(choice) is int and 0 <= choice < self.bands:
                self.band = self.choice = choice
                return choice
            if code is not None and hasattr(choice, "__index__"):  # as NumPy's argmax returns
                self.band = self.choice = self._band(choice, "choose")
                return self.band
            if self.arms is not None and isinstance(choice, Action) and choice.controls:  # every arm is allowed
                self.band = choice.band  # type: ignore[assignment]
                self.choice = choice
                return choice
            return self._checked(choice, "choose")
        except (Exception, SystemExit) as error:
            raise self._failure(round_, error) from error

    def keep(self, band: int, controls: Mapping[str, float] | None = None) -> None:
        """The user was on this band, whatever it chose. Without `controls`, it stayed as it was."""
        self.band = band
        self.rule.rests_until = 0
        if self.arms:
            self.arms.keep(band, controls)

    def announcement(self, round_: int) -> Announcement | None:
        """What goes on the air in this round, under the user's announcing policy, which counts its own rounds."""
        policy = self.place.announce
        if policy is None:
            return None
        if self.code and self.code is not code_context.current:
            return self._inside(Station.announcement, self, round_)
        now = round_ if self.clock is None else self.clock.turn_to_announce(round_)
        if now is None:
            return None
        try:
            band = self.rule.announce(self.band)
            if self.code and type(self.rule.rests_until) is not int:
                self._check_rest()
            said = (band, ()) if band is self.band else self._checked_announcement(band)
        except (Exception, SystemExit) as error:
            raise self._failure(round_, error) from error
        if said != self.last_said:
            self.last_said = said
            self.changed_in = now
        if policy.is_due(now - self.changed_in, now - self.said_in):
            self.said_in = now
            return Announcement(self.place.user, round_, *said)
        return None

    def _inside(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """Calls a user's rule among its own files."""
        try:
            with code_context.inside(self.code):
                return job(*arguments)
        except UnrepeatableError as error:
            raise CodeError(f"The rule {self.place.rule} failed for user {self.place.name}: {error}") from None

    def _check_rest(self) -> None:
        rest: object = self.rule.rests_until
        if not isinstance(rest, Real) or math.isnan(rest):
            raise ValueError(f"rests_until is {rest!r:.80}. Set it to a round's number, or to 0 for no rest")

    def _checked(self, choice: Any, method: str) -> Choice:
        chosen = choice.band if isinstance(choice, Action) else choice
        bands: Bands
        if isinstance(chosen, tuple) and len(chosen) == 2 and chosen[0] != chosen[1]:
            self.band = self._band(chosen[0], method)
            bands = self.band, self._band(chosen[1], method)
        else:
            self.band = bands = self._band(chosen, method)
        controls = choice.controls if isinstance(choice, Action) else {}
        allowed = self.place.controls or {}
        for name, value in controls.items():
            if name not in allowed:
                raise ValueError(
                    f"{method}() set {name}, and this user has no such control. {suggestion(name, allowed)}"
                )
            if value not in allowed[name]:
                self._check_range(name, value, allowed[name], method)
        self.choice = bands
        if controls:
            self.choice = action = Action(bands)
            action.controls = {name: float(value) for name, value in controls.items()}
        return self.choice

    def _check_range(self, name: str, value: Any, listed: tuple[float, ...], method: str) -> None:
        """A value that is not listed is allowed only inside a range."""
        ranges = self.place.control_ranges or {}
        if name not in ranges:
            raise ValueError(
                f"{method}() set {name}={value!r:.40}, and this user may choose from {list(listed)}. "
                f"List more in its group, as in {name} = [A, B]"
            )
        low, high = ranges[name]
        if not (isinstance(value, Real) and low <= float(value) <= high):
            raise ValueError(
                f"{method}() set {name}={value!r:.40}, and this user may choose a number from {low} to {high}. "
                f'Keep it within self.control_ranges["{name}"], or widen the range in its group'
            )

    def _checked_announcement(self, said: Any) -> tuple[int, tuple[float, ...]]:
        if not isinstance(said, tuple):
            return self._band(said, "announce"), ()
        band, numbers = said
        values = tuple(map(float, numbers))
        if len(values) > MAX_VALUES or not all(map(math.isfinite, values)):
            raise ValueError(f"announce() may add up to {MAX_VALUES} finite numbers, not {values!r:.80}")
        return self._band(band, "announce"), values

    def _band(self, value: Any, method: str) -> int:
        if hasattr(value, "__index__") and 0 <= operator.index(value) < self.bands:
            return int(value)
        raise ValueError(f"{method}() returned {value!r:.80}. A band is a whole number from 0 to {self.bands - 1}")

    def _failure(self, round_: int, error: BaseException) -> CodeError:
        if isinstance(error, AttributeError) and (isinstance(error.obj, Observation) or error.name in PUBLIC_FACTS):
            error.add_note(f'A rule is told only what it asks for. Add "{error.name}" to the `needs` of its class.')
        return CodeError(
            f"The rule {self.place.rule} failed for user {self.place.name} in round {round_}:\n"
            + described(error, self.code, __file__, arms.__file__, own_clock.__file__, recorded_values.__file__)
        )
