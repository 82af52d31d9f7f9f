"""Generated scenarios, with every feature of the medium."""

from hypothesis import strategies as st

from tests.channel_model.formulas import MACS

ROUNDS = 12
PRIMARY = {"x": 1, "y": 1, "band": 0, "activity": 0.4}


def sometimes(table):
    return st.just({}) | st.fixed_dictionaries(table)


@st.composite
def worlds(draw, model):
    radio, bands, pick = model in ("sinr", "wifi"), draw(st.integers(1, 3)), st.sampled_from
    availability = st.lists(pick([0.0, 0.2, 0.7, 1.0]), min_size=bands, max_size=bands)
    spectrum = {
        "availability": draw(availability.filter(any)),
        "feedback": draw(pick(["measured", "measured", "expected"])),
        "slots": draw(pick([1, 20, 1000])),
        "false_alarm": draw(pick([0, 0, 0.2])) * (model != "wifi"),
        "missed_detection": draw(pick([0, 0, 0.1])),
    }
    table = {
        "rounds": ROUNDS,
        "spectrum": spectrum,
        "payoff": {"model": model, "mac": draw(pick(MACS)) if model == "congestion" else "equal"},
        "topology": draw(pick([{"kind": "complete"}, {"kind": "random", "side": 3}, {"kind": "lattice"}])),
        "peer_links": {"loss": draw(pick([0, 0.4])), "delay": draw(st.integers(0, 2))},
        "groups": [{"rule": draw(pick(["random", "exponential"])), "count": draw(st.integers(1, 4))} for _ in "ab"],
    }
    table |= draw(
        sometimes(
            {"changes": st.tuples(st.fixed_dictionaries({"round": st.just(5), "availability": availability})).map(list)}
        )
    )
    table |= draw(sometimes({"prices": st.just({"switch": 0.3, "air_bit": 0.001})}))
    table["peer_links"] |= draw(sometimes({"loss": st.just(0.3), "burst": st.just(3)}))
    if radio:
        spectrum["bands"] = [[2402e6 + 10e6 * band, 2422e6 + 10e6 * band] for band in range(bands)]
        table["topology"] = {"kind": "random", "side": 80, "radius": 50, "link_distance": [3, 25]}
        table["propagation"] = {"fading": draw(pick(["none", "rayleigh"])), "shadowing_db": draw(pick([0, 6]))}
        table["groups"][0] |= draw(sometimes({"power_dbm": st.just([20, 5]), "demand_mbps": st.just(8)}))
        table["peer_links"]["physical"] = draw(st.booleans())
    if radio or draw(st.booleans()):
        table["round_ms"] = 100
    if table["topology"]["kind"] != "complete":
        table |= draw(sometimes({"primaries": st.just([PRIMARY | {"reach": 50 if radio else 2}] * 2)}))
    return table
