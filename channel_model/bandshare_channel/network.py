"""A site with the code that plays on it, and its form inside the channel model's orders."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from bandshare_channel.arrays import pack_arrays, unpack_arrays
from bandshare_channel.controls import Control
from bandshare_channel.game.game import Game
from bandshare_channel.game.own_game import OwnGame
from bandshare_channel.models import find_model
from bandshare_channel.models.model import Model, ModelTraits
from bandshare_channel.world.central_groups import arrays_of_groups, groups_of_arrays
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.roster import Roster
from bandshare_channel.world.site import Site
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.user_code.loading import FileCode
from bandshare_protocol.validation import validate
from bandshare_protocol.wire.messages import ChannelOrders
from bandshare_protocol.world.settings import Payoff


@dataclass(frozen=True)
class Network(Site):
    """All that the physics of a run depends on. No code is loaded for a run that is opened from its folder."""

    code: FileCode | None = None
    """A user's own channel model."""
    mobility_code: FileCode | None = None
    traits: ModelTraits = field(default_factory=ModelTraits)

    def __post_init__(self) -> None:
        if self.traffic is not None:  # with queues between them, the model's `expected` is not what users can expect
            object.__setattr__(self, "traits", replace(self.traits, has_expected=False))

    @property
    def judged_live(self) -> bool:
        """A model's state is gone afterwards."""
        return super().judged_live or self.traits.keeps_state

    @cached_property
    def pays_as_expected(self) -> bool:
        return super().pays_as_expected and not self.traits.keeps_state

    @cached_property
    def game(self) -> Game:
        """For questions about the model."""
        return self.new_game()

    def new_game(self) -> Game:
        payoff = self.world.payoff
        code = self.code.for_one_run("model") if self.code else None
        model = find_model(payoff.model, code)

        def build() -> Model:
            return model(self, model_parameters(model, payoff, "scenario"))

        game = OwnGame(build, payoff.model, code) if code else Game(build, payoff.model)
        if not self.traits.has_expected:  # no question then depends on its state, and `start` may be slow
            vars(self).setdefault("game", game)
        return game


def model_parameters(model: type[Model], payoff: Payoff, source: str) -> Model.Parameters:
    mac = {"mac": payoff.mac} if "mac" in model.Parameters.model_fields else {}
    return validate(model.Parameters, mac | payoff.parameters, source, "payoff")


def model_controls(payoff: Payoff, code: FileCode | None = None) -> dict[str, Control]:
    """Those of a checked [payoff]'s model, with the defaults that its parameters give."""
    model = find_model(payoff.model, code)
    if model.controls_with.__func__ is Model.controls_with.__func__:  # type: ignore[attr-defined]
        return model.controls
    with code_context.inside(code):
        return model.controls_with(model_parameters(model, payoff, "scenario"))


def pack_network(network: Network, roster: Roster) -> str:
    graph = network.graph
    arrays: dict[str, Any] = {
        "edges": None if graph.complete else graph.edges,
        "weights": graph.weights,
        "positions": graph.positions,
        "replay": network.replay,
        "fixed": network.fixed,
    }
    arrays |= network.link_arrays()
    arrays |= roster.arrays | arrays_of_groups(roster.central)
    arrays |= {f"needs.{name}": users for name, users in roster.needs.items()}
    arrays |= {f"controls.{name}": values for name, values in network.controls.items()}
    return pack_arrays(arrays, compress=True)


def unpack_network(
    orders: ChannelOrders, code: FileCode | None = None, mobility_code: FileCode | None = None
) -> tuple[Network, Roster]:
    arrays: dict[str, Any] = unpack_arrays(orders.arrays)

    def table(name: str) -> dict[str, Any]:
        return {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{name}.")}

    graph = Graph(len(orders.names), arrays.get("edges"), arrays.get("weights"), orders.names, arrays.get("positions"))
    traits = find_model(orders.world.payoff.model, code).traits()
    network = Network(
        orders.world,
        graph,
        arrays.get("replay"),
        table("controls"),
        fixed=arrays.get("fixed"),
        code=code,
        mobility_code=mobility_code,
        traits=traits,
    )
    roster = Roster(arrays["join"], arrays["leave"], arrays["talks"], arrays["knows_quality"], table("needs"))
    roster.central = groups_of_arrays(arrays)
    return network.having(arrays), roster
