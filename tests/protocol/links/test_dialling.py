"""Reaching a broker by its name. A local server stands for one on another host."""

import secrets
import socket
import threading

import pytest

from bandshare.launch.brokers import free_port
from bandshare_protocol.links import tcp


@pytest.fixture
def name(monkeypatch):
    monkeypatch.setattr(tcp, "_is_loopback", lambda _: False)
    return f"{secrets.token_hex(4)}.invalid"


@pytest.fixture
def servers():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        yield one.getsockname(), other.getsockname()


def resolve_to(monkeypatch, *addresses):
    found = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", address) for address in addresses]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)


def reached(name):
    with tcp.dial(name, 1883) as line:
        return line.getpeername()


def test_an_address_that_refuses_is_passed_over(monkeypatch, name, servers):
    closed = "127.0.0.1", free_port()
    resolve_to(monkeypatch, closed, servers[0])
    assert reached(name) == servers[0]
    resolve_to(monkeypatch, closed)
    with pytest.raises(ConnectionRefusedError):
        reached(f"other-{name}")


def test_a_silent_name_server_is_not_waited_for(monkeypatch, name, servers):
    resolve_to(monkeypatch, servers[0])
    reached(name)
    answers = threading.Event()

    def silent(*_, **__):
        answers.wait(5)
        return []

    monkeypatch.setattr(socket, "getaddrinfo", silent)
    assert reached(name) == servers[0]
    answers.set()


def test_a_name_that_moves_is_followed_and_one_that_is_gone_is_not(monkeypatch, name, servers):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(tcp, "LOOK_UP_SECONDS", 60)
    for server in servers:
        resolve_to(monkeypatch, server)
        assert reached(name) == server
    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(socket.gaierror):
        reached(name)
