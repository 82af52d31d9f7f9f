"""The interface of a learning rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import ConfigDict

from bandshare_protocol.validation import Settings
from bandshare_protocol.wire.actions import Announcement, Choice
from bandshare_protocol.wire.recorded_values import Values, add_value
from bandshare_protocol.world.settings import Announcing, Payoff

PUBLIC_FACTS = ("quality", "users")
"""What a rule knows from the start, unless its `needs` leave them out."""
_OUR_RULES = "bandshare_agents.rules."


@dataclass(slots=True)
class Observation:
    """What a user knows about the round that has just ended. It has a further field for each of the rule's `needs`."""

    round: int
    band: int
    throughput: float
    heard: Sequence[Announcement] = ()
    """The announcements that reached this user in the round, sorted by sender. If this user has a period, a sender
    may come several times, with its latest last."""
    sensed: Mapping[int, Sequence[int]] | None = None
    """The bands that each neighbour really used, if the rule needs it or the scenario grants it."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class Rule:
    """How one user picks its bands. Subclass it and write `choose`.

    The attributes below are set before `start`, which is the place to set up state. In a group with a `period`,
    every round that a rule is told of, or names, is one of the user's own: the time from one decision to the next.
    """

    class Parameters(Settings):
        """Subclass this with typed fields, and a scenario's group may set them."""

        model_config = ConfigDict(strict=False)  # so that a TOML list can fill a tuple, and text an enum

    files: ClassVar[tuple[str, ...]] = ()
    """The data files that travel with it, as paths from its own file's folder. Patterns and folders are allowed."""
    talks: ClassVar[bool] = False
    """Whether the rule announces to its neighbours, and hears them."""
    needs: ClassVar[tuple[str, ...]] = PUBLIC_FACTS
    """All that it is told beside its throughput: "quality", "users", "sensed", and any of the model's outcomes."""
    optional_needs: ClassVar[tuple[str, ...]] = ()
    """Outcomes that it is told if the model has them all, and does without otherwise."""
    needs_silence: ClassVar[bool] = False
    """Whether it cannot work unless it may return `Action(band, silent=1)`. Its group then needs no `silent = true`."""
    needs_controls: ClassVar[tuple[str, ...]] = ()
    """The controls that it always sets. It is refused where its user lacks one, as a real radio's does by default."""
    takes_two_bands: ClassVar[bool] = False
    """Whether it returns two bands at once. A model that cannot play that then refuses it before the run."""
    payoff_models: ClassVar[tuple[str, ...]] = ()
    """If it works out payoffs by a formula, the models for which that is right. It is refused under any other and on
    real radios, unless it has `optional_needs` to go by there."""
    quality_is_optional: ClassVar[bool] = False
    """Whether a rule that lists "quality" also runs where that is unknown, and all bands read as equal."""
    moving_defaults: ClassVar[Mapping[str, Any]] = {}
    """Other defaults for some of its parameters, where users move or fading has memory."""
    assumes: ClassVar[tuple[str, ...]] = ()
    """What its steps rely on, such as "enough-bands". A comparison marks it in a world where that does not hold."""
    plays_arms: ClassVar[bool] = False
    """Whether it takes every choice that its group allows for a band: each band at each power, say. `bands` then
    counts these arms, and `seen.band` and what it returns are arms. For a rule that goes by reward alone."""
    announcing: ClassVar[Announcing] = Announcing.model_construct(on="every-round")
    """When it announces, unless the scenario says otherwise."""

    parameters: Parameters
    rng: Random
    """This user's own seeded stream. Any other randomness breaks "one seed, one result"."""
    user: int
    joined: int
    """The round in which this user first transmits."""
    users: int
    bands: int
    band_edges: list[list[float]] | None
    """Each band's [low, high] in hertz, if the scenario gives them."""
    rounds: int
    payoff: Payoff
    quality: tuple[float, ...]
    """The public quality y of each band in the coming round. It sums to 1."""
    neighbours: tuple[int, ...]
    """In rising order. Empty unless the rule talks or senses."""
    weights: tuple[float, ...]
    """The weight of the edge to each of `neighbours`."""
    max_throughput: float
    """The most that a round can pay this user."""
    controls: Mapping[str, tuple[float, ...]]
    """For each control of the model, the values that an Action may give it, in the scenario's order. Where a choice
    gives none, the model's default holds if it is allowed, and otherwise the highest. A range has its rising levels."""
    control_ranges: Mapping[str, tuple[float, float]]
    """The low and the high end of each control that its group gives as a range. Any number between them is allowed."""
    rests_until: int
    """A rule with nothing to learn for a while may set this. It then keeps its choice, and `choose` is next called
    at the end of that round. This only saves time."""
    _values_by_user: dict[int, Values] | None = None
    """Where an engine that keeps recorded values collects those of the coming round."""

    def __init_subclass__(cls, **arguments: Any) -> None:
        """A user's subclass of a built-in rule may read more than its parent, so it too is told the public facts."""
        super().__init_subclass__(**arguments)
        declarer = next(parent for parent in cls.__mro__ if "needs" in vars(parent))
        if declarer.__module__.startswith(_OUR_RULES) and not cls.__module__.startswith(_OUR_RULES):
            cls.needs = tuple(dict.fromkeys((*PUBLIC_FACTS, *cls.needs)))
            cls.quality_is_optional = True
        parent = cls.__mro__[1]
        if parent.__module__.startswith(_OUR_RULES) and not cls.__module__.startswith(_OUR_RULES):
            cls._extend_built_in(parent)

    @classmethod
    def _extend_built_in(cls, parent: Any) -> None:
        """The subclass may take a band for a band, and may declare parameters without naming those of its parent."""
        cls.plays_arms = vars(cls).get("plays_arms", False)
        own = cls.Parameters
        if issubclass(own, Rule.Parameters) and not issubclass(own, parent.Parameters):
            names = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.Parameters"}
            bases = (parent.Parameters,) if own is Rule.Parameters else (own, parent.Parameters)
            cls.Parameters = type("Parameters", bases, names)  # type: ignore[misc, assignment]

    @classmethod
    def assumes_with(cls, parameters: Any) -> tuple[str, ...]:
        """Override this if what the rule assumes depends on its parameters."""
        return cls.assumes

    @classmethod
    def uses_with(cls, parameters: Any) -> tuple[str, ...]:
        """Override this if its parameters make it use further outcomes. It is told those that the model has."""
        return ()

    @classmethod
    def announcing_with(cls, parameters: Any, policy: Announcing) -> Announcing:
        """Override this if its parameters add to the policy, which is the group's or else `announcing`."""
        return policy

    def start(self) -> Choice:
        """Return the first band."""
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> Choice:
        """Learn from a round, and return the band for the next."""
        raise NotImplementedError(f"{type(self).__name__} needs a method choose(self, seen) that returns a band")

    def announce(self, band: int) -> int | tuple[int, Sequence[float]]:
        """What to tell the neighbours in a round spent on `band`: a band, or a band and up to 32 numbers."""
        return band

    def record_value(self, label: str, value: float | Sequence[float]) -> None:
        """Save a number, or a list of numbers, in the run's folder, under the round that is being chosen for.

        Call it from `start`, `choose` or `announce`. No other user sees the value. In a sweep it does nothing.
        """
        if self._values_by_user is not None:
            add_value(self._values_by_user.setdefault(self.user, {}), label, value)
