"""The interface of a channel model."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Literal, TypeVar, get_args

import numpy as np
from pydantic import ConfigDict

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints, Numbers, on_own_band
from bandshare_channel.controls import Control
from bandshare_channel.draws import Rng, stream
from bandshare_channel.models.slots.senders import DrawnSlots
from bandshare_channel.world.site import Site
from bandshare_protocol.validation import Settings
from bandshare_protocol.wire.seating import OverPeriod

Method = TypeVar("Method", bound=Callable[..., Numbers])
Fold = Literal["last", "mean", "total"]


@dataclass(frozen=True)
class OutcomeField:
    """What `outcome` declares."""

    per_band: bool
    per_neighbour: bool
    over_period: OverPeriod | None
    metric: Fold | None
    out_of_range: float
    per_station: bool = False

    @property
    def is_list(self) -> bool:
        return self.per_band or self.per_neighbour or self.per_station


@dataclass(frozen=True)
class OutcomeMetric:
    fold: Fold
    definition: str
    """The first line of the method's docstring, if it has one."""


@dataclass(frozen=True)
class ModelTraits:
    """What results must know of a model without running it. A run's folder keeps this."""

    has_expected: bool = True
    keeps_state: bool = False
    """Whether it has `step`."""
    metrics: Mapping[str, OutcomeMetric] = field(default_factory=dict)


def outcome(
    per_band: bool = False,
    per_neighbour: bool = False,
    *,
    per_station: bool = False,
    over_period: OverPeriod | None = None,
    metric: Fold | None = None,
    out_of_range: float = 0,
) -> Callable[[Method], Method]:
    """Marks a method as a field of the outcome, which a rule is told if it names it in `needs`.

    The method takes what `expected` does, with the round's own availability, and is read after `step`. It returns
    [user], or [user, band], or a value for each of `graph.links`, which a rule gets as a list in the order of its
    neighbours. A neighbour who has moved out of range then has the value `out_of_range`. With `per_station` it
    returns [station], and a rule gets a list for its own stations.

    `over_period` is what a user who decides once in several rounds is told: their "mean", or the "last" value.
    By default it is the mean of floats, the last of whole numbers, and whether a flag was ever set.

    With `metric`, it is also a metric: each user's "last" value, "mean" or "total", averaged over the users.
    """
    if over_period not in (None, *get_args(OverPeriod)):
        raise ValueError(f'over_period is {over_period!r:.40}. Give "mean" or "last", or leave it out')
    if metric not in (None, *get_args(Fold)):
        raise ValueError(f'metric is {metric!r:.40}. Give "last", "mean" or "total", or leave it out')
    if per_station and (per_band or per_neighbour):
        raise ValueError("per_station gives one number for each station. Remove per_band and per_neighbour")
    declared = OutcomeField(per_band, per_neighbour, over_period, metric, out_of_range, per_station)
    if metric and declared.is_list:
        raise ValueError("A metric needs one number for each user. Make it an outcome of its own")

    def mark(method: Method) -> Method:
        method.outcome_field = declared  # type: ignore[attr-defined]
        return method

    return mark


class Model:
    """What users get from everyone's actions. Subclass it, and write `step`, `expected` or both.

    Arrays have an entry for each user, also for one who is off the air. What is returned for that one counts as 0.
    """

    class Parameters(Settings):
        """Subclass this with typed fields, and a scenario's [payoff] may set them."""

        model_config = ConfigDict(strict=False)

    files: ClassVar[tuple[str, ...]] = ()
    """The data files that travel with it, as paths from its own file's folder. Patterns and folders are allowed."""
    controls: ClassVar[dict[str, Control]] = {}
    unit: ClassVar[str] = ""
    """Of a throughput."""
    propagates: ClassVar[bool] = False
    """Whether it goes by `network.gains`. A scenario then has a [propagation], by default if need be."""
    availability_by_user: ClassVar[bool] = False
    """Whether it takes the availability as [user, band]. A model with `step` needs that where users differ in it."""
    serves_stations: ClassVar[bool] = False
    """Whether it plays users that have several stations. `network.gains.at_stations` has the gains to those."""
    bonds_channels: ClassVar[bool] = False
    """Whether its parameter `standard` and its control `width_mhz` are Wi-Fi's. They are then checked as such."""

    by_slots = False
    """Whether its rounds come from `play_slots`. Only built-in models set it, in the worlds that need it."""

    def __init__(self, network: Site, parameters: Any) -> None:
        self.network = network
        self.graph = network.graph
        self.parameters = parameters
        if (controls := self.controls_with(parameters)) is not self.controls:
            vars(self)["controls"] = controls
        self.users = network.graph.size
        self.bands = network.world.bands
        self.slots = network.world.spectrum.slots
        self.local: Floats | None = None
        """[user, band]: the share of the availability that local primaries leave."""
        self.false_alarm = 0.0
        if not network.own_model:  # a user's own need not heed these two, as it is given each user's availability
            self.local = network.local.idle if network.local else None
            self.false_alarm = network.world.spectrum.false_alarm
        self.start()

    @cached_property
    def rng(self) -> np.random.RandomState:
        """The model's own seeded stream, for `start` and `step`."""
        return stream(self.network.world.seed, "model")

    def start(self) -> None:
        """The place to set up state, and to work out what stays the same while the users stand still."""

    def step(self, round: int, availability: Floats, actions: Actions) -> Floats:
        """Each user's throughput. It is called once in every round, in order, so it may keep state on `self`."""
        raise NotImplementedError

    def expected(self, availability: Floats, actions: Actions) -> Floats:
        """Each user's mean throughput in a round, if band b is free in the share `availability[b]` of the slots.

        It must be a pure function, since it is also asked about rounds that are never played.
        """
        raise NotImplementedError

    @property
    def shares_rounds(self) -> bool:
        """Whether a link with few packets leaves the rest of the round to others. `step` can be asked only once."""
        return not self.defines("step")

    @property
    def has_access_delay(self) -> bool:
        """Whether packets wait for their link's turn for longer than its rate tells."""
        return False

    def access_delay_ms(self, availability: Floats, actions: Actions) -> Floats:
        """That wait, for each user. It is added to `extra_delay_ms`, and must be a pure function."""
        raise NotImplementedError

    def scale_of_a_round(self, availability: Floats, free_shares: Floats) -> float:
        """Given a round's free shares, its mean payoffs are this many times `expected` at those shares."""
        return 1.0

    def measured(self, availability: Floats, free_slots: Ints, actions: Actions, rng: np.random.RandomState) -> Floats:
        """What each user really got from the round's free slots. Its mean should be `expected`."""
        return self.expected(free_slots / self.slots, actions)

    def play_slots(
        self, free_slots: Ints, actions: Actions, left: Floats | None, rng: Rng
    ) -> tuple[Floats, DrawnSlots]:
        """As `measured`, where those who send differ from slot to slot. Each user has the share `left` for data."""
        raise NotImplementedError

    def station_shares(self, availability: Floats, actions: Actions) -> Floats:
        """[station]: the share of its user's throughput that each gets. It is read after `step`, like an outcome."""
        return 1 / np.diff(self.graph.first_stations)[self.graph.station_owners]

    def alternatives(self, availability: Floats, actions: Actions) -> Floats | None:
        """[user, band]: the most that each user could expect on each band, if it alone moved.

        Left out, every move is tried through `expected`.
        """
        return None

    def anybody_gains(self, availability: Floats, actions: Actions, payoffs: Floats) -> bool | None:
        """Whether some user could expect more if it alone moved. Left out, `alternatives` tell."""
        return None

    def optimum(self, availability: Floats, on_air: Bools) -> Actions | None:
        """The actions with the greatest welfare. Left out, they are searched for, and marked as not proven."""
        return None

    def welfare_bound(self, availability: Floats, on_air: Bools) -> float | None:
        """A welfare that no actions exceed."""
        return None

    def max_throughput(self) -> Floats | float:
        """The most that a round can pay each user. Rules are told it."""
        return 1.0

    def connected(self) -> Bools:
        """The users whom somebody else can affect."""
        return np.ones(self.users, np.bool_)

    def unheeded(self) -> Iterator[tuple[str, str]]:
        """Each key of the scenario that this model would ignore, with what to do instead."""
        if self.network.world.payoff.mac != "equal" and "mac" not in self.Parameters.model_fields:
            yield "payoff.mac", 'only the congestion model has a MAC. Remove it, or set payoff.model = "congestion".'

    @outcome()
    def free(self, availability: Floats, actions: Actions) -> Floats:
        """The share of the round in which the user found its band free of primaries."""
        return on_own_band(availability, actions.band)

    @classmethod
    def controls_with(cls, parameters: Any) -> dict[str, Control]:
        """Override this if a control's default depends on the parameters. An instance's `controls` are these."""
        return cls.controls

    @classmethod
    def extra_delay_ms(cls, parameters: Any, packet_bits: Floats) -> Floats | float:
        """With traffic: how long after it leaves its queue a packet of each size is delivered.

        It is negative where the link's rate pays for something that follows the delivery, such as an acknowledgement.
        """
        return 0.0

    @classmethod
    @lru_cache(16)
    def outcomes(cls) -> Mapping[str, OutcomeField]:
        declared = {name: getattr(getattr(cls, name), "outcome_field", None) for name in dir(cls)}
        return {name: each for name, each in declared.items() if each}

    @classmethod
    def defines(cls, method: str) -> bool:
        """Whether it has its own version of this optional method."""
        own = getattr(cls, method)
        return callable(own) and own is not getattr(Model, method)

    @classmethod
    def traits(cls) -> ModelTraits:
        metrics = {
            name: OutcomeMetric(each.metric, inspect.cleandoc(getattr(cls, name).__doc__ or "").partition("\n")[0])
            for name, each in cls.outcomes().items()
            if each.metric
        }
        return ModelTraits(cls.defines("expected"), cls.defines("step"), metrics)
