"""A scenario's traffic: what it needs of the rest of the scenario, and each user's flow of packets."""

from collections.abc import Iterator

import numpy as np

from bandshare_channel.arrays import Floats, Ints, Numbers
from bandshare_channel.models import find_model
from bandshare_channel.models.common_outcomes import ACCESS_DELAY, QUEUE_OUTCOMES
from bandshare_channel.models.model import Model
from bandshare_channel.network import model_parameters
from bandshare_channel.world.arrivals import FLOW, MBPS
from bandshare_experiment.scenario.tables import DEMAND, Group, Scenario
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.user_code.loading import FileCode
from bandshare_protocol.world.settings import Payoff

USUAL_BUFFER_PACKETS = 10_000
MOST_QUEUED_PACKETS = 20_000_000
MOST_PACKETS_IN_A_ROUND = 1_000_000
"""Both are for all users together."""


def check_traffic(scenario: Scenario, model: type[Model], source: str) -> None:
    for key, fault in _faults(scenario, model):
        raise InputError(f"{source}: {key}: {fault}")


def _faults(scenario: Scenario, model: type[Model]) -> Iterator[tuple[str, str]]:
    name = scenario.payoff.model
    band_mbps = scenario.payoff.band_mbps
    if not any(group.traffic for group in scenario.groups):
        if band_mbps:
            yield "payoff.band_mbps", "only traffic uses it. Give a group traffic, or remove the key."
        return
    if not scenario.round_seconds:
        yield "round_ms", "traffic needs the length of a round. Add it, such as 20."
    if scenario.stop:
        yield "stop", "a world with traffic never stands still. Remove [stop], or the traffic."
    if scenario.radio:
        yield "radio", "real radios send their own packets. Remove [radio], or the traffic."
    if band_mbps and model.unit == MBPS:
        yield "payoff.band_mbps", f"{name} gives its rates in {MBPS} already. Remove the key."
    if not band_mbps and model.unit not in ("", MBPS):
        yield (
            "payoff.band_mbps",
            f"traffic is in {MBPS}, and {name} pays in {model.unit}. Give the {MBPS} of 1 of those.",
        )
    for taken in sorted({*QUEUE_OUTCOMES, ACCESS_DELAY} & {*model.outcomes(), *model.controls}):
        yield "payoff.model", f"with traffic, bandshare has a field named '{taken}'. Rename the model's."
    for index, group in enumerate(scenario.groups):
        if group.traffic and DEMAND in group.parameters:
            yield f"groups.{index}.{DEMAND}", "traffic already says how much these users send. Remove one of the two."


def flows_of(scenario: Scenario, code: FileCode | None, group_of: Ints, leave: Ints, source: str) -> Numbers | None:
    """For `Site.traffic`. None if no group has any.

    `code` is that of a user's own model. `leave` has each user's first round off the air.
    """
    with_traffic = np.array([group.traffic is not None for group in scenario.groups])[group_of]
    if not with_traffic.any():
        return None
    assert scenario.round_seconds
    round_ms = scenario.round_seconds * 1000
    usual_buffer = min(USUAL_BUFFER_PACKETS, MOST_QUEUED_PACKETS // int(with_traffic.sum()))
    flows = np.array([_flow(group, usual_buffer) for group in scenario.groups], FLOW)[group_of]
    flows["until_ms"] = leave * round_ms
    flows["extra_ms"][with_traffic] = _extra_delays(scenario.payoff, code, flows["packet_bits"][with_traffic], source)

    def refuse_over(limit: int, by_user: Numbers, what: str, cure: str) -> None:
        if by_user.sum() > limit:
            key = f"groups.{group_of[by_user.argmax()]}.traffic"
            raise InputError(f"{source}: {key}: {by_user.sum():,.0f} {what}, and the limit is {limit:,}. {cure}")

    in_a_round = flows["packets_per_ms"] * np.maximum(round_ms, flows["every_ms"])
    cure = "Use a shorter round_ms, larger packets or a lower load."
    refuse_over(MOST_PACKETS_IN_A_ROUND, in_a_round, "packets may arrive in one round", cure)
    refuse_over(MOST_QUEUED_PACKETS, flows["buffer_packets"], "packets fit in the queues", "Lower buffer_packets.")
    return flows


def _extra_delays(payoff: Payoff, code: FileCode | None, packet_bits: Floats, source: str) -> Floats:
    model = find_model(payoff.model, code)
    where = f"{source}: payoff.model: extra_delay_ms() of {payoff.model}"
    cure = "Make it a classmethod that returns a finite number, or one for each of packet_bits."
    with code_context.inside(code):
        parameters = model_parameters(model, payoff, source)
        try:
            delays = np.full(len(packet_bits), model.extra_delay_ms(parameters, packet_bits), np.float64)
        except Exception as error:  # it may be a user's
            raise InputError(f"{where} failed with {error!r:.200}. {cure}") from None
    if not np.isfinite(delays).all():
        raise InputError(f"{where} gave {delays[~np.isfinite(delays)][0]}. {cure}")
    return delays


def _flow(group: Group, usual_buffer: int) -> tuple[float, ...]:
    """In the order of FLOW. Its last two fields go by the model and by the user."""
    traffic = group.traffic
    if traffic is None:
        return 0, 0, 0, np.inf, 0, 0, 0
    return (
        traffic.packet_bits,
        traffic.packets_per_ms,
        traffic.every_ms or 0,
        traffic.deadline_ms or np.inf,
        traffic.buffer_packets or usual_buffer,
        0,
        0,
    )
