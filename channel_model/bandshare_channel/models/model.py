"""The interface of a channel model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, get_args

import numpy as np
from pydantic import ConfigDict

from bandshare_channel.arrays import Bools, Floats, Ints, Numbers, on_own_band
from bandshare_channel.block import Actions
from bandshare_protocol.validation import Settings
from bandshare_protocol.wire.seating import OverPeriod

if TYPE_CHECKING:
    from bandshare_channel.draws import Rng
    from bandshare_channel.models.slots.senders import DrawnSlots
    from bandshare_channel.network import Network

Method = TypeVar("Method", bound=Callable[..., Numbers])


@dataclass(frozen=True)
class Control:
    """A field of an action beside the band, such as a power. A scenario's group lists the values that it may take."""

    default: float
    low: float = -np.inf
    high: float = np.inf
    choices: tuple[float, ...] = ()
    """If given, the only values that it takes. A rule may then choose any of them, unless its group lists fewer."""


def outcome(
    per_band: bool = False, per_neighbour: bool = False, *, over_period: OverPeriod | None = None
) -> Callable[[Method], Method]:
    """Marks a method as a field of the outcome, which is worked out only for rules that name it in `needs`.

    The method takes what `expected` does, with the round's own availability. It returns [user], or [user, band],
    or a value for each of `graph.links`, which a rule gets as a list in the order of its neighbours.

    `over_period` is what a user who decides once in several rounds is told: their "mean", or the "last" value.
    By default it is the mean of floats, the last of whole numbers, and whether a flag was ever set.
    """
    if over_period not in (None, *get_args(OverPeriod)):
        raise ValueError(f'over_period is {over_period!r:.40}. Give "mean" or "last", or leave it out')

    def mark(method: Method) -> Method:
        method.per_band, method.per_neighbour = per_band, per_neighbour  # type: ignore[attr-defined]
        method.over_period = over_period  # type: ignore[attr-defined]
        return method

    return mark


class Model:
    """What users get from everyone's actions. Subclass it and write `expected`. The other methods are optional.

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

    by_slots = False
    """Whether its rounds come from `play_slots`. Only built-in models set it, in the worlds that need it."""

    def __init__(self, network: "Network", parameters: Any) -> None:
        self.network, self.parameters, self.graph = network, parameters, network.graph
        self.users, self.bands, self.slots = network.graph.size, network.world.bands, network.world.spectrum.slots
        self.local: Floats | None = None
        """[user, band]: the share of the availability that local primaries leave."""
        self.false_alarm = 0.0
        if not network.own_model:  # a user's own need not heed these two, as `Game` gives it each user's availability
            self.local = network.local.idle if network.local else None
            self.false_alarm = network.world.spectrum.false_alarm
        self.start()

    def start(self) -> None:
        """The place to work out whatever stays the same in every round."""

    def expected(self, availability: Floats, actions: Actions) -> Floats:
        """Each user's mean throughput in a round, if band b is free in the share `availability[b]` of the slots."""
        raise NotImplementedError(f"{type(self).__name__} needs a method expected(self, availability, actions)")

    def measured(self, availability: Floats, free_slots: Ints, actions: Actions, rng: np.random.RandomState) -> Floats:
        """What each user really got from the round's free slots. Its mean should be `expected`."""
        return self.expected(free_slots / self.slots, actions)

    def play_slots(
        self, free_slots: Ints, actions: Actions, left: Floats | None, rng: "Rng"
    ) -> tuple[Floats, "DrawnSlots"]:
        """As `measured`, where those who send differ from slot to slot. Each user has the share `left` for data."""
        raise NotImplementedError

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
    def outcomes(cls) -> dict[str, bool]:
        """The fields of the outcome, and whether each is a list: of a value for every band, or every neighbour."""
        marked = {name: getattr(cls, name) for name in dir(cls) if hasattr(getattr(cls, name), "per_band")}
        return {name: method.per_band or method.per_neighbour for name, method in marked.items()}
