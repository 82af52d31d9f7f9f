import errno

import pytest

from bandshare_agents.radios import Radio
from tests.agents.radios.hostapd.fakes import captured

FIVE = (5180, 5200, 5220, 5240, 5260, 5745, 5825)
AT_80 = (5180, 80, 5210)


@pytest.mark.parametrize(
    ("start", "centre", "width", "shape"),
    [
        ((5180, 20, 5180), 5200, None, "sec_channel_offset=0 center_freq1=5200 bandwidth=20"),
        ((5180, 40, 5190), 5240, None, "sec_channel_offset=-1 center_freq1=5230 bandwidth=40"),
        (AT_80, 5220, None, "sec_channel_offset=1 center_freq1=5210 bandwidth=80"),
        (AT_80, 5745, None, "sec_channel_offset=1 center_freq1=5775 bandwidth=80"),
        (AT_80, 5200, 40, "sec_channel_offset=-1 center_freq1=5190 bandwidth=40"),
        (AT_80, 5825, 80, "sec_channel_offset=0 center_freq1=5825 bandwidth=20"),
        ((5180, 160, 5250), 5240, None, "sec_channel_offset=-1 center_freq1=5250 bandwidth=160"),
        ((2412, 40, 2422), 2462, None, "sec_channel_offset=-1 center_freq1=2452 bandwidth=40"),
        ((2412, 20, 2412), 2462, 40, "sec_channel_offset=0 center_freq1=2462 bandwidth=20"),
    ],
)
def test_a_switch_keeps_the_mode_and_has_the_right_shape(ap, seated, start, centre, width, shape):
    ap.channel = start
    ap.power = 10
    radio = seated((*FIVE, 2412, 2462), radar_channels=[52, 56, 60, 64])
    radio.tune(centre * 1e6, width_mhz=width)
    assert ap.changes == [f"CHAN_SWITCH 5 {centre} {shape} ht vht he"]
    assert ap.channel[0] == centre
    assert radio.tuned_to() == {"frequency": centre * 1e6, "width_mhz": ap.channel[1], "power_dbm": 10}


def test_an_old_mode_stays_and_a_long_dtim_period_gets_more_beacons(ap, seated):
    ap.status = captured("status_legacy").replace("wlan3", "wlan0")
    ap.set_status(dtim_period=5)
    seated().tune(5200e6)
    assert ap.changes == ["CHAN_SWITCH 11 5200 sec_channel_offset=0 center_freq1=5200 bandwidth=20"]


def test_its_width_comes_back_after_channel_165(ap, seated):
    ap.channel = AT_80
    radio = seated(FIVE)
    radio.tune(5825e6)
    radio.tune(5180e6)
    assert ap.channel == AT_80


@pytest.mark.parametrize(
    ("edit", "centre", "width", "said"),
    [
        (None, 5260, None, "radio.radar_channels does not name"),
        (None, 2412, None, "hw_mode"),
        (None, 5745, 40, "channel 153, which is not in the scenario"),
        (None, 5180, 40, "same primary channel"),
        (None, 5181, None, "no Wi-Fi channel"),
        (None, 5160, None, "hardware has no channel 32"),
        ((5200, "[40] ", "[40] (disabled)"), 5200, None, "disabled"),
        ((5240, "dBm\n", "dBm\n\t  No IR\n"), 5200, 80, "channel 48 .*no IR"),
        ((5240, "dBm\n", "dBm\n\t  Radar detection\n"), 5220, 40, "channel 48 is a radar channel"),
        ((5200, " HT40-", ""), 5200, 40, "do not allow 40 MHz"),
        ((5240, " VHT80", ""), 5200, 80, "do not allow 80 MHz on channel 48"),
        ((5200, "Maximum", "Other"), 5200, None, "no power limit"),
    ],
)
def test_it_refuses_by_the_limits_of_that_moment(ap, seated, edit, centre, width, said):
    radio = seated(FIVE)
    if edit:
        ap.edit_channel(*edit)
    with pytest.raises(Radio.Refused, match=said):
        radio.tune(centre * 1e6, power_dbm=5, width_mhz=width)
    assert ap.changes == []


def test_it_refuses_a_width_that_its_mode_lacks_or_that_it_cannot_keep(ap, seated):
    ap.set_status(ieee80211ac=0, ieee80211ax=0)
    radio = seated(FIVE)
    with pytest.raises(Radio.Refused, match="ieee80211ac=1"):
        radio.tune(5200e6, width_mhz=80)
    ap.channel = (5180, "80+80", 5210)
    with pytest.raises(Radio.Refused, match="unusual width"):
        radio.tune(5200e6)


def test_it_refuses_if_the_limits_cannot_be_read(ap, seated):
    radio = seated(needs=["gain_db"])
    ap.channels = ""
    with pytest.raises(Radio.Refused, match="limits cannot be read"):
        radio.tune(5200e6)
    assert radio.measure()["gain_db"][1:] == [None, None]


@pytest.mark.parametrize(("reply", "said"), [("FAIL\n", "unable to announce"), ("OK\n", "the driver did not")])
def test_a_failed_switch_leaves_it_as_it_was(ap, seated, reply, said):
    ap.switch_reply = reply
    ap.obeys = False
    radio = seated()
    before = radio.tuned_to()
    with pytest.raises(Radio.Refused, match=said):
        radio.tune(5200e6, power_dbm=5)
    assert radio.tuned_to() == before
    assert [change.split()[0] for change in ap.changes if not change.startswith("wlan0")] == ["CHAN_SWITCH"]


def test_a_switch_that_was_announced_and_not_made_is_not_soon_tried_again(ap, clock, seated):
    ap.obeys = False
    radio = seated()
    for said in ("the driver did not$", "wait for an hour"):
        with pytest.raises(Radio.Refused, match=said):
            radio.tune(5200e6)
    assert len(ap.changes) == 1
    ap.obeys = True
    clock.sleep(3600)
    radio.tune(5200e6)
    assert radio.tuned_to()["frequency"] == 5200e6


def test_a_slow_switch_is_busy_until_it_is_over(ap, clock, seated):
    ap.set_status(beacon_int=2000)
    ap.power = 10
    radio = seated()
    started = clock.now
    with pytest.raises(Radio.Busy, match="announcing"):
        radio.tune(5200e6, power_dbm=20)
    assert clock.now - started < 4
    with pytest.raises(Radio.Busy):
        radio.tuned_to()
    radio.transmit(8)
    assert radio.tuned_to() == {"frequency": 5200e6, "width_mhz": 20, "power_dbm": 20}


@pytest.mark.parametrize(("asked", "real"), [(10.9, 10), (30, 23)])
def test_power_alone_is_clipped_and_does_not_switch(ap, seated, asked, real):
    ap.power = 15
    radio = seated()
    radio.tune(5180e6, power_dbm=asked, width_mhz=20)
    assert ap.changes == [f"wlan0 {real}00 at 5180", f"wlan0_1 {real}00 at 5180"]
    assert radio.tuned_to()["power_dbm"] == real


def test_power_falls_before_a_switch_and_rises_after_one(ap, seated):
    radio = seated(FIVE)
    radio.tune(5745e6, power_dbm=20)
    assert ap.changes[0] == "wlan0 1300 at 5180"
    ap.changes.clear()
    radio.tune(5180e6, power_dbm=20)
    assert ap.changes[1] == "wlan0 2000 at 5180"


def test_a_power_that_the_driver_leaves_above_the_limit_is_lowered(ap, seated):
    seated(FIVE).tune(5745e6)
    assert ap.power == 13


def test_it_does_not_switch_if_the_power_cannot_be_lowered(ap, seated):
    ap.failures["txpower"] = errno.EOPNOTSUPP
    with pytest.raises(Radio.Refused, match="not supported"):
        seated(FIVE).tune(5745e6, power_dbm=20)
    assert ap.changes == []


def test_radar_is_reported_once_and_closes_its_channel_for_a_while(ap, seated):
    radio = seated((5180, 5260), needs=["gain_db"], radar_channels=[52])
    radio.tune(5260e6)
    assert "radar" not in radio.tuned_to()
    ap.edit_channel(5260, "usable", "unavailable")
    ap.channel = (5180, 20, 5180)
    assert radio.measure()["gain_db"][1] is None
    assert radio.tuned_to()["radar"] is True
    assert "radar" not in radio.tuned_to()
    with pytest.raises(Radio.Refused, match="radar was found on channel 52"):
        radio.tune(5260e6)
    ap.edit_channel(5260, "unavailable", "usable")
    assert radio.measure()["gain_db"][1] is not None


def test_radar_during_the_check_is_reported_though_it_never_arrived(ap, clock, seated):
    radio = seated((5180, 5260), radar_channels=[52])
    serving = ap.status
    ap.obeys = False
    sleep = clock.sleep

    def check_for_radar(seconds):
        if ap.changes:
            ap.status = captured("status_cac")
        sleep(seconds)

    clock.sleep = check_for_radar
    with pytest.raises(Radio.Busy, match="checking for radar"):
        radio.tune(5260e6)
    clock.sleep = sleep
    radio.transmit(30)
    ap.status = serving
    ap.edit_channel(5260, "usable", "unavailable")
    assert radio.tuned_to()["radar"] is True


def test_a_move_by_its_owner_is_not_radar(ap, seated):
    ap.channel = (5260, 20, 5260)
    radio = seated()
    ap.channel = (5200, 20, 5200)
    assert radio.tuned_to() == {"frequency": 5200e6, "width_mhz": 20, "power_dbm": 23}
