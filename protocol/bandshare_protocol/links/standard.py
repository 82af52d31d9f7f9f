"""The standard link: aiomqtt, for any broker, MQTT 3.1.1 or 5, TLS and WebSockets.

It owns an event loop, which runs only inside the link's methods, and for a moment after each ping.

aiomqtt and paho-mqtt are pinned, because some things need their private parts. A role that fails has to drop its
connection without a DISCONNECT, so that the broker sends its will, and aiomqtt always sends one. aiomqtt overlooks
a broker that hangs up before its CONNACK, so each try would wait out a timeout as long as the usual `patience`. And it
passes on neither a broker's limits nor its reasons. paho takes no socket that is connected already.
"""

import asyncio
import logging
import math
import socket
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from time import monotonic
from typing import Any

import aiomqtt

from bandshare_protocol.links import (
    ANSWER_SECONDS,
    CLOSE_SECONDS,
    DELAYED_ACK_SECONDS,
    NAGLE_TRIALS,
    LinkDown,
    Refused,
    acknowledge_at_once,
    check_sizes,
    in_words,
    keep_alive,
    refusal,
)
from bandshare_protocol.links.diagnosis import diagnose
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.links.tcp import CutWatch, dial
from bandshare_protocol.links.tls import client_context
from bandshare_protocol.roles.role import Publish, Subscription
from bandshare_protocol.wire.limits import Limits
from bandshare_protocol.wire.messages import Login

PING_SECONDS = 0.02
SHORT_KEEP_ALIVE = 10
"""The least that Mosquitto's manual allows for max_keepalive."""
_PING = b"\xc0\x00"
_WRONG_VERSION = 132
_WRONG_CLIENT_ID = 133

_logger = logging.getLogger("bandshare.mqtt")
_logger.addHandler(logging.NullHandler())  # every fault also arrives as an exception


class StandardLink:
    def __init__(self, endpoint: Endpoint, login: Login, client: str, will: Publish | None) -> None:
        self.loop = asyncio.SelectorEventLoop()
        self.loop.set_exception_handler(lambda *_: None)
        self.inbox: list[tuple[str, bytes]] = []
        self.tasks: set[asyncio.Task[Any]] = set()
        self.fault: BaseException | None = None
        self.receiving = False
        self.loop_lock = threading.Lock()
        """Held by the thread that uses the loop."""
        self.endpoint = endpoint
        self.limits = Limits()
        self.complaint: str | None = None
        self.cut_watch = CutWatch()
        try:
            self.client = self.loop.run_until_complete(self._connect(login, client, will))
        except BaseException:
            self.cut_watch.close()
            self._close_loop()
            raise
        # Nothing ever reaches aiomqtt's own queue, so this returns only by raising on a lost connection.
        self.watcher = self.loop.create_task(self._watch())
        self.watcher.add_done_callback(self._finished)
        self.closed = keep_alive(self._ping, self.limits)

    def subscribe(self, subscriptions: list[Subscription]) -> list[bool]:
        try:
            with self.loop_lock:
                codes = self.loop.run_until_complete(self.client.subscribe([entry[:2] for entry in subscriptions]))
        except aiomqtt.MqttError as error:
            raise LinkDown(self.complaint or error) from None
        granted = [getattr(code, "value", code) for code in codes]
        if not self.endpoint.mqtt5 and any(qos < entry.qos for qos, entry in zip(granted, subscriptions, strict=True)):
            self.limits = self.limits._replace(qos=0)  # MQTT 3.1.1 has no other way to say so
        return [qos < 128 for qos in granted]

    def send(self, messages: list[Publish]) -> None:
        check_sizes(messages, self.limits, self.endpoint)
        with self.loop_lock:
            for topic, payload, qos in messages:
                self._start(self.client.publish(topic, payload, self.limits.qos if qos else 0, timeout=math.inf))

    def receive(self, timeout: float) -> list[tuple[str, bytes]]:
        with self.loop_lock:
            if not self.inbox and self.fault is None:
                if not self.tasks:  # or the acknowledgement leaves with them
                    acknowledge_at_once(self.line)
                timer = self.loop.call_later(timeout, self._wake)
                self.receiving = True
                self.loop.run_forever()
                timer.cancel()
            if not self.inbox and self.fault is not None:
                raise LinkDown(self.complaint or self.cut_watch.finding or self.fault)
            messages = self.inbox
            self.inbox = []
        return messages

    def close(self, cleanly: bool) -> None:
        self.closed.set()
        self.cut_watch.close()
        with self.loop_lock, self.line:
            if cleanly and self.fault is None:
                with suppress(Exception):
                    self.loop.run_until_complete(asyncio.wait_for(self._disconnect(), CLOSE_SECONDS))
            with suppress(Exception):
                self.client._client._sock_close()  # aiomqtt has no way to drop a connection without a DISCONNECT
            self._close_loop()

    def meets_nagle(self) -> bool:
        """Whether the broker holds a reply back until TCP has acknowledged the one before."""
        paho: Any = self.client._client
        replies: asyncio.Queue[float] = asyncio.Queue()

        def note_reply() -> int:
            replies.put_nowait(monotonic())
            return 0

        async def gap() -> float:
            """Between two replies, so that neither distance nor a slow rule has a part in it."""
            acknowledge_at_once(self.line, False)
            paho._packet_queue(_PING[0], 2 * _PING, 0, 0)  # a second write would carry the acknowledgement
            first = await replies.get()
            return await replies.get() - first

        paho._handle_pingresp = note_reply
        with self.loop_lock, suppress(TimeoutError):
            trials = (asyncio.wait_for(gap(), ANSWER_SECONDS) for _ in range(NAGLE_TRIALS))
            return all(self.loop.run_until_complete(trial) > DELAYED_ACK_SECONDS for trial in trials)
        return False

    def _ping(self) -> None:
        with suppress(RuntimeError):  # the loop has been closed meanwhile
            self.loop.call_soon_threadsafe(self.client._client._send_pingreq)
        if self.loop_lock.acquire(blocking=False):
            try:
                if not self.loop.is_closed():
                    self.loop.run_until_complete(asyncio.sleep(PING_SECONDS))
            finally:
                self.loop_lock.release()

    async def _connect(self, login: Login, name: str, will: Publish | None) -> aiomqtt.Client:
        link = self
        endpoint = self.endpoint

        class Arrivals(asyncio.Queue[aiomqtt.Message]):
            """Takes messages as they come. aiomqtt's iterator would start a task for each."""

            def put_nowait(self, message: aiomqtt.Message) -> None:
                link.inbox.append((message.topic.value, message.payload))
                link._wake()

        client = aiomqtt.Client(
            endpoint.host,
            endpoint.port,
            username=login.username,
            password=login.password,
            identifier=name,
            logger=_logger,
            queue_type=Arrivals,
            protocol=aiomqtt.ProtocolVersion.V5 if endpoint.mqtt5 else aiomqtt.ProtocolVersion.V311,
            will=aiomqtt.Will(*will) if will else None,
            transport="websockets" if endpoint.websocket else "tcp",
            websocket_path=endpoint.target if endpoint.websocket else None,
            timeout=ANSWER_SECONDS,
            keepalive=self.limits.keep_alive,
            tls_context=client_context(endpoint.ca, endpoint.certificate, endpoint.key) if endpoint.secure else None,
        )
        client.pending_calls_threshold = 1 << 30
        self._hook_callbacks(client)
        if not client._client._get_proxy():
            client._client._create_socket_connection = self._dial  # type: ignore[method-assign]
        try:
            await client.__aenter__()
        except aiomqtt.MqttError as error:
            client._client._sock_close()
            self.cut_watch.close()
            if self.cut_watch.finding:
                raise LinkDown(self.cut_watch.finding) from None
            wrong_id = isinstance(error, aiomqtt.MqttCodeError) and error.rc == _WRONG_CLIENT_ID
            if wrong_id and not endpoint.mqtt5 and self.limits.keep_alive > SHORT_KEEP_ALIVE:
                # MQTT 3.1.1 has no code for a keep-alive that is too long, and Mosquitto gives this one.
                self.limits = Limits(keep_alive=SHORT_KEEP_ALIVE)
                self.complaint = None
                self.cut_watch = CutWatch()
                return await self._connect(login, name, will)
            raise _explained(endpoint, error, self.complaint) from None
        line = client._client.socket()
        if not line:
            raise LinkDown(self.complaint or "the broker closed the connection")
        # Nagle's algorithm would hold up every round. aiomqtt's own socket options do not reach a WebSocket.
        self.line = socket.fromfd(line.fileno(), socket.AF_INET, socket.SOCK_STREAM)
        self.line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return client

    def _dial(self) -> socket.socket:
        """In place of paho's own, so that the handshakes of TLS and WebSockets are watched too."""
        try:
            line = dial(self.endpoint.host, self.endpoint.port)
        except OSError as error:
            raise LinkDown(error.strerror or error) from None
        self.cut_watch.start(line)
        return line

    def _hook_callbacks(self, client: aiomqtt.Client) -> None:
        """Takes the broker's limits and reasons from paho's callbacks, on their way to aiomqtt."""
        paho: Any = client._client

        def connected(_: object, code: Any, properties: Any) -> None:
            usual = self.limits
            said = vars(properties)
            self.limits = Limits(
                said.get("MaximumPacketSize", usual.packet_bytes),
                min(said.get("MaximumQoS", usual.qos), 1),
                said.get("ReceiveMaximum", usual.in_flight),
                said.get("ServerKeepAlive") or usual.keep_alive,
            )
            paho._max_inflight_messages = min(paho._max_inflight_messages, self.limits.in_flight)
            answered(_, code, properties)

        def answered(_: object, code: Any, properties: Any) -> None:
            if code.is_failure:
                self.complaint = in_words(str(code), getattr(properties, "ReasonString", None))

        def subscribed(_: object, codes: list[Any], properties: Any) -> None:
            for code in reversed(codes):
                answered(_, code, properties)

        def hung_up(flags: Any, code: Any, properties: Any) -> None:
            if flags.is_disconnect_packet_from_server:
                answered(flags, code, properties)
            if not client._connected.done():  # aiomqtt overlooks this, and would wait out its timeout
                client._connected.set_exception(aiomqtt.MqttError("it hung up without an answer"))

        def before(own: Callable[..., None], theirs: Callable[..., None]) -> Callable[..., None]:
            def both(*arguments: object) -> None:
                own(*arguments[2:])
                theirs(*arguments)

            return both

        paho.on_connect = before(connected, paho.on_connect)
        paho.on_publish = before(answered, paho.on_publish)
        paho.on_subscribe = before(subscribed, paho.on_subscribe)
        paho.on_disconnect = before(hung_up, paho.on_disconnect)

    async def _watch(self) -> None:
        await anext(self.client.messages)

    async def _disconnect(self) -> None:
        await asyncio.gather(*self.tasks)
        await self.client.__aexit__(None, None, None)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = self.loop.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fault = self.fault or error
            self._wake()

    def _wake(self) -> None:
        if self.receiving:
            self.receiving = False
            self.loop.stop()

    def _close_loop(self) -> None:
        for _ in range(2):  # the first pass may still start a task that aiomqtt had scheduled
            for task in asyncio.all_tasks(self.loop):
                task.cancel()
            self.loop.run_until_complete(asyncio.sleep(0))
        self.loop.close()


def _explained(endpoint: Endpoint, error: aiomqtt.MqttError, complaint: str | None) -> Exception:
    if isinstance(error, aiomqtt.MqttCodeError):
        if error.rc == _WRONG_VERSION:
            other = "3.1.1" if endpoint.mqtt5 else "5"
            return Refused(f"The broker at {endpoint.address} refused this version of MQTT. Use --mqtt {other}.")
        return refusal(endpoint, getattr(error.rc, "value", 0), complaint or str(error))
    if endpoint.mqtt5 and isinstance(error.__context__, TimeoutError):
        return LinkDown("no answer; if it lacks MQTT 5, use --mqtt 3.1.1")
    if isinstance(error.__context__, ConnectionRefusedError | TimeoutError | socket.gaierror):
        return LinkDown(error)
    mistake = diagnose(endpoint)
    return Refused(mistake) if mistake else LinkDown(error)
