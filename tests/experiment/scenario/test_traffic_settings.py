"""A group's traffic, and what is refused with it."""

import pytest

import bandshare
from bandshare.rule_check.trials import play_together
from bandshare_protocol.errors import InputError
from tests.playing import experiment_of
from tests.traffic import links, one_band, own, senders


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("traffic", "bits", "per_ms"),
    [
        ({"mbps": 6}, 12_000, 0.5),
        ({"every_ms": 20, "packet_bytes": 200}, 1600, 0.05),
        ({"every_ms": 20, "mbps": 0.08}, 1600, 0.05),
        ({"every_ms": 20, "mbps": 6, "packet_bytes": 1500}, 12_000, 0.5),
    ],
)
def test_the_keys_give_a_size_and_a_rate(traffic, bits, per_ms):
    (flow,) = experiment_of(one_band({"rule": "random", "count": 1, "traffic": traffic})).network.traffic
    assert (flow["packet_bits"], flow["packets_per_ms"]) == pytest.approx((bits, per_ms))


@pytest.mark.parametrize(
    ("world", "message"),
    [
        (lambda: one_band(senders()), r"groups.0.traffic.mbps: traffic needs a load"),
        (lambda: one_band(senders(mbps=0.25, every_ms=10)), r"groups.0.traffic.every_ms: .* 2.5 packets"),
        (lambda: one_band(senders(mbps=1, deadline=5)), r"groups.0.traffic.deadline: .*deadline_ms"),
        (lambda: one_band(senders(mbps=1)) | {"round_ms": None}, r"round_ms: traffic needs"),
        (lambda: one_band(senders(mbps=1), stop={}), r"stop: a world with traffic"),
        (lambda: one_band(senders(mbps=1), radio={"frequencies": [1e9]}), r"radio: real radios"),
        (lambda: one_band(senders(mbps=1e6)), r"groups.0.traffic: 10,000,000 packets may arrive"),
        (lambda: one_band(senders(50, mbps=1, buffer_packets=10**6)), r"groups.0.traffic: .*Lower buffer_packets"),
        (lambda: one_band({"rule": "random", "count": 1}, payoff={"band_mbps": 2}), r"band_mbps: only traffic"),
        (lambda: one_band({"rule": own("Impatient"), "count": 1}), r"groups.0.traffic: .*'backlog'"),
        (lambda: one_band(senders(mbps=1), payoff={"model": own("InBits")}), r"band_mbps: .*bit/s/Hz"),
        (lambda: one_band(senders(mbps=1), payoff={"model": own("OwnQueue")}), r"payoff.model: .*'backlog'"),
        (lambda: links("sinr", [0], senders(mbps=1) | {"demand_mbps": 1}), r"groups.0.demand_mbps: traffic already"),
        (lambda: links("sinr", [0], senders(mbps=1)) | {"payoff": {"model": "sinr", "band_mbps": 2}}, "already"),
    ],
)
def test_what_is_refused(world, message):
    with pytest.raises(InputError, match=message):
        bandshare.run(world(), on="memory", out="run")


def test_without_traffic_a_model_may_have_a_backlog_of_its_own():
    world = one_band({"rule": "random", "count": 1}, payoff={"model": own("OwnQueue")}, duration_ms=20)
    summary = bandshare.run(world, on="memory", out="run").summary
    assert (summary["throughput"], summary["delay_ms"]) == (1, None)


def test_a_rule_that_needs_a_queue_is_checked_in_worlds_with_traffic():
    evidence = play_together(own("Impatient"), {}, 2, None)
    assert evidence.traces
    assert not any(trial.models for trial in evidence.trials)
