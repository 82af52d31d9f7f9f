"""Hosts with real TCP between them, on a network that is slow and can be cut. This needs root.

Each is a network namespace with a tun device. A thread carries their packets, since not every kernel has netem.
"""

import fcntl
import os
import secrets
import select
import socket
import struct
import subprocess
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress

TUNSETIFF = 0x400454CA
BARE_IP_PACKETS = 0x1001
ONE_WAY_SECONDS = 0.02


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


class Hosts(ExitStack):
    def __init__(self, *names):
        super().__init__()
        self.prefix = f"bs{secrets.token_hex(3)}"
        self.address = {name: f"192.0.2.{number}" for number, name in enumerate(names, 1)}
        self.mute_until = dict.fromkeys(names, 0.0)
        self.deaf_until = dict.fromkeys(names, 0.0)
        self.devices = {}
        self.closing = False

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            for name in self.address:
                self._add(name)
            undo.pop_all()
        carrier = threading.Thread(target=self._carry)
        carrier.start()
        self.callback(carrier.join)
        self.callback(setattr, self, "closing", True)
        return self

    def on(self, name):
        """The words that go before a command, to run it there."""
        return ["ip", "netns", "exec", f"{self.prefix}-{name}"]

    def cut(self, name, seconds, sending=True, receiving=True):
        """Drops the host's packets from now on, and tells nobody. Returns when that will end."""
        end = time.monotonic() + seconds
        if sending:
            self.mute_until[name] = end
        if receiving:
            self.deaf_until[name] = end
        return end

    def _add(self, name):
        namespace = f"{self.prefix}-{name}"
        ip("netns", "add", namespace)
        self.callback(ip, "netns", "delete", namespace)
        tun = f"{self.prefix}-{len(self.devices)}"
        device = self.devices[name] = os.open("/dev/net/tun", os.O_RDWR)
        self.callback(os.close, device)
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", tun.encode(), BARE_IP_PACKETS))
        ip("link", "set", tun, "netns", namespace)
        ip("-n", namespace, "address", "add", f"{self.address[name]}/24", "dev", tun)
        for link in (tun, "lo"):
            ip("-n", namespace, "link", "set", link, "up")

    def _carry(self):
        host_of = {device: name for name, device in self.devices.items()}
        host_at = {socket.inet_aton(address): name for name, address in self.address.items()}
        on_the_way = deque()
        while not self.closing:
            wait = on_the_way[0][0] - time.monotonic() if on_the_way else 0.1
            for device in select.select(list(host_of), [], [], max(wait, 0))[0]:
                packet = os.read(device, 1 << 16)
                receiver = host_at.get(packet[16:20])
                now = time.monotonic()
                if receiver and now > max(self.mute_until[host_of[device]], self.deaf_until[receiver]):
                    on_the_way.append((now + ONE_WAY_SECONDS, receiver, packet))
            while on_the_way and on_the_way[0][0] <= time.monotonic():
                _, receiver, packet = on_the_way.popleft()
                with suppress(OSError):
                    os.write(self.devices[receiver], packet)
