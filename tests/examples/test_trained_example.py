import bandshare
from tests.protocol.user_code.trained import train_example

BEST_THROUGHPUT = 0.9 + 0.8 + 0.6 + 0.5


def test_the_example_learns_and_its_weights_play_as_processes(tmp_path):
    scenario = train_example(tmp_path / "example")
    (compared,) = (scenario.parent / "runs").iterdir()
    got = bandshare.load(compared).runs.groupby("contender", observed=True)["throughput"]
    assert got.min()["policy.py:Policy"] > 1.2 * got.max()["random"]
    assert got.mean()["policy.py:Policy"] > 0.75 * BEST_THROUGHPUT
    deployed, expected = (bandshare.run(scenario, on=on, out=tmp_path / on) for on in ("processes", "memory"))
    assert deployed.summary["digest"] == expected.summary["digest"]
    assert len(deployed.values) == 4 * 99 and deployed.values.equals(expected.values)
