"""Whether a scenario fits the file of a trained policy."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from bandshare_agents.learning.layout import SENSED, ActionField, Layout
from bandshare_agents.registry import POLICY
from bandshare_channel.models.common_outcomes import outcomes_under
from bandshare_channel.models.model import Model, OutcomeField
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_protocol.errors import InputError
from bandshare_protocol.world.settings import World

if TYPE_CHECKING:
    from bandshare_agents.learning.network import Network


def network_of(rule: GroupRule) -> "Network | None":
    """That of a group which plays a policy."""
    if rule.name != POLICY:
        return None
    from bandshare_agents.learning.trained import Trained  # it loads onnxruntime

    assert rule.rule_class and issubclass(rule.rule_class, Trained)
    return rule.rule_class.network


def throughput_unit(world: World, model: type[Model]) -> str:
    """It is empty for a share."""
    if world.radio:
        return "Mbit/s" if world.radio.max_mbps else ""
    return "Mbit/s" if world.payoff.band_mbps else model.unit


def shape_of(outcome: OutcomeField, bands: int) -> tuple[Literal["neighbour", "station"] | None, int | None]:
    """What it lists, and its length if that is the same for all users."""
    if outcome.per_neighbour or outcome.per_station:
        return "neighbour" if outcome.per_neighbour else "station", None
    return None, bands if outcome.per_band else 1


def check_policies(rules: Sequence[GroupRule], world: World, model: type[Model], users: int) -> None:
    for index, rule in enumerate(rules):
        if not (network := network_of(rule)):
            continue
        layout = network.layout
        if layout.is_continuous and not rule.table["greedy"]:
            raise InputError(f"groups.{index}.greedy: a continuous action has no chances to draw from. Remove the key.")
        if network.ends_in_softmax and not rule.table["greedy"]:
            raise InputError(f"groups.{index}.greedy: the network gives chances. Export its scores before the softmax.")
        if SENSED in rule.needs and SENSED not in layout.needs:
            raise InputError(f"groups.{index}.sensing: the policy does not observe what it senses. Remove the key.")
        differences = [*_in_the_world(layout, world, model, users), *_in_controls(layout, rule)]
        if differences:
            raise InputError(
                f"groups.{index}.network: {rule.table['network']} does not fit this scenario. "
                f"{' '.join(differences)} Change the scenario, or train a policy on it."
            )


def _in_the_world(layout: Layout, world: World, model: type[Model], users: int) -> Iterator[str]:
    if layout.bands != world.bands:
        yield f"It is for {layout.bands} bands, and there are {world.bands}."
    unit = throughput_unit(world, model)
    if layout.unit not in (None, unit):
        yield f"It observes its throughput {_as(layout.unit)}, and would get it {_as(unit)}."
    outcomes = outcomes_under(model, has_traffic=True)
    for feature in layout.features:
        if feature.name == "user" and len(feature.choices) < users:
            yield f"It observes which of {len(feature.choices):,} users it is, and there are {users:,}."
        if feature.name in layout.needs and feature.name in outcomes:
            trained = feature.listed_by, None if feature.listed_by else feature.length
            if shape_of(outcomes[feature.name], layout.bands) != trained:
                yield f"It observes {feature.name} in another shape than this model gives."


def _as(unit: str | None) -> str:
    return f"in {unit}" if unit else "as a share"


def _in_controls(layout: Layout, rule: GroupRule) -> Iterator[str]:
    for field in layout.chosen_controls:
        values = rule.controls.get(field.name, ())
        offered = ActionField(name=field.name, values=values, is_range=field.name in rule.ranges)
        if offered.is_range:
            fits = (values[0], values[-1]) == (min(field.values), max(field.values))
        else:
            fits = not field.is_range and set(values) == set(field.values)
        if not fits:
            yield f"It chooses {field.name} from {_in_words(field)}, and the group has {_in_words(offered)}."


def _in_words(field: ActionField) -> str:
    if field.is_range:
        return f"{{ low = {field.values[0]:g}, high = {field.values[-1]:g} }}"
    return f"[{', '.join(f'{value:g}' for value in field.values)}]" if field.values else "no such control"
