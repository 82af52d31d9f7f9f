"""A plan says only what the run can tell."""

import pytest

import bandshare
from bandshare import InputError
from tests.bandshare.results.moving import drifting_apart

QUEUE = """
from bandshare import Model

class Queue(Model):
    def step(self, round, availability, actions):
        return actions.band + 1.0
"""


def test_moving_users_have_a_last_plan_at_their_last_places_and_no_best(tmp_path, play):
    run = bandshare.load(play("office", drifting_apart(tmp_path)).folder)
    plan = run.plan("last")
    assert plan["expected_mbps"].sum() == pytest.approx(run.metrics["welfare"].iloc[-1])
    assert plan[["x_m", "y_m"]].to_numpy() == pytest.approx(5 * run.topology.positions)
    assert plan["rx_x_m"].tolist() == run.positions["rx_x"].tail(len(plan)).tolist()
    with pytest.raises(InputError, match="no best plan: its users move"):
        run.plan("best")


def test_a_model_without_expected_has_a_last_plan_and_no_best(tmp_path, play):
    (tmp_path / "queue_model.py").write_text(QUEUE)
    payoff = {"model": f"{tmp_path / 'queue_model.py'}:Queue"}
    run = play("network2", {"rounds": 4, "payoff": payoff, "metrics.optimum": False})
    assert list(run.plan("last")) == ["name", "band"]
    with pytest.raises(InputError, match=r"no best plan: its model has no expected\(\)"):
        run.plan("best")
