"""Small scenarios that between them use every rule, payoff model, MAC and feature."""

from itertools import product
from pathlib import Path

HERE = Path(__file__).parent
SILENT = ("lastra", "trial-and-error", "dla", "random", "probe")
TALKING = ("exponential", "proportional-imitation", "double-imitation", "best-response", "cheater", "anneal")
PAYOFFS = {mac: {"mac": mac} for mac in ("equal", "contention", "aloha", "csma")}
PAYOFFS["anti-coordination"] = {"model": "anti-coordination"}
SPECTRUM = {"availability": [0.3, 0.5, 0.8], "slots": 200}
EXPECTED = {"availability": [0.3, 0.5, 0.8], "feedback": "expected"}
SPARSE = {"kind": "random", "side": 4, "radius": 1.2}
GRAPHICAL = {"spectrum": EXPECTED, "payoff": PAYOFFS["anti-coordination"], "topology": SPARSE}
SOURCE_FORMS = {"dla": {"scale": "fixed", "power": 1.0}}
"""The settings that were the defaults when these results were released."""


def scenario(*groups, **tables):
    groups = [{"rule": group} if isinstance(group, str) else group for group in groups]
    groups = [{"count": 16} | SOURCE_FORMS.get(group["rule"], {}) | group for group in groups]
    spectrum = {} if "recording" in tables else {"spectrum": SPECTRUM}
    return {"rounds": 60, "seed": 7, "groups": groups} | spectrum | tables


def of_rules():
    for rule in (*SILENT, *TALKING):
        yield f"{rule}, congestion", scenario(rule)
        yield f"{rule}, anti-coordination", scenario(rule, **GRAPHICAL)


def of_payoffs():
    spectra, graphs = {"measured": SPECTRUM, "expected": EXPECTED}, {"complete": {}, "sparse": SPARSE}
    for payoff, feedback, graph in product(PAYOFFS, spectra, graphs):
        tables = {"payoff": PAYOFFS[payoff], "spectrum": spectra[feedback], "topology": graphs[graph]}
        yield (
            f"{payoff}, {feedback}, {graph}",
            scenario("lastra", {"rule": "cheater", "count": 1, "join": 30}, **tables),
        )


def of_features():
    changes = [
        {"round": 10, "every": 30, "availability": [0.8, 0.5, 0.3]},
        {"round": 25, "availability": [0.1, 0.9, 0.4]},
    ]
    weighted = {"kind": "file", "path": str(HERE / "weighted.csv")}
    recording = {"path": str(HERE / "busy.csv")}
    sensing, cheating = {"rule": "exponential", "sensing": True}, {"rule": "cheater", "count": 1, "at_degree": 3}
    return {
        "many slots": scenario("lastra", rounds=300, spectrum=SPECTRUM | {"slots": 10_000}),
        "many slots, contention": scenario(
            "lastra", spectrum=SPECTRUM | {"slots": 10_000}, payoff={"mac": "contention"}
        ),
        "one slot": scenario("dla", spectrum=SPECTRUM | {"slots": 1}, payoff={"mac": "contention"}),
        "a crowd under csma": scenario(
            {"rule": "lastra", "count": 2000}, rounds=20, spectrum=EXPECTED, payoff={"mac": "csma"}
        ),
        "bursty primaries": scenario("probe", spectrum=SPECTRUM | {"burst": [5, 20, 2]}),
        "changes": scenario("anneal", "lastra", changes=changes),
        "changes on a graph": scenario("exponential", changes=changes, **GRAPHICAL),
        "joining and leaving": scenario("anneal", {"rule": "anneal", "join": 9, "leave": 40}, topology=SPARSE),
        "lattice": scenario("best-response", topology={"kind": "lattice", "columns": 5}),
        "weighted edges": scenario({"rule": "anneal", "count": 6}, **GRAPHICAL | {"topology": weighted}),
        "replayed recording": scenario("lastra", recording=recording),
        "replay of several sweeps a round": scenario("best-response", recording=recording | {"sweeps_per_round": 4}),
        "fitted recording": scenario("lastra", recording=recording | {"use": "fit"}),
        "loss": scenario("exponential", peer_links={"loss": 0.3}, **GRAPHICAL),
        "bursts of loss": scenario("anneal", peer_links={"loss": 0.3, "burst": 4}, **GRAPHICAL),
        "delay": scenario("anneal", peer_links={"delay": 2}, **GRAPHICAL),
        "repeats and heartbeats": scenario(
            {"rule": "exponential", "announce": {"on": "change", "repeats": 1, "heartbeat": 7}},
            peer_links={"loss": 0.2},
            **GRAPHICAL,
        ),
        "prices": scenario("exponential", "lastra", prices={"air_bit": 0.1, "switch": 20}, topology=SPARSE),
        "punishing a cheater": scenario(sensing, cheating, **GRAPHICAL),
        "sensing alone": scenario({"rule": "best-response", "sensing": True}, peer_links={"loss": 1.0}),
        "stop rule": scenario("exponential", stop={"beta": 0.0}, **GRAPHICAL),
        "constant epsilon": scenario({"rule": "lastra", "epsilon": 0.05}),
        "imitation on one band": scenario({"rule": "proportional-imitation", "sample": "same-band"}),
        "proposition 1": scenario({"rule": "exponential", "gamma": "proposition-1"}, **GRAPHICAL),
        "a rule from a file": scenario(f"{HERE.parents[1] / 'examples/my_rule.py'}:MyRule"),
    }


BUILT_IN = ("network1", "network2", "graphical", "lattice", "cheater", "overhead")
SCENARIOS = dict(of_rules()) | dict(of_payoffs()) | of_features() | {name: name for name in BUILT_IN}
