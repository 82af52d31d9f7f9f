"""Times every rule, feature, reader, metric, report and command at its usual size and at ten times that.

    python -m benchmarks.wide [WORD...]

It looks for what grows faster than its input. Each case runs through the Python API, warm, and through the command.
"""

import sys
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

import networkx as nx
import numpy as np

import bandshare
from bandshare import theory
from bandshare.display.words import toml_value
from bandshare.report import write_report
from bandshare_agents.registry import BUILT_IN
from benchmarks import product

AVAILABLE = {"availability": [0.35, 0.6, 0.7, 0.9]}
rng, numbers = np.random.default_rng(2027), count()


def fresh(scratch, suffix=""):
    return scratch / f"{next(numbers)}{suffix}"


def scenario(scratch, users=100, rule="exponential", **tables):
    tables = {
        "rounds": 100,
        "spectrum": AVAILABLE,
        "topology": {"kind": "random", "side": users**0.5},
        "groups": [{"rule": rule} | ({"count": users} if users else {})],
    } | tables
    path = fresh(scratch, ".toml")
    path.write_text("\n".join(f"{key} = {toml_value(value)}" for key, value in tables.items()))
    return path


def play(scratch, path):
    return bandshare.run(path, on="memory", out=fresh(scratch), progress=False)


def played(scratch, path):
    return partial(play, scratch, path), ["run", path, "--on", "memory"]


def rule(name, scratch, scale):
    return played(scratch, scenario(scratch, 100 * scale, name))


def links(model, users, rule="q-learning", group=None, **more):
    """Radio links, one to 900 m²."""
    return {
        "spectrum": {"bands": "wifi-2.4-1-5-9-13", **more.pop("spectrum", {})},
        "payoff": {"model": model},
        "topology": {"kind": "random", "side": 30 * users**0.5, "link_distance": [4, 12]},
        "groups": [{"rule": rule, "count": users, **(group or {})}],
    } | more


def primaries(users):
    places = rng.uniform(0, users**0.5, (users // 10, 2)).tolist()
    return [{"band": at % 4, "activity": 0.6, "reach": 2, "x": x, "y": y} for at, (x, y) in enumerate(places)]


FEATURES = {
    "sinr": (30, partial(links, "sinr")),
    "sinr, fading": (30, partial(links, "sinr", propagation={"fading": "rayleigh", "shadowing_db": 4})),
    "sinr, false alarms": (30, partial(links, "sinr", spectrum={"false_alarm": 0.1})),
    "wifi": (20, partial(links, "wifi")),
    "wifi, fading": (20, partial(links, "wifi", propagation={"fading": "rayleigh"})),
    "wifi, demands": (20, partial(links, "wifi", group={"demand_mbps": 12})),
    "wifi, false alarms": (20, partial(links, "wifi", spectrum={"false_alarm": 0.1})),
    "wifi, settled": (20, partial(links, "wifi", rule="lastra", rounds=1000)),
    "wifi, anneal": (20, partial(links, "wifi", rule="anneal", group={"power_dbm": [20, 14, 8]})),
    "wifi, physical": (20, partial(links, "wifi", rule="exponential", round_ms=50, peer_links={"physical": True})),
    "placed primaries": (100, lambda users: {"primaries": primaries(users)}),
    "by_user": (100, lambda users: {"spectrum": {"by_user": rng.random((users, 4)).round(2).tolist()}}),
    "sensing errors": (100, lambda _: {"spectrum": AVAILABLE | {"false_alarm": 0.1, "missed_detection": 0.05}}),
    "own clocks": (100, lambda users: {"groups": [{"rule": "probe", "count": users, "period": [1, 4]}]}),
    "signalling": (100, lambda _: {"round_ms": 20, "peer_links": {"loss": 0.1, "delay": 2}}),
    "collisions": (10, lambda users: bandits(users, "mc-top-m")),
}
"""Each has its usual number of users, and the tables of a scenario for any number."""


def bandits(users, rule):
    spectrum = {"availability": rng.uniform(0.1, 0.9, users * 3 // 2).round(3).tolist(), "slots": 1}
    groups = [{"rule": rule, "count": users}]
    return {"rounds": 1000, "spectrum": spectrum, "payoff": {"mac": "collision"}, "topology": {}, "groups": groups}


def feature(name, swept, scratch, scale):
    users, tables = FEATURES[name]
    path = scenario(scratch, users * scale, **tables(users * scale))
    if not swept:
        return played(scratch, path)
    return lambda: bandshare.sweep(path, 10, out=fresh(scratch), progress=False), ["sweep", path, "--runs", 10]


def topology(suffix, scratch, scale):
    users, path, keys = 2000 * scale, fresh(scratch, suffix), {}
    graph = nx.gnm_random_graph(users, users // 2, seed=scale)
    if suffix == ".graphml":
        nx.write_graphml(graph, path)
    elif suffix == ".col":
        path.write_text(f"p edge {users} {users // 2}\n" + "".join(f"e {a + 1} {b + 1}\n" for a, b in graph.edges))
    elif suffix == ".edges":
        nx.write_edgelist(graph, path, data=False)
    else:
        np.savetxt(path, rng.uniform(0, users**0.5, (users, 2)), "%.4f", ",", header="x,y", comments="")
        keys = {"radius": 0.6}
    file = scenario(scratch, 0, "lastra", rounds=1, topology={"kind": "file", "path": path.name, **keys})
    return partial(play, scratch, file), ["inspect", file]


def recording(scratch, scale):
    path = fresh(scratch, ".csv")
    with path.open("w") as file:
        for sweep in range(1000 * scale):
            levels = rng.normal(-60, 1, 200) + 20 * np.repeat(rng.random(4) < 0.4, 50)
            when = f"2026-01-01, {sweep // 3600:02}:{sweep // 60 % 60:02}:{sweep % 60:02}"
            print(when, 100_000_000, 102_000_000, 10_000, 8, *levels.round(2), sep=", ", file=file)
    file = scenario(scratch, 10, spectrum={}, recording={"path": path.name, "bands": 4})
    return partial(play, scratch, file), ["inspect", file]


def report(growing, scratch, scale):
    sizes = {"users": 200, "rounds": 2000}
    run = play(scratch, scenario(scratch, rule="lastra", **sizes | {growing: sizes[growing] * scale}))
    return partial(write_report, run.folder), ["report", run.folder]


def frames(scratch, scale):
    folder = play(scratch, scenario(scratch, 100, "lastra", rounds=1000 * scale)).folder
    return lambda: [getattr(bandshare.load(folder), name) for name in ("rounds", "metrics", "messages", "graph")], None


def many_runs(command, scratch, scale):
    path, runs, rules = scenario(scratch, 50), 10 * scale, ["lastra,anneal"] * (command == "compare")
    call = partial(getattr(bandshare, command), path, *rules, runs, progress=False)
    return lambda: call(out=fresh(scratch)), [command, path, "--runs", runs, *(f"--rules={each}" for each in rules)]


def exact(function, scratch, scale):
    kind = {"topology": {}} if function is theory.equilibria else {}
    return partial(function, scenario(scratch, 100 * scale, "lastra", **kind)), None


CASES = {
    **{
        f"rule {name}": partial(rule, name)
        for name in BUILT_IN
        if name not in ("wmmse", "interference-prices", "best-sinr")
    },
    **{f"run: {name}": partial(feature, name, False) for name in FEATURES},
    **{f"10 runs: {name}": partial(feature, name, True) for name in FEATURES},
    **{f"topology {suffix}": partial(topology, suffix) for suffix in (".csv", ".edges", ".col", ".graphml")},
    "recording": recording,
    **{f"report, more {growing}": partial(report, growing) for growing in ("users", "rounds")},
    "frames and metrics": frames,
    **{command: partial(many_runs, command) for command in ("sweep", "compare")},
    **{f"theory.{function.__name__}": partial(exact, function) for function in (theory.equilibria, theory.optimum)},
    "prepare": lambda scratch, scale: (None, ["prepare", scenario(scratch, 200 * scale)]),
}


def seconds(call, arguments):
    began = time.perf_counter()
    through_python = call and (call(), time.perf_counter() - began)[1]
    return through_python, arguments and product.seconds(*map(str, arguments))


def main():
    print(f"{'Seconds':30}{'API':>8}{'x 10':>8}{'command':>10}{'x 10':>8}")
    with tempfile.TemporaryDirectory() as name:
        play(Path(name), scenario(Path(name)))  # loads the libraries
        for label, case in CASES.items():
            if any(word in label for word in sys.argv[1:] or [""]):
                usual, large = (seconds(*case(Path(name), scale)) for scale in (1, 10))
                cells = (f"{value:.2f}" if value else "" for pair in zip(usual, large, strict=True) for value in pair)
                print("{:30}{:>8}{:>8}{:>10}{:>8}".format(label, *cells), flush=True)


if __name__ == "__main__":
    main()
