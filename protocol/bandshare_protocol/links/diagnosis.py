"""Finds out why a broker hung up without an answer.

A broker that is restarting does that, and so does one that was given the wrong scheme or no client certificate. Only
the first is worth waiting for, and the MQTT library reports them all alike. No probe carries a credential.
"""

import socket
import ssl
from contextlib import ExitStack, suppress

from bandshare_protocol.links.endpoint import USUAL_PATH, Endpoint
from bandshare_protocol.links.tls import client_context, is_alert, tls_complaint

PROBE_SECONDS = 2.0
ALERT_SECONDS = 0.2
_CONNECT = b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x3c\x00\x00"
_CONNACK = b"\x20"
_UPGRADE = (
    "GET {path} HTTP/1.1\r\nHost: {host}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Protocol: mqtt\r\n\r\n"
)
_UPGRADED = b"HTTP/1.1 101"
_SCHEMES = {(False, False): "mqtt", (True, False): "mqtts", (False, True): "ws", (True, True): "wss"}


def diagnose(endpoint: Endpoint) -> str | None:
    """The mistake and its cure, or None if there is no proof of one."""
    for secure in (endpoint.secure, not endpoint.secure):
        for websocket in (endpoint.websocket, not endpoint.websocket):
            try:
                if not _answers(endpoint, secure, websocket):
                    continue
            except OSError as error:
                complaint = tls_complaint(endpoint, error) if secure and endpoint.secure else None
                if complaint:
                    return complaint
                if not is_alert(error):
                    continue
            scheme = _SCHEMES[secure, websocket]
            if scheme == endpoint.scheme:
                return None
            url = f"{scheme}://{endpoint.address.partition('://')[2]}"
            cure = f"--broker {url}"
            if websocket and endpoint.address != endpoint.url:
                cure += " with the same path and query"
            if secure and not endpoint.secure:
                cure += ", and --ca if its CA is private"
            mistake = f"speaks {scheme} on that port, not {endpoint.scheme}"
            return f"The broker at {endpoint.address} {mistake}. Use {cure}."
    return None


def _context(endpoint: Endpoint) -> ssl.SSLContext:
    if endpoint.secure:
        return client_context(endpoint.ca, endpoint.certificate, endpoint.key)
    unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # no CA was given, and this only asks what the port speaks
    unchecked.check_hostname = False
    unchecked.verify_mode = ssl.CERT_NONE
    return unchecked


def _answers(endpoint: Endpoint, secure: bool, websocket: bool) -> bool:
    with ExitStack() as stack:
        line = stack.enter_context(socket.create_connection((endpoint.host, endpoint.port), PROBE_SECONDS))
        if secure:
            line = stack.enter_context(_context(endpoint).wrap_socket(line, server_hostname=endpoint.host))
            line.settimeout(ALERT_SECONDS)
            with suppress(TimeoutError):
                line.recv(1)  # TLS 1.3 rejects a client only after the handshake, and writing first can lose the alert
            line.settimeout(PROBE_SECONDS)
        path = USUAL_PATH if endpoint.secure and not secure else endpoint.path  # what was meant for TLS stays in it
        line.sendall(_UPGRADE.format(path=path, host=endpoint.host).encode() if websocket else _CONNECT)
        return line.recv(len(_UPGRADED)).startswith(_UPGRADED if websocket else _CONNACK)
