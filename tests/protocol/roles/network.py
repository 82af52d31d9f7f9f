"""Joins the real roles through a pretend broker that drops, repeats and reorders, on a pretend clock."""

import heapq
import random
from collections import defaultdict, deque
from itertools import count

from paho.mqtt.client import topic_matches_sub

from bandshare_agents.agent import Agent
from bandshare_channel.medium.shortcuts import QuickMedium
from bandshare_channel.network import unpack_network
from bandshare_channel.role.service import ChannelService
from bandshare_coordinator.credentials import new_plan
from bandshare_coordinator.service import Coordinator
from bandshare_experiment.store.recorder import Recorder, begin_run
from bandshare_protocol.roles.role import Lobby, Role
from bandshare_protocol.wire.topics import Topics

LONGEST_RUN = 100_000
BROKER = "broker"


class Network:
    def __init__(self, experiment, folder, seed=0, drop=0.0, repeat=0.0, jitter=0.0, surplus=0):
        self.experiment, self.rng = experiment, random.Random(seed)
        self.drop, self.repeat, self.jitter = drop, repeat, jitter
        self.now, self.in_flight, self.order = 0.0, [], count()
        self.plan = new_plan(experiment, folder)
        self.topics = Topics(self.plan.roles["agent"].run)
        recorder = Recorder(experiment, folder, begin_run(experiment, folder, "test"))
        self.coordinator = Coordinator(experiment, self.plan, recorder, True, 10_000, self.now)
        self.roles, self.ended, self.log = {}, {}, []
        self.paused_until = defaultdict(float)
        self.blocked = lambda receiver, topic, payload: False
        self.start("coordinator", self.coordinator)
        for index, role in enumerate(["channel"] + ["agent"] * (experiment.users + surplus)):
            self.start(f"lobby-{index}", Lobby(self.plan.roles[role], f"client{index}", 10_000, self.now))

    def start(self, name, role):
        self.roles[name] = role
        self.publish(role.connected(self.now), name)

    def kill(self, name):
        self.publish([self.roles.pop(name).will])

    def pause(self, names, seconds):
        """As with SIGSTOP: nothing is lost. On waking, a role looks at the clock before it reads."""
        self.paused_until.update(dict.fromkeys(names, self.now + seconds))

    def publish(self, messages, sender=None):
        for topic, payload, _ in messages:
            self._pass_on(topic, payload)

    def _pass_on(self, topic, payload):
        """Returns the number of subscribers."""
        self.log.append((topic, payload))
        receivers = [name for name, role in self.roles.items() if _subscribes(role, topic)]
        for name in receivers:
            copies = (self.rng.random() >= self.drop) + (self.rng.random() < self.repeat)
            for _ in range(copies):
                arrival = max(self.now, self.paused_until[BROKER]) + 0.001 + self.jitter * self.rng.random() ** 3
                arrival = max(arrival, self.paused_until[name] + 0.001)
                heapq.heappush(self.in_flight, (arrival, next(self.order), name, topic, payload))
        return len(receivers)

    def _wake(self, name):
        return max(self.roles[name].wake, self.paused_until[name])

    def run(self, until=lambda: False):
        """Until every role has finished, or the condition holds."""
        while self.roles and not until():
            assert self.now < LONGEST_RUN, "the run hangs"
            name = min(self.roles, key=self._wake)
            role, wake = self.roles[name], self._wake(name)
            if self.in_flight and self.in_flight[0][0] <= wake:
                arrival, order, name, topic, payload = heapq.heappop(self.in_flight)
                self.now = max(self.now, arrival)
                if self.now < self.paused_until[name]:
                    heapq.heappush(self.in_flight, (self.paused_until[name] + 0.001, order, name, topic, payload))
                elif name in self.roles and not self.blocked(name, topic, payload):
                    self.publish(self.roles[name].receive(topic, payload, self.now), name)
            else:
                self.now = max(self.now, wake)
                self.publish(role.tick(self.now), name)
                assert role.finished or role.wake > self.now, f"{name} would spin"
            if name in self.roles and self.roles[name].finished:
                self._retire(name)

    def run_to(self, moment):
        def next_event():
            return min(*map(self._wake, self.roles), self.in_flight[0][0] if self.in_flight else moment)

        self.run(until=lambda: next_event() >= moment)
        self.now = moment

    def _retire(self, name):
        self.ended[name] = role = self.roles.pop(name)
        if role is self.coordinator:
            role.close()
        elif isinstance(role, Lobby) and role.answer and (seat := role.answer.seat):
            station = self.experiment.station(seat.place.user)
            self.start(str(seat.place.user), Agent(self.topics, seat, station, True, self.now))
        elif isinstance(role, Lobby) and role.answer and (orders := role.answer.channel):
            service = ChannelService(self.topics, orders, QuickMedium(*unpack_network(orders)), True, self.now)
            self.start("channel", service)


class SlowNetwork(Network):
    """Its broker needs time for each delivery and, like Mosquitto, takes one message from each client in turn."""

    def __init__(self, experiment, folder, delivery_seconds):
        self.broker = _SlowBroker(self, delivery_seconds)
        super().__init__(experiment, folder)
        self.roles[BROKER] = self.broker

    def publish(self, messages, sender=None):
        if messages:
            self.broker.queues[sender].extend(messages)
            self.broker.wake = max(self.broker.busy_until, self.now)


class _SlowBroker(Role):
    subscriptions = ()

    def __init__(self, network, delivery_seconds):
        self.network, self.delivery_seconds = network, delivery_seconds
        self.queues, self.busy_until = defaultdict(deque), 0.0

    def tick(self, now):
        self.finished = len(self.network.roles) == 1
        self.wake = now + 1
        if self.queues:
            sender = next(iter(self.queues))
            queue = self.queues.pop(sender)
            topic, payload, _ = queue.popleft()
            if queue:
                self.queues[sender] = queue
            self.wake = self.busy_until = now + self.delivery_seconds * max(1, self.network._pass_on(topic, payload))
        return []


def _subscribes(role, topic):
    return any(
        needed and (pattern == topic or ("+" in pattern and topic_matches_sub(pattern, topic)))
        for pattern, _, needed in role.subscriptions
    )


def played_until(experiment, folder, round_, **faults):
    network = Network(experiment, folder, **faults)
    network.run(until=lambda: "channel" in network.roles and network.roles["channel"].medium.round == round_)
    return network
