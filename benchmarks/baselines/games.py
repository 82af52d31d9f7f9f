"""The two games as a researcher would first write them, free of any transport.

A party has `topics` to subscribe to. Its `first` and `reply` return a list of (topic, body) to publish.
"""

import math
import random
import time
from collections import Counter, defaultdict

AVAILABILITY = (0.3, 0.5, 0.8)
BANDS = range(len(AVAILABILITY))
EPSILON = 0.01
WARM_UP_SECONDS = 1.5
TIMED_SECONDS = 3.0


class LastraUser:
    def __init__(self, user, neighbours):
        self.user, self.topics, self.rng = user, [f"rx/{user}"], random.Random(user)
        self.band, self.before = self.rng.choice(BANDS), (0, 0.0)

    def first(self):
        return [(f"tx/{self.user}", {"user": self.user, "round": 0, "band": self.band})]

    def reply(self, outcome):
        (old_band, old_payoff), self.before = self.before, (self.band, outcome["throughput"])
        if self.rng.random() < EPSILON:
            self.band = self.rng.choice(BANDS)
        elif old_payoff > outcome["throughput"]:
            self.band = old_band
        return [(f"tx/{self.user}", {"user": self.user, "round": outcome["round"] + 1, "band": self.band})]


class ExponentialUser:
    def __init__(self, user, neighbours):
        self.user, self.degree, self.rng = user, len(neighbours), random.Random(user)
        self.topics = [f"rx/{user}", *(f"peer/{other}" for other in neighbours)]
        self.round, self.scores, self.mail = 0, [0.0 for _ in BANDS], defaultdict(list)

    def first(self):
        best = max(self.scores)
        (band,) = self.rng.choices(BANDS, [math.exp(score - best) for score in self.scores])
        body = {"user": self.user, "round": self.round, "band": band}
        return [(f"peer/{self.user}", body), (f"tx/{self.user}", body)]

    def reply(self, body):
        self.mail[body["round"]].append(body.get("band"))
        if len(self.mail[self.round]) <= self.degree:  # every neighbour's band, and the outcome
            return []
        heard = self.mail.pop(self.round)
        for band in BANDS:
            self.scores[band] += AVAILABILITY[band] * (self.degree - heard.count(band))
        self.round += 1
        return self.first()


class Referee:
    """Pays every user once all have transmitted. Reports agent-rounds a second after a warm-up."""

    topics = ("tx/+",)

    def __init__(self, neighbours, report):
        self.neighbours, self.report, self.band_of = neighbours, report, {}
        self.began = self.timed_from = None

    def first(self):
        return []

    def reply(self, body):
        self.band_of[body["user"]] = body["band"]
        if len(self.band_of) < len(self.neighbours):
            return []
        now, band_of, self.band_of = time.perf_counter(), self.band_of, {}
        self.began = self.began or now
        if self.timed_from is None and now - self.began > WARM_UP_SECONDS:
            self.timed_from = now, body["round"]
        if self.timed_from and now - self.timed_from[0] > TIMED_SECONDS:
            self.report((body["round"] - self.timed_from[1]) * len(band_of) / (now - self.timed_from[0]))
            return []
        paid = self.payoffs(band_of)
        return [(f"rx/{user}", {"round": body["round"], "throughput": payoff}) for user, payoff in paid.items()]

    def payoffs(self, band_of):
        if any(self.neighbours):
            return {
                user: AVAILABILITY[band] * sum(band_of[other] != band for other in self.neighbours[user])
                for user, band in band_of.items()
            }
        crowds = Counter(band_of.values())
        return {user: AVAILABILITY[band] / crowds[band] for user, band in band_of.items()}
