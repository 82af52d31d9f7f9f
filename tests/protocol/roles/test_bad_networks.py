"""Whatever happens to the messages between the roles, a run ends with the digest that it has in memory."""

from hypothesis import given, settings
from hypothesis import strategies as st

from bandshare.results.runs.run import Run
from tests.playing import digest_of, experiment_of
from tests.protocol.roles.network import Network

TALKING = ["exponential", "anneal", "best-response", "proportional-imitation", "double-imitation", "cheater"]
SILENT = ["lastra", "probe", "trial-and-error", "dla", "random"]
ROUNDS = 12


@st.composite
def groups(draw):
    group = {"rule": draw(st.sampled_from(TALKING + SILENT)), "count": draw(st.integers(1, 3))}
    if group["rule"] in TALKING:
        group["announce"] = draw(st.sampled_from(["every-round", "change", {"repeats": 1, "heartbeat": 3}]))
    group["sensing"] = draw(st.booleans())
    if draw(st.booleans()):
        group["join"] = draw(st.integers(0, ROUNDS - 1))
        group["leave"] = group["join"] + draw(st.integers(1, ROUNDS))
    return group


scenarios = st.fixed_dictionaries(
    {
        "rounds": st.just(ROUNDS),
        "seed": st.integers(0, 1000),
        "patience": st.just(200),
        "spectrum": st.fixed_dictionaries(
            {"availability": st.just([0.3, 0.5, 0.8]), "feedback": st.sampled_from(["measured", "expected"])}
        ),
        "payoff": st.sampled_from([{"model": "anti-coordination"}, {"mac": "equal"}, {"mac": "csma"}]),
        "topology": st.sampled_from([{"kind": "complete"}, {"kind": "lattice"}, {"kind": "random", "radius": 6}]),
        "peer_links": st.fixed_dictionaries({"loss": st.sampled_from([0, 0.3]), "delay": st.integers(0, 3)}),
        "groups": st.lists(groups(), min_size=1, max_size=3),
    },
    optional={
        "changes": st.just([{"round": 5, "availability": [0.9, 0.1, 0.4]}]),
        "stop": st.just({"beta": 0.0}),
    },
)


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    scenario=scenarios,
    seed=st.integers(0, 1000),
    drop=st.sampled_from([0, 0.05, 0.2]),
    repeat=st.sampled_from([0, 0.3]),
    jitter=st.sampled_from([0, 0.01, 2]),
)
def test_dropped_repeated_and_reordered_messages_change_nothing(tmp_path_factory, scenario, seed, drop, repeat, jitter):
    experiment, folder = experiment_of(scenario), tmp_path_factory.mktemp("run")
    network = Network(experiment, folder, seed, drop, repeat, jitter, surplus=1)
    network.run()
    summary = Run(folder, experiment).summary
    assert summary["complete"], summary["reason"]
    assert summary["digest"] == digest_of(experiment)


def test_a_calm_network_needs_no_resend_and_two_publishes_for_each_lastra_round(tmp_path):
    experiment = experiment_of("network2", {"rounds": 20})
    network = Network(experiment, tmp_path)
    network.run()
    messages = Run(tmp_path, experiment).summary["messages"]
    assert sum("/medium/" in topic for topic, _ in network.log) == messages["medium"]["publishes"] == 2 * 10 * 20
    assert sum("/control/" in topic for topic, _ in network.log) == messages["control"]["publishes"]
    assert not any("/peer/" in topic for topic, _ in network.log)
    assert [plane["resends"] for plane in messages.values()] == [0, 0, 0]
    assert all(role.failure is None for role in network.ended.values())


def test_resends_are_counted_apart(tmp_path):
    experiment = experiment_of("lattice", {"rounds": 15, "groups.0.count": 6, "patience": 200})
    network = Network(experiment, tmp_path, seed=1)
    lost = set()

    def lose_each_fifth_round_once(receiver, topic, payload):
        first = "/control/" not in topic and (receiver, topic, payload) not in lost
        lost.add((receiver, topic, payload))
        return first and b'"round":5,' in payload

    network.blocked = lose_each_fifth_round_once
    network.run()
    messages = Run(tmp_path, experiment).summary["messages"]
    for plane, planned in (("peer", 6 * 15), ("medium", 2 * 6 * 15)):
        assert messages[plane]["publishes"] == planned
        assert messages[plane]["resends"] == sum(f"/{plane}/" in topic for topic, _ in network.log) - planned > 0
