"""Draws small valid scenarios from all the keys. The parts are in drawing/."""

from hypothesis import strategies as st

from tests.laws.case import CONGESTION, MODELS, OWN_MODEL, PLACES, Case, User
from tests.laws.drawing.choices import CHANGING_GAINS, FEATURES, MOVEMENT, TRAFFIC, Choices, keys
from tests.laws.drawing.groups import PRICES, add_groups
from tests.laws.drawing.mobility import add_mobility
from tests.laws.drawing.spectrum import add_spectrum
from tests.laws.drawing.topology import add_placed_primaries, add_propagation, add_stations, add_topology
from tests.laws.variants import with_state

MACS = ["equal", "contention", "aloha", "csma", "collision"]


@st.composite
def cases(draw, models=MODELS, rounds=24, learning=True, seeded_users=True, least_bands=1, having=(), without=()):
    """A case has the features in `having`, none of those in `without`, and each of the others by chance.

    Without `learning`, no user's choice depends on the world or on what it got.

    Without `seeded_users`, nothing about a user goes by its number: no drawn place, way, shadowing, fade with memory,
    clock or packet.
    """
    choose = Choices(draw, draw(st.sampled_from(models)), rounds, learning, seeded_users)
    choose.users = choose.one_of(2, 3, 4)
    choose.bands = choose.one_of(*range(least_bands, 4))
    choose.features = _features(choose, having, without)
    case = Case(_general_tables(choose), [User({}) for _ in range(choose.users)])
    if case.get("payoff.standard") == "802.11ax" and choose.one_of(False, True, True):
        choose.bands = choose.one_of(2, 3, 4)
        choose.widths = (20, 40, 80) if choose.bands == 4 else (20, 40)
    add_spectrum(choose, case)
    add_topology(choose, case)
    if MOVEMENT in choose.features:
        add_mobility(choose, case)
    add_stations(choose, case)
    if not choose.widths:
        add_placed_primaries(choose, case)
    if choose.is_radio:
        add_propagation(choose, case)
    add_groups(choose, case)
    if case.get("topology.path") == PLACES:
        case.lists_fixed_users = choose.one_of(False, True)
    if any("announce" in user.group or user.group["rule"] == PRICES for user in case.users):
        case.tables["peer_links"] = _peer_links(choose, case)
    may_stop = not (choose.features or case.states or any("age" in user.group for user in case.users))
    if may_stop and choose.sometimes(True):
        case.tables["stop"] = {"beta": choose.one_of(0.0, 0.1)}
    return case


def still_cases(models=MODELS, **options):
    return cases(models, without=FEATURES, **options)


def changing_cases(models=MODELS, **options):
    """Something changes in every round: places, gains, queues or the model's own state."""
    kinds = [cases(models, having=[feature], **options) for feature in (MOVEMENT, TRAFFIC)]
    if radio_models := [model for model in models if model in ("sinr", "wifi")]:
        kinds.append(cases(radio_models, having=[CHANGING_GAINS], **options))
    if OWN_MODEL in models:
        kinds.append(cases([OWN_MODEL], **options).map(with_state))
    return st.one_of(kinds)


def _features(choose, having, without):
    possible = [MOVEMENT, *choose.if_seeded(TRAFFIC)]
    if choose.is_radio:
        possible.append(CHANGING_GAINS)
    return tuple(each for each in possible if each in having or (each not in without and choose.rarely(True)))


def _general_tables(choose):
    return keys(
        rounds=choose.rounds,
        seed=choose.draw(st.integers(0, 999)),
        payoff=_payoff(choose),
        round_ms=choose.one_of(20, 300) if choose.features else choose.sometimes(20),
        prices=keys(air_bit=choose.sometimes(0.001), switch=choose.sometimes(0.5)),
        metrics={
            "optimum": choose.one_of(False, False, False, True),
            "objective": choose.one_of("sum", "sum", "proportional", "worst"),
        },
    )


def _payoff(choose):
    payoff = {"model": choose.model}
    if choose.model == CONGESTION:
        payoff["mac"] = choose.one_of(*MACS)
    if choose.model == "sinr":
        payoff |= keys(rate=choose.sometimes("802.15.4", "shannon", "802.15.4"))
    if choose.model == "sinr" and payoff.get("rate") != "802.15.4":
        payoff |= keys(gap_db=choose.sometimes(6), max_sinr_db=choose.sometimes(12, 30))
    if choose.model == "wifi":
        payoff |= keys(carrier_sense_dbm=choose.sometimes(-62), sensitivity_dbm=choose.sometimes(-70))
        payoff |= keys(standard=choose.one_of(None, "802.11ax", "802.11ax", "802.11a"))
        payoff |= keys(other_channel_dbm=choose.rarely(-60))
    if TRAFFIC in choose.features and not choose.is_radio:
        payoff |= keys(band_mbps=choose.sometimes(12))
    return payoff


def _peer_links(choose, case):
    table = keys(delay=choose.sometimes(1, 2))
    table |= choose.one_of({}, {"loss": 0.3}, {"loss": 0.3, "burst": 3})
    table |= choose.one_of({"frame": "bare"}, {"frame": "802.11", "rate_mbps": 12}, {"frame": "802.15.4"})
    if choose.is_radio and case.get("round_ms"):
        table["physical"] = choose.one_of(False, True)
    return table
