"""Keeps passwords off a LAN, unless they travel inside TLS."""

import ipaddress
import socket
import ssl
from pathlib import Path

from bandshare.launch.brokers import Listener
from bandshare_protocol.errors import InputError
from bandshare_protocol.links.tls import load_identity


def check_listener(listener: Listener, clear_text: bool) -> None:
    """With `clear_text`, the user states that nobody else can read the network."""
    if listener.certificate or listener.key or listener.client_ca:
        _check_files(listener)
    if not (_is_loopback(listener.host) or listener.certificate or clear_text or in_private_container()):
        raise InputError(
            f"--host: on {listener.host}, passwords would cross the network in clear text. Give --cert and --key "
            "for TLS, or --clear-text if nobody else can read that network."
        )


def in_private_container(root: Path = Path("/")) -> bool:
    """Whether this is a container with no network card, but only virtual links such as Compose and Swarm give it."""
    if not any((root / marker).exists() for marker in (".dockerenv", "run/.containerenv")):
        return False
    links = [index.parent for index in root.glob("sys/class/net/*/ifindex") if index.parent.name != "lo"]
    up = [link for link in links if (link / "operstate").read_text().strip() != "down"]
    # One end of a virtual pair gives the other end's index as its `iflink`.
    return bool(links) and all((link / "iflink").read_text() != (link / "ifindex").read_text() for link in up)


def _is_loopback(host: str) -> bool:
    try:
        addresses = socket.getaddrinfo(host, None)
    except (OSError, UnicodeError):
        raise InputError(f"--host: '{host}' is not an address. Give one of this machine's, or 0.0.0.0.") from None
    return all(ipaddress.ip_address(address[4][0]).is_loopback for address in addresses)


def _check_files(listener: Listener) -> None:
    if not (listener.certificate and listener.key):
        raise InputError("TLS needs the broker's certificate and its key. Give both --cert and --key.")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    load_identity(context, listener.certificate, listener.key)
    try:
        if listener.client_ca:
            context.load_verify_locations(listener.client_ca)
    except OSError as error:
        raise InputError(
            f"--client-ca: {listener.client_ca} cannot be used: {error.strerror}. Give the CA's certificate as PEM."
        ) from None
