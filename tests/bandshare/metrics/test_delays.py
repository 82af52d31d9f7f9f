"""How packets count, and where their figures show."""

import numpy as np
import pytest

import bandshare
from bandshare.display.words import figure
from bandshare.metrics.delays import DelayHistogram
from bandshare.report import page_of
from bandshare.report.history import History
from bandshare.report.run_page import run_page
from bandshare_channel.world.arrivals import arrivals_of
from tests.playing import experiment_of, interrupted
from tests.traffic import DELAYS, figures_in, links, one_band, own, senders

FIGURES = [*DELAYS, "delivered_share", "dropped_share", "delivered_delay_ms"]
TWO_BANDS = {"availability": [0.4, 0.9]}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mixed_world():
    impatient = senders(3, own("Impatient"), mbps=0.3, deadline_ms=25)
    late = senders(2, "lastra", every_ms=8, buffer_packets=3) | {"join": 5, "leave": 30}
    groups = impatient, late, {"rule": "random", "count": 1}
    return one_band(*groups, spectrum=TWO_BANDS, prices={"switch": 2}, duration_ms=400)


def test_percentiles_are_within_the_width_of_a_bin():
    delays = np.random.RandomState(0).lognormal(0, 3, 50_000)
    histogram = DelayHistogram().with_more(delays)
    for share in (0.5, 0.95, 0.99):
        assert histogram.percentile(share) == pytest.approx(np.quantile(delays, share), rel=0.005)


def test_a_starved_users_packets_count_with_their_wait_so_far_or_up_to_their_deadline():
    def figures(**limits):
        return figures_in(one_band(senders(2, every_ms=1, **limits), payoff={"mac": "collision"}), FIGURES[:5])

    assert figures() == pytest.approx([500, 950, 990, 0, 0], abs=4)
    assert figures(buffer_packets=5)[:4] == pytest.approx(figures()[:4])
    assert figures(deadline_ms=20) == pytest.approx([20, 20, 20, 0, 1], abs=0.2)


@pytest.mark.parametrize(
    "limits", [{}, {"buffer_packets": 3}, {"deadline_ms": 8}, {"deadline_ms": 8, "buffer_packets": 2}]
)
def test_a_link_that_delivers_less_never_looks_quicker(limits):
    worlds = (one_band(senders(mbps=0.7, **limits), payoff={"band_mbps": mbps}) for mbps in (3, 1, 0.6, 0.3, 0.01))
    figures = np.array([figures_in(world, FIGURES[:4]) for world in worlds])
    assert (np.diff(figures[:, :3], axis=0) >= -1e-9).all()
    assert (np.diff(figures[:, 3]) <= 0).all()


def test_a_small_buffer_lowers_only_the_delay_of_delivered_packets():
    roomy, small = (figures_in(one_band(senders(mbps=0.9, buffer_packets=room)), FIGURES) for room in (1000, 2))
    assert small[-1] < roomy[-1]
    assert (small[:3] > roomy[:3]).all()


def test_the_packets_of_fixed_neighbours_are_left_out():
    neighbour = senders(1, "fixed", mbps=5) | {"band": 0}
    assert figures_in(one_band(senders(every_ms=10), neighbour)) == pytest.approx(2, rel=0.02)


def test_one_result_in_memory_as_processes_after_a_resume_and_in_sweeps(play):
    world = mixed_world()
    first = play(world).summary
    assert 0 < first["dropped_share"] < 1
    resumed = bandshare.resume(interrupted(experiment_of(world), rounds=17), on="processes").summary
    sweeps = [bandshare.sweep(world, 1, workers=1, compiled=compiled) for compiled in (False, True)]
    assert sweeps[1].summary["played"][0]["compiled"] == 1
    for other in (resumed, *(sweep.runs.iloc[0] for sweep in sweeps)):
        assert [other[name] for name in ("digest", *FIGURES)] == [first[name] for name in ("digest", *FIGURES)]
    assert sweeps[0].summary["settings"][0]["delay_cdf"] == first["delay_cdf"] == resumed["delay_cdf"]


def test_a_killed_runs_folder_gives_the_delays_so_far():
    world = one_band(senders(2, mbps=0.7))
    run = bandshare.load(interrupted(experiment_of(world), rounds=30))
    summary = run.summary
    history = History(run)
    history.read(30)
    assert f"{figure(summary['delay_ms'])} ms" in [fact.value for fact in run_page(history, None).facts]
    assert [summary[name] for name in DELAYS] == pytest.approx(figures_in(world | {"rounds": 30}))
    assert "traffic" in summary["null_reasons"]["nash"]


def test_a_run_shows_its_delays_and_says_what_it_cannot_judge(play):
    run = bandshare.load(play(links("wifi", [0, 2], senders(2, mbps=5, packet_bytes=1500), duration_ms=200)).folder)
    summary = run.summary
    for name in ("nash", "optimum", "system_regret", "settled"):
        assert summary[name] is None
        assert "traffic" in summary["null_reasons"][name]
    assert run.metrics["welfare"].tolist() == pytest.approx(run.metrics["throughput"].tolist())
    assert "Mean delay" in repr(run)
    page = page_of(run)
    assert "mean delay" in page.headline
    (cdf,) = page.figure("delay-cdf").series
    assert np.interp(summary["delay_ms_p95"], cdf.x, cdf.y) == pytest.approx(0.95, abs=0.02)
    assert (cdf.y[0], cdf.y[-1]) == (0, 1)


def test_a_comparison_gives_every_rule_the_traffic_and_prefers_the_lower_delay():
    world = one_band(senders(mbps=0.3), spectrum={"availability": [0.1, 0.9], "feedback": "expected"})
    comparison = bandshare.compare(world, ["random", "best-response"], 6, workers=1)
    slow, quick = comparison.table["delay_ms"]
    assert quick < slow
    assert comparison.best().setting == 1
    assert "delay" in comparison.headline
    assert len(page_of(comparison).figure("delay-cdf").series) == 2


def test_a_rule_is_told_its_queue_as_the_round_left_it(play):
    groups = senders(1, own("Noting"), mbps=0.6, deadline_ms=30), senders(1, own("Noting"), mbps=0.1)
    run = play(one_band(*groups, payoff={"band_mbps": 0.5}))
    told = run.values["value"].to_numpy().reshape(-1, 5)
    rounds = run.rounds[:-2]
    assert np.array_equal(told[:, :3], rounds[["service_rate", "backlog", "deadline"]])
    assert np.array_equal(told[:, 4], rounds["throughput"])
    assert (told[:, 0] <= told[:, 3]).all()
    hurried, patient = (rounds[rounds["user"] == user] for user in (0, 1))
    assert hurried["deadline"].between(0, 30).all()
    assert hurried["deadline"].min() < 10
    assert (patient["deadline"] == 1e12).all()


def test_with_nothing_to_send_a_rule_is_told_its_last_rate_on_that_band(play):
    spectrum = TWO_BANDS | {"feedback": "expected"}
    rounds = play(one_band(senders(every_ms=70), spectrum=spectrum)).rounds
    first_use = rounds[rounds["throughput"] > 0].groupby("band")["round"].min()
    late = rounds[rounds["round"] >= first_use.max()]
    assert (late["throughput"] == 0).mean() > 0.5
    assert late["service_rate"].tolist() == pytest.approx(np.array([0.4, 0.9])[late["band"]])


def test_a_learner_finds_the_quicker_band_although_both_keep_up():
    learnt, hopping = (
        figures_in(one_band(senders(1, rule, mbps=0.1), spectrum=TWO_BANDS))[0] for rule in ("kl-ucb", "random")
    )
    assert learnt < 0.85 * hopping


def test_on_its_own_clock_a_rule_is_told_the_last_backlog_and_deadline(play):
    run = play(one_band(senders(1, own("Noting"), mbps=1.2, deadline_ms=30) | {"period": 4}))
    told = run.values.pivot(index="round", columns="position", values="value")
    assert np.array_equal(told[[1, 2]], run.rounds.loc[told.index - 1, ["backlog", "deadline"]])


def test_an_environment_pays_what_was_sent():
    env = bandshare.parallel_env(one_band(senders(every_ms=10), payoff={"band_mbps": 40}, round_ms=100))
    env.reset(seed=1)
    rewards = [sum(env.step(dict.fromkeys(env.agents, 0))[1].values()) for _ in range(10)]
    assert rewards == pytest.approx([0.1] * 10)


def test_rounds_in_which_nobody_gets_anything_are_not_fair(play):
    metrics = play(one_band(senders(2, every_ms=50))).metrics
    assert metrics["jain"].isna().tolist() == (metrics["throughput"] == 0).tolist()
    assert 0 < metrics["jain"].isna().mean() < 1


def test_a_last_round_with_only_a_trace_of_throughput_has_no_welfare(play, tmp_path):
    code = "import numpy as np\nfrom bandshare import Model\nclass Fading(Model):\n"
    step = "    def step(self, round, availability, actions):\n        return np.full(1, 9e-12 if round else 5)\n"
    (tmp_path / "fading.py").write_text(code + step)
    run = play(one_band({"rule": "random", "count": 1}, payoff={"model": "fading.py:Fading"}, duration_ms=30))
    assert run.summary["welfare"] == 0
    assert "e-12" not in repr(run)


def test_with_deadlines_a_verdict_goes_by_the_share_delivered():
    """One who is starved adds only its deadline to the mean delay, and leaves the other a band to itself."""
    group = senders(2, mbps=0.53, deadline_ms=50) | {"silent": True}
    contenders = [{"rule": own("Unfair"), "label": "unfair"}, {"rule": "random", "label": "fair", "silent": False}]
    comparison = bandshare.compare(one_band(group, contenders=contenders), runs=10, out="out", workers=1)
    delays = comparison.runs.groupby("contender")["delay_ms"].mean()
    assert delays["unfair"] < delays["fair"]
    assert comparison.headline.startswith("unfair has lower") and "delivered" in comparison.headline


def test_a_percentile_is_not_given_for_packets_that_never_arrived(play):
    text = " ".join(repr(play(one_band(senders(mbps=1.5, deadline_ms=20)))).split())
    assert "under 95% arrived" in text and "within" not in text


@pytest.mark.parametrize("round_ms", [0.5, 20])
def test_without_a_mac_users_whose_packets_meet_jam_each_other_for_any_length_of_round(round_ms):
    world = one_band(senders(2, mbps=0.1), payoff={"mac": "collision"}, round_ms=round_ms)
    assert figures_in(world, ["delivered_share"])[0] < 0.3


def test_the_rate_told_to_an_idle_link_changes_no_packets_fate(play):
    """That rate is four times what this link ever gets. A packet that it begins is in time, so all bits count."""
    crowd = {"rule": "random", "count": 3}
    run = play(one_band(senders(mbps=0.2, deadline_ms=6), crowd, round_ms=1, duration_ms=600))
    own_rounds = run.rounds.query("user == 0")
    assert own_rounds["service_rate"].iloc[0] == 1
    delivered = int(own_rounds["throughput"].sum() + 1e-6)
    waiting = own_rounds["backlog"].iloc[-1]
    arrivals = arrivals_of(run.network)
    arrived = sum(len(arrivals.advance().users) for _ in range(600))
    assert run.summary["delivered_share"] == pytest.approx(delivered / arrived)
    assert run.summary["dropped_share"] == pytest.approx(1 - (delivered + waiting) / arrived)
