"""Wi-Fi networks on the guest's virtual radios. Each access point and each station has its own network namespace."""

import re
import time
from pathlib import Path

from tests.access_points.inside.processes import Program, output_of, wait_for

SEATS = range(3)
FOREIGN = 3
"""The radio of the access point that is not ours. The stations' radios follow it."""
FOREIGN_NAME = "xyzzy<b>$(id)\nfreq: 2472\n\x1b[2J"
PINGS_A_SECOND = 5
KEY = "7" * 64  # a passphrase would cost each program seconds of hashing


def address_of(radio):
    return f"02:00:00:00:{radio:02x}:00"


def station_of(seat):
    return FOREIGN + 1 + seat


def frequency_of(channel):
    """In megahertz."""
    return (2407 if channel < 15 else 5000) + 5 * channel


class Host:
    """A namespace with one radio."""

    def __init__(self, name, radio):
        self.name = name
        self.interface = f"wlan{radio}"
        output_of(f"ip netns add {name}")
        output_of(f"iw phy phy{radio} set netns name {name}")
        self.run(f"ip addr add 10.1.0.{radio + 1}/24 dev {self.interface}")

    def run(self, command):
        return output_of(command, self.name)

    def iw(self, command):
        return self.run(f"iw dev {self.interface} {command}")

    def tuning(self):
        """What the kernel says."""
        info = self.iw("info")
        channel, width = re.search(r"channel (\d+) .* width: (\d+) MHz", info).groups()
        power = re.search(r"txpower (\S+) dBm", info)[1]
        return {"channel": int(channel), "width": int(width), "ht": "no HT" not in info, "power": float(power)}


class AccessPoint(Host):
    def __init__(self, radio, channel, network_name, is_wide=False):
        super().__init__(f"ap{radio}", radio)
        self.radio = radio
        self.control = f"/run/{self.name}"
        settings = {
            "interface": self.interface,
            "ctrl_interface": self.control,
            "ssid2": network_name.encode().hex(),
            "country_code": "DE",
            "ieee80211d": 1,
            "ieee80211h": 1,
            "ieee80211n": 1,
            "wmm_enabled": 1,
            "hw_mode": "g" if channel < 15 else "a",
            "channel": channel,
            "wpa": 2,
            "wpa_key_mgmt": "WPA-PSK",
            "rsn_pairwise": "CCMP",
            "wpa_psk": KEY,
        }
        if is_wide:
            settings["ht_capab"] = "[HT40+]"
        if channel >= 36:
            settings["chanlist"] = "36-52"  # hostapd then flees from radar to a channel that needs no check
        file = Path(f"/run/{self.name}.conf")
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        self.hostapd = Program(self.name, f"hostapd -t {file}", self.name)

    def move_to(self, channel):
        """As its operator would."""
        self.run(f"hostapd_cli -p {self.control} chan_switch 5 {frequency_of(channel)} ht")

    def detect_radar(self):
        Path(f"/sys/kernel/debug/ieee80211/phy{self.radio}/hwsim/dfs_simulate_radar").write_text("1")


class Station(Host):
    def __init__(self, seat, network_name, channels):
        """It looks for its access point only on these channels, which saves seconds. It follows it to any."""
        super().__init__(f"station{seat}", station_of(seat))
        self.seat = seat
        file = Path(f"/run/{self.name}.conf")
        frequencies = " ".join(str(frequency_of(channel)) for channel in channels)
        file.write_text(f'network={{\nssid="{network_name}"\npsk={KEY}\nscan_freq={frequencies}\n}}\n')
        self.supplicant = Program(self.name, f"wpa_supplicant -t -i {self.interface} -c {file}", self.name)

    def is_connected(self):
        return re.findall(r"CTRL-EVENT-(\w*CONNECTED)", self.supplicant.log())[-1:] == ["CONNECTED"]

    def channel(self):
        """By the supplicant's log, which is far cheaper to poll than `iw`. None while it is not connected."""
        if not self.is_connected():
            return None
        frequency = int(re.findall(r"(?:associate with|EVENT-CHANNEL-SWITCH).* freq=(\d+)", self.supplicant.log())[-1])
        return (frequency - (2407 if frequency < 5000 else 5000)) // 5

    def signal(self):
        return int(re.search(r"signal: (\S+) dBm", self.iw("link"))[1])

    def start_pinging(self):
        command = f"ping -i {1 / PINGS_A_SECOND} 10.1.0.{self.seat + 1}"
        self.ping = Program(f"ping{self.seat}", command, self.name)

    def answered_pings(self):
        return [int(number) for number in re.findall(r"seq=(\d+)", self.ping.log())]


class Office:
    """Our three access points on one channel, each with a station that pings it, and a foreign one."""

    def __init__(self, channel, foreign_channel, wide_seat=None):
        output_of("iw reg set DE")
        self.foreign_channel = foreign_channel
        self.foreign = AccessPoint(FOREIGN, foreign_channel, FOREIGN_NAME)
        self.access_points = [AccessPoint(seat, channel, f"office{seat}", seat == wide_seat) for seat in SEATS]
        for access_point in (self.foreign, *self.access_points):
            wait_for(access_point.name, lambda hostapd=access_point.hostapd: "AP-ENABLED" in hostapd.log())
        usual_channels = range(1, 14, 4) if channel < 15 else range(36, 53, 4)
        self.stations = [Station(seat, f"office{seat}", usual_channels) for seat in SEATS]
        wait_for("the stations to connect", lambda: all(self.channels()))
        for station in self.stations:
            station.start_pinging()

    def channels(self):
        return [station.channel() for station in self.stations]

    def is_spread_out(self):
        return len(set(self.channels()) - {None, self.foreign_channel}) == len(SEATS)

    def wait_until_settled(self, calm_seconds):
        """Until the stations have stayed spread out for this long. Returns the seconds until that calm began."""
        began = since = time.monotonic()
        channels = self.channels()

        def is_settled():
            nonlocal channels, since
            if self.channels() != channels:
                channels = self.channels()
                since = time.monotonic()
            return self.is_spread_out() and time.monotonic() - since >= calm_seconds

        wait_for("the access points to spread out", is_settled, 240)
        return round(since - began, 1)

    def view(self):
        return {
            "time": time.time(),
            "access_points": [access_point.tuning() for access_point in self.access_points],
            "stations": [station.tuning() | {"signal": station.signal()} for station in self.stations],
            "foreign": self.foreign.tuning(),
        }
