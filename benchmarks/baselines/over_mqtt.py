"""Times a game on mango, on bare paho, or as the C floor: one process for each party, through an open Mosquitto."""

import asyncio
import gc
import json
import multiprocessing
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from bandshare.launch.brokers import LOOPBACK, find_mosquitto, free_port, is_listening
from bandshare.launch.scheduling import CROWDED_FROM, wait_for_turns
from bandshare_protocol.links.endpoint import Endpoint
from benchmarks.baselines.games import ExponentialUser, LastraUser, Referee


def paho_party(port, party, everyone_subscribed):
    import paho.mqtt.client as paho

    def publish(messages):
        for topic, body in messages:
            client.publish(topic, json.dumps(body))

    def begin(*_):
        everyone_subscribed.wait()
        publish(party.first())

    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_subscribe = begin
    client.on_message = lambda _client, _data, message: publish(party.reply(json.loads(message.payload)))
    client.connect(LOOPBACK, port)
    _switch_nagle_off(client)
    client.subscribe([(topic, 0) for topic in party.topics])
    client.loop_forever()


def mango_party(port, party, everyone_subscribed):
    import mango

    class Party(mango.Agent):
        def publish(self, messages):
            for topic, body in messages:
                self.schedule_instant_message(body, mango.AgentAddress(topic, None))

        def handle_message(self, content, meta):
            self.publish(party.reply(content))

    async def live():
        container = mango.create_mqtt_container((LOOPBACK, port), uuid.uuid4().hex)
        agent = container.register(Party())
        async with mango.activate(container):
            _switch_nagle_off(container.mqtt_client)
            for topic in party.topics:
                await container.subscribe_for_agent(aid=agent.aid, topic=topic, qos=0)
            everyone_subscribed.wait()
            agent.publish(party.first())
            await asyncio.Future()

    asyncio.run(live())


def _switch_nagle_off(paho_client):
    paho_client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _schedule(messages):
    """A baseline's processes are scheduled as bandshare's are, with so many messages in a round."""
    if messages >= CROWDED_FROM:
        wait_for_turns()


def _play(messages, live, *arguments):
    _schedule(messages)
    live(*arguments)


def python_rate(library, users, neighbours=None):
    """Agent-rounds a second. With each user's `neighbours` the game is exponential learning, and else LASTra."""
    __import__(library)  # once, for all the forks to share
    gc.freeze()
    context, live = multiprocessing.get_context("fork"), {"mango": mango_party, "paho.mqtt.client": paho_party}[library]
    rates, subscribed = context.Queue(), context.Barrier(users + 1)
    kind, neighbours = (ExponentialUser, neighbours) if neighbours else (LastraUser, [()] * users)
    parties = [Referee(neighbours, rates.put), *(kind(*entry) for entry in enumerate(neighbours))]
    with _open_broker() as port:
        messages = users + sum(map(len, neighbours))
        processes = [context.Process(target=_play, args=(messages, live, port, party, subscribed)) for party in parties]
        try:
            for process in processes:
                process.start()
            return rates.get(timeout=300)
        finally:
            for process in filter(lambda process: process.pid, processes):
                process.kill()
            for process in filter(lambda process: process.pid, processes):
                process.join()
                process.close()


def floor_rate(users):
    with tempfile.TemporaryDirectory() as scratch, _open_broker() as port:
        subprocess.run(["cc", "-O2", "-o", f"{scratch}/floor", Path(__file__).with_name("floor.c")], check=True)
        command = [f"{scratch}/floor", str(port), str(users)]
        return float(subprocess.check_output(command, timeout=300, preexec_fn=lambda: _schedule(users)))


@contextmanager
def _open_broker():
    port = free_port()
    with tempfile.NamedTemporaryFile("w") as settings:
        print(f"listener {port} {LOOPBACK}", "allow_anonymous true", "set_tcp_nodelay true", sep="\n", file=settings)
        print("log_dest none", file=settings, flush=True)
        with subprocess.Popen([find_mosquitto(), "-c", settings.name]) as broker:
            try:
                while broker.poll() is None and not is_listening(Endpoint(f"mqtt://{LOOPBACK}:{port}")):
                    time.sleep(0.01)
                yield port
            finally:
                broker.kill()
