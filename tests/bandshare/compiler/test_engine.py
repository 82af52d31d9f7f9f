"""The compiled engine plays every cell of every round as the interpreter does."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandshare.compiler.check import cells_of
from bandshare.compiler.driver.engine import engines_for
from bandshare.compiler.program import CannotCompileError
from bandshare.compiler.translations import program_for
from bandshare_agents.registry import BUILT_IN
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests import ROOT
from tests.bandshare.compiler.test_language import generated
from tests.channel_model.worlds import worlds
from tests.playing import RADIO_RULES, experiment_of

BANDS = [[2402e6, 2422e6], [2412e6, 2432e6]]
INTERPRETED = {"anneal", "pool"}


def assert_as_interpreted(scenario, changes=None, seeds=(3, 4, 5)):
    experiment = experiment_of(scenario, changes)
    runs, compiled = [experiment.with_seed(seed) for seed in seeds], {}
    for engine in engines_for(runs, program_for(experiment)):
        for blocks in engine.blocks():
            for run, block in zip(engine.runs, blocks, strict=True):
                compiled.setdefault(run.world.seed, []).append(cells_of(block))
    assert compiled == {run.world.seed: list(map(cells_of, MemoryEngine(run).blocks())) for run in runs}


@pytest.mark.parametrize("rule", sorted(set(BUILT_IN) - INTERPRETED - {"fixed", *RADIO_RULES}))
def test_a_built_in_rule(rule):
    world = {"rounds": 700, "spectrum.availability": [0.3, 0.9, 0.5, 0.7], "spectrum.slots": 5}
    # With the MAC of check-rule's first world, its tests and these share their machine code.
    world |= {"payoff.model": "anti-coordination"} if rule == "best-response" else {"payoff.mac": "contention"}
    assert_as_interpreted("network2", world | {"groups.0": {"rule": rule, "count": 3}})


def test_rules_that_forget():
    groups = [{"rule": rule, "count": 2, "memory": 40} for rule in ("best-response", "kl-ucb", "musical-chairs")]
    world = {"rounds": 200, "payoff.model": "anti-coordination", "peer_links.loss": 0.8}
    assert_as_interpreted("network2", world | {"groups": groups}, seeds=(1,))


def test_interference_prices():
    group = {"rule": "interference-prices", "count": 8, "power_dbm": {"low": -20, "high": 38}}
    assert_as_interpreted("cells", {"rounds": 40, "groups.0": group}, seeds=(1, 2))


@pytest.mark.parametrize("model", ["congestion", "anti-coordination", "sinr", "wifi"])
def test_generated_worlds(model):
    @given(worlds(model), st.integers(0, 6), st.integers(1, 12))
    @settings(max_examples=25, deadline=None, derandomize=True, database=None)
    def play(table, join, stays):
        # What is compiled in stays the same, so that one program serves all.
        table["payoff"]["mac"] = "equal" if model != "congestion" else "aloha"
        table["spectrum"] |= {"availability": (table["spectrum"]["availability"] * 2)[:2]}
        if "bands" in table["spectrum"]:
            table["spectrum"]["bands"] = BANDS
        table["spectrum"]["availability"][0] = 0.8
        table |= {"changes": [{"round": 5, "availability": [0.1, 0.9]}]} if "changes" in table else {}
        first, second = ({"count": group["count"]} for group in table["groups"])
        table["groups"] = [first | {"rule": "proportional-imitation", "join": join, "leave": join + stays}]
        table["groups"].append(second | {"rule": "least-congested", "move": 0.5})
        assert_as_interpreted(table)

    play()


@pytest.mark.parametrize(
    ("scenario", "changes"),
    [
        ("cheater", {}),
        ("graphical", {"stop.beta": 0, "topology.radius": 0.6}),
        ("graphical", {"rounds": 1400, "peer_links.loss": 0.2, "peer_links.delay": 3}),
        (
            "network2",
            {
                "rounds": 30_000,
                "spectrum.feedback": "expected",
                "changes": [{"round": 9000, "availability": [0.9, 0.1]}],
            },
        ),
    ],
    ids=["sensing and two bands", "a stop rule", "several blocks", "idle rounds"],
)
def test_a_scenario(scenario, changes):
    assert_as_interpreted(scenario, changes, seeds=(1, 2))


def own_rule(folder, text):
    (folder / "own.py").write_text(f"from bandshare import Action, Rule\n\n\nclass Own(Rule):{text}")
    return f"{folder / 'own.py'}:Own"


def test_controls_lists_of_outcomes_and_fixed_users(tmp_path):
    rule = own_rule(
        tmp_path,
        """
    needs = ("load", "sinr_db", "collided")

    def choose(self, seen):
        if seen.collided or seen.sinr_db < 10:
            return Action(seen.load.index(min(seen.load)), power_dbm=self.rng.choice(self.controls["power_dbm"]))
        return seen.band if self.rng.random() < 0.7 else Action(self.user % self.bands, silent=1)
""",
    )
    groups = [{"rule": rule, "count": 18, "power_dbm": [5, 20]}, {"rule": "fixed", "count": 2, "band": 1}]
    assert_as_interpreted("d2d", {"rounds": 40, "groups": groups, "contenders": [], "spectrum.bands": BANDS})


def test_objects_outlast_many_collections(tmp_path):
    rule = own_rule(
        tmp_path,
        """
    def start(self):
        self.history, self.pick = {}, self.rng.randrange
        return 0

    def choose(self, seen):
        self.history[seen.round % 50] = [seen.throughput] * 40, seen
        old, then = self.history[self.pick(len(self.history))]
        return then.band if old[-1] > seen.throughput else self.pick(self.bands)
""",
    )
    assert_as_interpreted("network2", {"rounds": 2000, "groups.0": {"rule": rule, "count": 4}})


def test_long_chains_of_shared_objects_outlast_many_collections(tmp_path):
    """They make more batches than a collection notes."""
    rule = own_rule(
        tmp_path,
        """
    def start(self):
        self.newest = Link(None, [0.0])
        return 0

    def choose(self, seen):
        values = self.newest.values if self.rng.random() < 0.3 else [0.0] * self.rng.randrange(1, 70)
        values[-1] += seen.throughput
        link = self.newest = Link(self.newest, values)
        total = 0.0
        while link is not None and seen.round % 20 == 0:
            link, total = link.before, total + link.values[-1] * len(link.values)
        return int(1000 * total) % self.bands


class Link:
    def __init__(self, before, values):
        self.before, self.values = before, values
""",
    )
    assert_as_interpreted("network2", {"rounds": 900, "groups.0": {"rule": rule, "count": 4}})


@pytest.mark.parametrize("seed", range(4))
def test_generated_rules(tmp_path, seed):
    rng = Random(seed)
    targets = ["self.n", "self.n", "v[0]", "v[-1]", "x", "a"]
    steps = "".join(
        f"        {rng.choice(targets)} = {generated(rng, 2).replace('/', '+').replace('++', '-').replace('%', '-')}\n"
        for _ in range(5)
    )
    rule = own_rule(
        tmp_path,
        f"""
    def start(self):
        self.n, self.v = 0, [0, 0]
        return 0

    def choose(self, seen):
        a, b, x, y, n, v = seen.band, seen.round, seen.throughput, self.rng.random(), self.n % 9, self.v
{steps.replace(" - len(v)]", " % len(v)]")}
        self.v = [each % 7 for each in v]
        self.rests_until = seen.round + abs(self.n) % 3
        return int(100 * (self.n + sum(abs(each) * 1.0 for each in v) + x) + a + 3 * y) % self.bands
""",
    )
    assert_as_interpreted("network1", {"rounds": 60, "groups.0": {"rule": rule, "count": 7}})


def test_the_example_rule():
    rule = f"{ROOT / 'examples' / 'my_rule.py'}:MyRule"
    assert_as_interpreted("network1", {"rounds": 50, "groups.0": {"rule": rule, "count": 50}})


@pytest.mark.parametrize(("key", "value", "reason"), [("period", 3, "own clocks"), ("count", 100_001, "100,000 users")])
def test_what_is_left_to_the_interpreter(key, value, reason):
    with pytest.raises(CannotCompileError, match=reason):
        program_for(experiment_of("network2", {f"groups.0.{key}": value}))
