"""The scenario of the guest's office at 2.4 GHz, which is `Office(channel=1, foreign_channel=5)`."""

from tests.access_points.inside.networks import SEATS, address_of

CHANNELS = [1, 5, 9, 13]
FREE_CHANNELS = [1, 9, 13]
SWITCH_INTERVAL = 6
FREE_RUNNING = "pacing = { round_ms = 2000, free_running = true }"
RADIO = f"""
radio.max_mbps = 30
radio.switch_interval = {SWITCH_INTERVAL}
radio.scan_interval = 2
"""


def office(group, *lines):
    addresses = [f'radio.addresses.{seat} = "{address_of(seat)}"' for seat in SEATS]
    groups = f"groups = [{{ count = {len(SEATS)}, {group} }}]"
    return "\n".join(['spectrum.bands = "wifi-2.4-1-5-9-13"', groups, *lines, RADIO, *addresses])
