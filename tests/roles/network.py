"""Joins the real roles through a pretend broker that drops, repeats and reorders, on a pretend clock."""

import heapq
import random
from itertools import count

from paho.mqtt.client import topic_matches_sub

from bandshare_agents.agent import Agent
from bandshare_channel.orders import unpack_medium
from bandshare_channel.service import ChannelService
from bandshare_coordinator.preparation import new_plan
from bandshare_coordinator.recorder import Recorder, begin_run
from bandshare_coordinator.service import Coordinator
from bandshare_protocol.lobby import Lobby
from bandshare_protocol.topics import Topics

LONGEST_RUN = 100_000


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
        self.blocked = lambda receiver, topic, payload: False
        self.start("coordinator", self.coordinator)
        for index, role in enumerate(["channel"] + ["agent"] * (experiment.users + surplus)):
            self.start(f"lobby-{index}", Lobby(self.plan.roles[role], f"client{index}", 10_000, self.now))

    def start(self, name, role):
        self.roles[name] = role
        self.publish(role.connected(self.now))

    def kill(self, name):
        self.publish([self.roles.pop(name).will])

    def publish(self, messages):
        for topic, payload, _ in messages:
            self.log.append((topic, payload))
            for name, role in self.roles.items():
                if any(needed and topic_matches_sub(pattern, topic) for pattern, _, needed in role.subscriptions):
                    copies = (self.rng.random() >= self.drop) + (self.rng.random() < self.repeat)
                    for _ in range(copies):
                        arrival = self.now + 0.001 + self.jitter * self.rng.random() ** 3
                        heapq.heappush(self.in_flight, (arrival, next(self.order), name, topic, payload))

    def run(self, until=lambda: False):
        """Until every role has finished, or the condition holds."""
        while self.roles and not until():
            assert self.now < LONGEST_RUN, "the run hangs"
            name, role = min(self.roles.items(), key=lambda item: item[1].wake)
            if self.in_flight and self.in_flight[0][0] <= role.wake:
                arrival, _, name, topic, payload = heapq.heappop(self.in_flight)
                self.now = max(self.now, arrival)
                if name in self.roles and not self.blocked(name, topic, payload):
                    self.publish(self.roles[name].receive(topic, payload, self.now))
            else:
                self.now = max(self.now, role.wake)
                self.publish(role.tick(self.now))
                assert role.finished or role.wake > self.now, f"{name} would spin"
            if name in self.roles and self.roles[name].finished:
                self._retire(name)

    def _retire(self, name):
        self.ended[name] = role = self.roles.pop(name)
        if role is self.coordinator:
            role.close()
        elif isinstance(role, Lobby) and role.answer and (seat := role.answer.seat):
            station = self.experiment.station(seat.place.user)
            self.start(str(seat.place.user), Agent(self.topics, seat, station, True, self.now))
        elif isinstance(role, Lobby) and role.answer and (orders := role.answer.channel):
            service = ChannelService(self.topics, orders, unpack_medium(orders), orders.names, True, self.now)
            self.start("channel", service)
