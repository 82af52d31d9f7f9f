"""The direct link: the mqtt5 codec on a blocking socket.

An agent has one connection and nothing to do while it waits, so it needs no event loop. A round then costs it two
system calls, where an event loop makes three and runs far more Python. Its packets also have the same
few headers round after round, so the link remembers what the codec made of each, and then only cuts and joins bytes.
"""

import math
import select
import socket
import struct
import sys
import threading
from collections import deque
from contextlib import suppress
from itertools import count
from time import monotonic
from typing import TypeVar

import mqtt5
from mqtt5 import PublishPacket, QoS

from bandshare_protocol.links import (
    ANSWER_SECONDS,
    CLOSE_SECONDS,
    DELAYED_ACK_SECONDS,
    NAGLE_TRIALS,
    PINGS_IN_A_KEEP_ALIVE,
    LinkDown,
    Refused,
    acknowledge_at_once,
    check_sizes,
    in_words,
    keep_alive,
    refusal,
)
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.links.tcp import CutWatch, dial
from bandshare_protocol.roles.role import Publish, Subscription
from bandshare_protocol.wire.limits import Limits
from bandshare_protocol.wire.messages import Login

LONGEST_WAIT = 0.5
"""The socket's own timeout. A shorter wait costs a call to select."""
BUSY_WAIT = 0.01
"""Its timeout while messages keep coming to a role whose timers are near, as they do to the channel model."""
FIRST_READ_BYTES = 256
"""A small buffer is much cheaper to get, so it grows only once a read has filled it."""
MOST_READ_BYTES = 1 << 16
MOST_HEADERS = 50_000
_SHORT_HEADER_BYTES = 5
"""Beside the topic, in a short PUBLISH of QoS 0 without properties. The fourth byte is the topic's length."""
_PING = mqtt5.PingReqPacket().write()

Reply = mqtt5.ConnAckPacket | mqtt5.SubAckPacket | mqtt5.PingRespPacket
Awaited = TypeVar("Awaited", bound=Reply)


class DirectLink:
    def __init__(self, endpoint: Endpoint, login: Login, client: str, will: Publish | None) -> None:
        try:
            self.socket = dial(endpoint.host, endpoint.port)
        except OSError as error:
            raise LinkDown(error.strerror or error) from None
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.own_timeout = math.inf
        """A read gives up by itself within this time."""
        self._set_timeout(LONGEST_WAIT)
        self.endpoint = endpoint
        self.limits = Limits()
        self.packet_bytes = self.limits.packet_bytes
        self.complaint: str | None = None
        self.unread = b""
        self.read_bytes = FIRST_READ_BYTES
        self.headers_read: dict[bytes, tuple[str, int]] = {}
        self.headers_written: dict[tuple[str, int], bytes] = {}
        """Each header stands for a topic and the size of a payload."""
        self.early: list[tuple[str, bytes]] = []
        self.replies: deque[Reply] = deque(maxlen=16)  # nobody waits for those to the keep-alive's pings
        self.packet_ids = (number % 0xFFFF + 1 for number in count())
        self.held: deque[Publish] = deque()
        """Messages of QoS 1 that wait for one of those in flight to be acknowledged."""
        self.in_flight = self.unanswered_pings = 0
        self.writing = threading.Lock()
        self.hurries_acks = self.owes_ack = False
        self.cut_watch = CutWatch()
        try:
            self.cut_watch.start(self.socket)
            self._log_in(login, client, will)
            self.hurries_acks = sys.platform == "linux" and all(self._meets_nagle() for _ in range(NAGLE_TRIALS))
        except BaseException:
            self.cut_watch.close()
            self.socket.close()
            raise
        self.closed = keep_alive(self._ping, self.limits)

    def subscribe(self, subscriptions: list[Subscription]) -> list[bool]:
        filters = [mqtt5.TopicFilter(pattern, max_qos=QoS(qos)) for pattern, qos, _ in subscriptions]
        self._write(mqtt5.SubscribePacket(next(self.packet_ids), filters).write())
        answer = self._reply(mqtt5.SubAckPacket)
        if refused := [code for code in answer.reason_codes if int(code) >= 128]:
            self.complaint = in_words(refused[0].name, answer.reason_str)
        return [int(code) < 128 for code in answer.reason_codes]

    def send(self, messages: list[Publish]) -> None:
        pieces = []
        for topic, payload, qos in messages:
            if qos:
                pieces.append(self._qos1_packet(topic, payload))
            else:
                pieces.append(self.headers_written.get((topic, len(payload))) or self._header(topic, payload))
                pieces.append(payload)
        data = b"".join(pieces)
        if len(data) > self.packet_bytes:
            check_sizes(messages, self.limits, self.endpoint)
        if data:
            self._write(data)

    def receive(self, timeout: float) -> list[tuple[str, bytes]]:
        if self.early:
            early = self.early
            self.early = []
            return early
        if self.owes_ack:
            self.owes_ack = False
            acknowledge_at_once(self.socket)
        try:
            if timeout < self.own_timeout:
                if not select.select((self.socket,), (), (), max(timeout, 0))[0]:
                    return self._silence()
                if timeout > 2 * BUSY_WAIT:
                    self._set_timeout(BUSY_WAIT)
            data = self.socket.recv(self.read_bytes)
        except BlockingIOError:
            if self.own_timeout < LONGEST_WAIT:
                self._set_timeout(LONGEST_WAIT)
            return self._silence()
        except OSError as error:
            raise LinkDown(error.strerror) from None
        if not data:
            raise LinkDown(self.complaint or self.cut_watch.finding or "the broker closed the connection")
        self.unanswered_pings = 0
        self.owes_ack = self.hurries_acks
        if len(data) == self.read_bytes:
            self.read_bytes = min(4 * self.read_bytes, MOST_READ_BYTES)
        return self._parse(self.unread + data if self.unread else data)

    def close(self, cleanly: bool) -> None:
        self.closed.set()
        self.cut_watch.close()
        with suppress(LinkDown, Refused):
            deadline = monotonic() + CLOSE_SECONDS
            while cleanly and self.in_flight > 0 and monotonic() < deadline:
                self.receive(LONGEST_WAIT)
        with self.writing, self.socket, suppress(OSError):
            if cleanly:
                self._set_timeout(LONGEST_WAIT)
                self.socket.sendall(mqtt5.DisconnectPacket().write())
                self.socket.shutdown(socket.SHUT_WR)
                # Closing with unread data resets the connection, and the broker may lose our last messages.
                while self.socket.recv(MOST_READ_BYTES):
                    pass

    def _set_timeout(self, seconds: float) -> None:
        if sys.platform == "win32":  # there a socket whose own time-out has run out must not be used again
            return
        self.socket.settimeout(None)
        for option, wait in ((socket.SO_RCVTIMEO, seconds), (socket.SO_SNDTIMEO, ANSWER_SECONDS)):
            self.socket.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", int(wait), int(wait % 1 * 1e6)))
        self.own_timeout = min(2 * seconds, LONGEST_WAIT)  # the kernel rounds a short wait up to its next tick

    def _header(self, topic: str, payload: bytes) -> bytes:
        header = PublishPacket(topic, payload).write().removesuffix(payload)
        if len(self.headers_written) < MOST_HEADERS:
            self.headers_written[topic, len(payload)] = header
        return header

    def _qos1_packet(self, topic: str, payload: bytes) -> bytes:
        """The packet of a message of QoS 1, or nothing if it has to wait."""
        if not self.limits.qos:
            return PublishPacket(topic, payload).write()
        if self.in_flight >= self.limits.in_flight:
            self.held.append((topic, payload, 1))
            return b""
        self.in_flight += 1
        return PublishPacket(topic, payload, qos=QoS.AT_LEAST_ONCE, packet_id=next(self.packet_ids)).write()

    def _silence(self) -> list[tuple[str, bytes]]:
        if self.unanswered_pings > PINGS_IN_A_KEEP_ALIVE:
            raise LinkDown("no answer to a ping")
        return []

    def _parse(self, data: bytes) -> list[tuple[str, bytes]]:
        messages: list[tuple[str, bytes]] = []
        start = 0
        end = len(data)
        while start < end:
            try:
                payload_start = start + _SHORT_HEADER_BYTES + data[start + 3] if end - start > 3 else end + 1
                known = self.headers_read.get(data[start:payload_start])
                if known and (stop := payload_start + known[1]) <= end:
                    messages.append((known[0], data[payload_start:stop]))
                    start = stop
                    continue
                packet, size = mqtt5.read(memoryview(data)[start:])
            except IndexError:
                break
            except ValueError as error:
                raise LinkDown(f"it does not speak MQTT 5: {error}") from None
            if type(packet) is PublishPacket:
                topic = packet.topic
                payload = packet.payload
                messages.append((topic, payload))
                if packet.packet_id:
                    self._write(mqtt5.PubAckPacket(packet.packet_id).write())
                elif payload_start + len(payload) == start + size and len(self.headers_read) < MOST_HEADERS:
                    self.headers_read[data[start:payload_start]] = topic, len(payload)
            else:
                self._note(packet)
            start += size
        self.unread = data[start:]
        return messages

    def _note(self, packet: "mqtt5.Packet") -> None:
        if isinstance(packet, mqtt5.PubAckPacket):
            self.in_flight -= 1
            if int(packet.reason_code) >= 128:
                self.complaint = in_words(packet.reason_code.name, packet.reason_str)
            if self.held:
                self.send([self.held.popleft()])
        elif isinstance(packet, mqtt5.DisconnectPacket):
            self.complaint = in_words(packet.reason_code.name, packet.reason_str)
        elif isinstance(packet, Reply):
            self.replies.append(packet)

    def _log_in(self, login: Login, client: str, will: Publish | None) -> None:
        hello = mqtt5.ConnectPacket(
            client,
            username=login.username,
            password=login.password.encode(),
            clean_start=True,
            keep_alive=self.limits.keep_alive,
            will=mqtt5.Will(will[0], payload=will[1], qos=QoS(will[2])) if will else None,
        )
        self._write(hello.write())
        try:
            answer = self._reply(mqtt5.ConnAckPacket)
        except LinkDown:
            if self.unread:  # a 3.1.1 broker's refusal is too short for an MQTT 5 CONNACK
                address = self.endpoint.address
                raise Refused(f"The broker at {address} does not speak MQTT 5. Use --link aiomqtt.") from None
            raise
        if answer.reason_code != mqtt5.ConnAckReasonCode.SUCCESS:
            raise refusal(self.endpoint, int(answer.reason_code), in_words(answer.reason_code.name, answer.reason_str))
        self.limits = Limits(
            answer.max_packet_size or self.limits.packet_bytes,
            min(int(answer.max_qos), 1),
            answer.receive_max,
            answer.server_keep_alive or self.limits.keep_alive,
        )
        self.packet_bytes = self.limits.packet_bytes

    def _meets_nagle(self) -> bool:
        """Whether the second of two replies took as long as a delayed acknowledgement of the first.

        Hurrying acknowledgements costs a system call and a packet, so it is kept for the brokers that need it.
        """
        acknowledge_at_once(self.socket, False)
        began = monotonic()
        self._write(2 * _PING)
        for _ in range(2):
            self._reply(mqtt5.PingRespPacket)
        return monotonic() - began > DELAYED_ACK_SECONDS

    def _reply(self, kind: type[Awaited]) -> Awaited:
        deadline = monotonic() + ANSWER_SECONDS
        early: list[tuple[str, bytes]] = []
        while True:
            while self.replies:
                reply = self.replies.popleft()
                if isinstance(reply, kind):
                    self.early = early + self.early
                    return reply
            if monotonic() > deadline:
                raise LinkDown("no answer")
            early += self.receive(LONGEST_WAIT)

    def _ping(self) -> None:
        self.unanswered_pings += 1
        with self.writing, suppress(OSError):  # the role's own thread will meet it too
            self.socket.sendall(_PING)

    def _write(self, data: bytes) -> None:
        self.owes_ack = False
        self.writing.acquire()  # `with` takes longer
        try:
            self.socket.sendall(data)
        except OSError as error:
            self._read_disconnect_reason()
            raise LinkDown(self.complaint or self.cut_watch.finding or error.strerror or error) from None
        finally:
            self.writing.release()

    def _read_disconnect_reason(self) -> None:
        """A broker that has hung up may have said why."""
        with suppress(OSError, IndexError, ValueError):
            self.socket.setblocking(False)
            rest = memoryview(self.unread + self.socket.recv(MOST_READ_BYTES))
            while rest:
                packet, size = mqtt5.read(rest)
                if isinstance(packet, mqtt5.DisconnectPacket):
                    self._note(packet)
                rest = rest[size:]
