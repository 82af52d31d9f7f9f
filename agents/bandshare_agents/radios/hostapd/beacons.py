"""Other access points, from what `iw dev NAME scan` prints.

`iw` escapes a network's name, but prints the names in a WPS element as they came, line breaks and all. One of those
has room for a whole entry that looks real. What it cannot imitate is growing older: so the results are printed twice,
and an entry counts only if its age has grown in between.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from bandshare_agents.radios.hostapd.channels import Channel, is_5_ghz
from bandshare_agents.radios.hostapd.iw import IwError, level, number

CARRIER_SENSE_DBM = -82.0
"""Wi-Fi defers to a frame that is at least this strong."""
SAME_RADIO_DB = 4.0
# The lines up to the age come from the kernel, before any text from the air.
_HEAD = re.compile(
    r"^(?P<lines>BSS (?P<address>(?:[0-9a-f]{2}:){5}[0-9a-f]{2}).*\n(?:\t.*\n){1,10}?)"
    r"\tlast seen: (?P<age>\d{1,10}) ms ago$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Beacon:
    address: str
    channel: Channel
    level_dbm: float


def parse_scan(first: str, second: str, seconds: float) -> dict[str, Beacon]:
    """Those heard in the last `seconds`, by BSSID, from two printings of the same results."""
    ages_before: dict[str, int] = {}
    for head in _HEAD.finditer(first):
        ages_before[head["lines"]] = max(int(head["age"]), ages_before.get(head["lines"], 0))
    heads = list(_HEAD.finditer(second))
    real = [head for head in heads if head["lines"] in ages_before and int(head["age"]) > ages_before[head["lines"]]]
    if (heads or ages_before) and not real:
        raise IwError("another scan replaced the results")
    beacons = {}
    # The kernel may list an access point that moved on both channels. The freshest comes last here, and wins.
    for head in sorted(real, key=lambda head: -int(head["age"])):
        primary = number(head["lines"], "freq:")
        if primary is not None and int(head["age"]) <= seconds * 1000:
            end = second.find("\nBSS ", head.end())
            elements = second[head.end() : end if end >= 0 else None].partition("\n\tWPS:")[0]
            channel = _channel(int(primary), elements)
            beacons[head["address"]] = Beacon(head["address"], channel, _level(head["lines"]))
    return beacons


def one_for_each_radio(beacons: Iterable[Beacon], distinct: Collection[str]) -> list[Beacon]:
    """Networks are taken for one radio's if they share a channel and a level, and have nearly the same address.

    Makers vary its first byte or its last digit. No two of the addresses in `distinct` are taken for one radio's.
    """
    alike: dict[tuple[Channel, str], list[Beacon]] = {}
    for beacon in sorted(beacons, key=lambda beacon: (beacon.address not in distinct, -beacon.level_dbm)):
        radios = alike.setdefault((beacon.channel, beacon.address[3:-1]), [])
        is_apart = all(abs(beacon.level_dbm - radio.level_dbm) > SAME_RADIO_DB for radio in radios)
        if is_apart or beacon.address in distinct:
            radios.append(beacon)
    return [radio for radios in alike.values() for radio in radios]


def _level(lines: str) -> float:
    """Some drivers give no level in dBm. What they could decode is at least strong enough to defer to."""
    return level(lines, "signal:") or CARRIER_SENSE_DBM


def _channel(primary: int, elements: str) -> Channel:
    """The widest channel that it claims, among those that have its primary channel."""
    claims = [Channel.narrow(primary)]
    ht = _element(elements, "HT operation")
    if "STA channel width: any" in ht and (side := re.search(r"secondary channel offset: (above|below)", ht)):
        claims.append(Channel(primary, 40, primary + 10 if side[1] == "above" else primary - 10))
    vht = _element(elements, "VHT operation")
    code = number(vht, "channel width:")
    if code and is_5_ghz(primary):
        first, second = (5000 + 5 * int(number(vht, f"center freq segment {each}:") or 0) for each in (1, 2))
        claims.append(Channel(primary, 160 if code == 2 else 80, first))
        if abs(second - first) == 40:  # the newer way to say 160 MHz
            claims.append(Channel(primary, 160, second))
    return [claim for claim in claims if primary in claim.parts][-1]


def _element(elements: str, title: str) -> str:
    found = re.search(rf"^\t{title}:((?:\n\t\t.*)*)", elements, re.MULTILINE)
    return found[1] if found else ""
