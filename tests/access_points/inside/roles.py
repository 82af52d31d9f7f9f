"""bandshare's roles, started as a user would. A *setup* is a folder in which `bandshare prepare` has run."""

import json
import re
import shutil
from pathlib import Path

from tests.access_points.inside.processes import Program, output_of, wait_for

BANDSHARE = "/venv/bin/bandshare"


def broker_address(access_point):
    return f"10.2.{access_point.radio}.1"


class Broker(Program):
    """Mosquitto, with a cable to each access point."""

    def __init__(self, setup, access_points):
        output_of("ip link set lo up")
        for access_point in access_points:
            cable = f"to-{access_point.name}"
            output_of(f"ip link add {cable} up type veth peer name eth0 netns {access_point.name}")
            output_of(f"ip addr add {broker_address(access_point)}/24 dev {cable}")
            access_point.run(f"ip addr add 10.2.{access_point.radio}.2/24 dev eth0")
            access_point.run("ip link set eth0 up")
        files = Path(setup, "credentials/broker").absolute()
        settings = ["user root", "listener 1883", "set_tcp_nodelay true", "log_type all"]
        settings += [f"password_file {files}/mosquitto.passwords", f"acl_file {files}/mosquitto.acl"]
        Path("/run/mosquitto.conf").write_text("\n".join([*settings, ""]))
        super().__init__("broker", "mosquitto -c /run/mosquitto.conf")

    def clients(self):
        """Those that have connected since its last start."""
        return set(re.findall(r"Sending CONNACK to (\S+) \(\d, 0\)", self.log().rpartition(" starting\n")[2]))


class Agent(Program):
    """It has the small install, and of the credentials only its own seat's folder."""

    def __init__(self, setup, seat, access_point, options="", name=None):
        name = name or f"agent{access_point.radio}"
        credentials = Path("devices", name)
        self.folder = credentials / "seats" / str(seat)
        shutil.copytree(Path(setup, "credentials/seats", str(seat)), self.folder)
        radio = f"hostapd:{access_point.interface}?ctrl={access_point.control}"
        super().__init__(
            name,
            f"{BANDSHARE} agent --seat {seat} --radio {radio} {options}",
            access_point.name,
            BANDSHARE_CREDENTIALS=str(credentials),
            BANDSHARE_BROKER=f"mqtt://{broker_address(access_point)}",
        )

    def totals(self):
        file = self.folder / "counts.json"
        return json.loads(file.read_text())["totals"] if file.exists() else {"rounds": 0}

    def wait_for_rounds(self, more):
        wanted = self.totals()["rounds"] + more
        wait_for(f"{more} more rounds of {self.folder}", lambda: self.totals()["rounds"] >= wanted, 300)


def service(setup, role):
    """The coordinator or the channel model, beside the broker."""
    return Program(role, f"{BANDSHARE} {role} --credentials {setup}/credentials", PYTHONPATH="/full-install")
