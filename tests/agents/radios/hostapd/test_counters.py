from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandshare_agents.radios.hostapd.stations import Station, parse_stations, traffic_between
from bandshare_agents.radios.hostapd.survey import Survey, parse_survey
from tests.agents.radios.hostapd.fakes import captured, surveyed

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
LINK = Station(0, 0, connected_seconds=500, receiving_seconds=0, signal_dbm=-50, bit_rate=100)


def test_real_counters_are_read():
    assert list(parse_stations(captured("stations")).values()) == [Station(1103, 873, 1, 0, -27, 26)]
    reading = parse_survey(captured("survey"))[5240]
    assert (reading.is_in_use, reading.noise_dbm, reading.counters.busy_share) == (False, -92, 15 / 124)


@seeded
@given(st.integers(-(10**7), 10**7), st.integers(0, 10**7), st.sampled_from([2**32, 2**64]))
def test_bytes_are_counted_across_a_wrap(offset, carried, size):
    start = 2**32 + offset
    before = replace(LINK, sent=start % size)
    now = replace(LINK, sent=(start + carried) % size, connected_seconds=501)
    assert traffic_between({"a": before}, {"a": now}, 1).mbps == pytest.approx(carried * 8e-6)


@seeded
@given(st.integers(0, 2**40), st.integers(0, 10**7))
def test_a_station_that_joins_again_or_anew_counts_from_zero(old, carried):
    before = {"again": replace(LINK, received=old), "left": replace(LINK, received=old)}
    fresh = replace(LINK, received=carried, connected_seconds=0)
    now = {"again": fresh, "new": fresh, "overlooked": replace(LINK, received=old)}
    assert traffic_between(before, now, 2).mbps == pytest.approx(carried * 8e-6)


@pytest.mark.parametrize(
    ("old", "new", "mbps"), [(3 * 10**9, 10**6, 8), (2**40, 10**6, 8), (2**40, 2**39, 0), (0, 2**63, 0)]
)
def test_a_reset_or_a_jump_is_no_burst_of_traffic(old, new, mbps):
    assert traffic_between({"a": replace(LINK, sent=old)}, {"a": replace(LINK, sent=new)}, 1).mbps == mbps


def busy_after(*readings, in_use=True):
    """The busy share after these readings of one channel, a second apart."""
    first, *rest = (parse_survey(surveyed(2412, *each, in_use=in_use) if each else "") for each in readings)
    survey = Survey(first)
    for each in rest:
        survey.update(each, 1, [2412], 0.4)
    return survey.spells[2412].busy_share if survey.spells else None


@seeded
@given(st.lists(st.tuples(st.integers(1, 500), st.integers(0, 499)), min_size=2, max_size=5, unique=True))
def test_running_and_cleared_counters_give_the_same_share(spells):
    cleared = [(1000, others + own, own) for others, own in spells]
    running = [(90_000, 5000, 700)]
    for spell in cleared:
        running.append(tuple(map(sum, zip(running[-1], spell, strict=True))))
    others, own = spells[-1]
    assert busy_after(*cleared) == busy_after(*running) == pytest.approx(others / (1000 - own))


@pytest.mark.parametrize(
    "last",
    [
        (),
        (None, None),
        (11_000, None),
        (0, 0),
        (10_000, 2000, 500),  # stuck
        (11_000, 0, 0),
        (11_000, 1900, 500),
        (9000, 2100, 500),
        (11_000, 3500, 500),
        (11_000, 2**64 - 5, 500),
        (11_000, 2100, 900),
        (900_000, 2100, 500),  # more time than has passed
    ],
)
def test_broken_counters_are_unknown_and_not_quiet(last):
    sound = [(9000, 1900, 500), (10_000, 2000, 500)]
    assert busy_after(*sound) == 0.1
    assert busy_after(*sound, last) is None


def test_counters_that_never_count_are_unknown():
    assert busy_after((9000, 0), (10_000, 0)) is None
    assert busy_after((112, 14), (112, 14), in_use=False) is None


def test_counters_that_each_scan_clears_are_not_subtracted():
    assert busy_after((112, 56), (124, 62), in_use=False) == 0.5
    assert busy_after((), (112, 56), (112, 56), in_use=False) == 0.5


def test_rounding_does_not_make_a_quiet_channel_unknown():
    assert busy_after((9000, 500, 400), (10_000, 503, 404)) == 0


def test_a_driver_that_covers_only_its_channel_says_nothing_of_the_one_it_left():
    survey = Survey(parse_survey(surveyed(2412, 9000, 100, in_use=True)))
    survey.update(parse_survey(surveyed(2412, 10_000, 200, in_use=True)), 1, [2412, 2437], 0.3)
    assert list(survey.spells) == [2412]
    survey.update(parse_survey(surveyed(2437, 400, 200, in_use=True)), 1, [], 0)
    assert list(survey.spells) == [2437]
