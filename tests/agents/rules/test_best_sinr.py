import pytest

import bandshare


def throughput(group, speed):
    settings = {"groups.0": {"count": 8, "silent": False} | group, "mobility.speed": speed, "rounds": 80}
    return bandshare.sweep("moving", 3, settings=settings, workers=1, compiled=False).table["throughput"][0]


def test_it_finds_better_bands_than_chance():
    assert throughput({"rule": "best-sinr"}, 0.1) > 1.2 * throughput({"rule": "random"}, 0.1)


def test_a_memory_keeps_it_from_chasing_fades_that_are_over():
    assert throughput({"rule": "best-sinr"}, 10) > 1.02 * throughput({"rule": "best-sinr", "memory": 1}, 10)


@pytest.mark.parametrize("parameters", [{"margin_db": 200}, {"move": 0}])
def test_it_can_be_kept_from_moving(parameters):
    settings = {"groups.0": {"count": 8, "rule": "best-sinr"} | parameters, "rounds": 20}
    assert bandshare.run("moving", settings=settings, on="memory").summary["switches_per_user"] == 0
