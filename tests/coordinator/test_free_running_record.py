"""Drawn free-running scenarios on wayward radios, from the agents' reports to the summary and the pages."""

import random
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from bandshare.launch.preparation import prepare
from bandshare.report import try_to_write_report
from bandshare.report.live.follower import Follower
from bandshare.results.runs.completion import sum_up
from bandshare_coordinator.credentials import CredentialPlan
from bandshare_coordinator.free_running import FreeRunningCoordinator
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.recorder import Recorder
from bandshare_protocol.wire.messages import Report, Totals
from tests.agents.radios.seated import on_radio
from tests.agents.radios.wayward import Wayward
from tests.playing import experiment_of

USERS = 4
ROUNDS = 40
RULES = ("least-congested", "acs", "anneal", "proportional-imitation", "thompson", "best-sinr")


def drawn(rng):
    controls = rng.choice([{}, {"power_dbm": [5, 30]}, {"power_dbm": {"low": 0, "high": 20}}, {"width_mhz": [20, 40]}])
    first = {"count": 3, "rule": rng.choice(RULES)} | rng.choice([{}, {"period": 2}]) | controls
    other = rng.choice([{"rule": "anneal"}, {"rule": "random", "counted": False}, {"rule": "fixed", "band": 0}])
    if other["rule"] == "fixed":
        controls = dict.fromkeys(controls, 20)
    return {
        "rounds": ROUNDS,
        "spectrum": {"bands": "wifi-5-unii-1"} | rng.choice([{}, {"availability": [0.9, 0.5, 0.7, 0.6]}]),
        "topology": rng.choice([{"kind": "complete"}, {"kind": "lattice"}, {"kind": "random", "radius": 5}]),
        "pacing": {"round_ms": 1000, "free_running": True},
        "radio": {"max_mbps": 100},
        "peer_links": rng.choice([{}, {"frame": "802.11"}]),
        "metrics": {"objective": rng.choice(["sum", "proportional", "worst"])},
        "groups": [first, {"count": 1} | other | controls],
    }


def play(table, rng, coordinator):
    """Returns the transmissions that reached the coordinator. Announcements are sent, and heard by nobody."""
    arrived = []
    with ExitStack() as stack:
        radios = [stack.enter_context(on_radio(table, Wayward(rng), user=user)) for user in range(USERS)]
        for round_ in range(ROUNDS):
            is_away = round_ and rng.random() < 0.1
            for user, radio in enumerate(radios):
                radio.tune()
                said = radio.announcement(round_)
                sent = radio.measure(round_)
                sent |= {"announced": len(said.encode()), "values": len(said.values)} if said else {}
                radio.step(round_, ())
                if not is_away and (not round_ or rng.random() < 0.9):
                    report = Report(epoch=coordinator.epoch, transmission=sent, heard=[], totals=Totals())
                    coordinator.receive(coordinator.topics.status(user), report.encode(), round_)
                    arrived.append({"user": user, "band": sent["bands"][0], "announced": 0} | sent)
            coordinator.tick(round_)
    return pd.DataFrame(arrived)


@pytest.mark.parametrize("seed", range(12))
def test_the_summary_is_that_of_the_reports_that_arrived(seed, tmp_path):
    rng = random.Random(seed)
    table = drawn(rng)
    experiment = experiment_of(table)
    folder = prepare(experiment, tmp_path / "run", tmp_path / "credentials")
    recorder = Recorder(experiment, folder, Record.read(folder))
    plan = CredentialPlan.read(tmp_path / "credentials")
    coordinator = FreeRunningCoordinator(experiment, plan, recorder, False, 10, 0)
    arrived = play(table, rng, coordinator)
    assert b"rounds played" in Follower(folder).page()[1]
    coordinator.tick(ROUNDS + 10)
    coordinator.close()
    run = sum_up(folder)
    try_to_write_report(run)

    summary = run.summary
    by_user = arrived[experiment.network.counted[arrived["user"]]].groupby("user")
    assert (summary["complete"], summary["dropped"]) == (True, {})
    assert summary["unheard_share"] == pytest.approx(1 - len(arrived) / (USERS * ROUNDS))
    assert summary["throughput"] == pytest.approx(by_user["throughput"].mean().sum())
    assert summary["switches_per_user"] == pytest.approx(
        by_user["band"].agg(lambda b: np.count_nonzero(np.diff(b))).mean()
    )
    assert summary["occupancy"] == np.bincount(by_user["band"].last(), minlength=4).tolist()
    assert summary["messages"]["peer"]["payload_bytes"] == arrived["announced"].sum()
    heard = run.rounds[~run.rounds["unheard"]]
    assert (
        heard[["round", "user", "band"]].to_numpy().tolist() == arrived[["round", "user", "band"]].to_numpy().tolist()
    )
    assert "were not heard" in (folder / "report.html").read_text()
    assert "Gaps" in repr(run)
    assert run.metrics["throughput"].isna().tolist() == [round_ not in set(heard["round"]) for round_ in range(ROUNDS)]
