"""Holds a case's run against the simulator, round by round."""

from collections import defaultdict

import numpy as np

from tests.laws import simulator, tracks
from tests.laws.law import RARE_EVENTS, STANDARD_ERRORS, assert_near, curve_error, product_error, show
from tests.laws.measurements import check_measurements
from tests.laws.playing import play
from tests.laws.worlds import links_in, spectra_of, worlds_of

SLOTS_SIMULATED = 12_000
"""For each distinct round."""
MOST_SLOTS = 30
"""In a round, so that they make up enough trials."""


class Simulated:
    """The simulator's mean and variance of a figure, for each round of a run."""

    def __init__(self, rounds, trials):
        self.trials = trials
        self.mean = np.zeros(rounds)
        self.variance = np.zeros(rounds)
        self.greatest = np.zeros(rounds)
        self.stretches = []

    def add(self, alike, values, drawn):
        """`values` has one for each trial, and stands for all the rounds in `alike`."""
        self.mean[alike] = values.mean()
        self.variance[alike] = values.var()
        self.greatest[alike] = max(values.max(), 1) if drawn else 0
        self.stretches.append(alike)

    def check_expected(self, what, got, allowed):
        error = STANDARD_ERRORS * np.sqrt(self.variance / self.trials) + RARE_EVENTS * self.greatest / self.trials
        assert_near(what, got, self.mean, error + allowed)

    def check_measured(self, what, got, allowed):
        """Rounds that are alike are compared by their mean, and so is the whole run."""
        for rounds in [*self.stretches, list(range(len(got)))]:
            weight = 1 / len(rounds) + 1 / self.trials
            error = STANDARD_ERRORS * np.sqrt(self.variance[rounds].mean() * weight)
            error += RARE_EVENTS * self.greatest[rounds].max() * weight
            where = f"{what}, over {len(rounds)} rounds from {rounds[0]}"
            assert_near(where, got[rounds].mean(), self.mean[rounds].mean(), error + allowed[rounds].mean())


def rounds_of(case, played):
    """The world, the spectrum and the links of each round that was played."""
    links = [links_in(played, round_) for round_ in range(played.summary["rounds"])]
    return list(zip(worlds_of(case, played), spectra_of(case), links, strict=False))


def distinct(rounds):
    numbers = defaultdict(list)
    for number, round_ in enumerate(rounds):
        numbers[round_].append(number)
    return numbers


def within_the_simulators_reach(case):
    case = case.changed({"peer_links.physical": None})  # it plays no announcements
    case = case.changed({"spectrum.slots": min(case.get("spectrum.slots"), MOST_SLOTS)})
    if case.get("spectrum.false_alarm") or case.get("propagation.fading"):
        # Nothing says whether two bands of one user that overlap share their false alarms and their fading.
        for group in (user.group for user in case.users if "second_bands" in user.group):
            pairs = zip(group["bands"], group["second_bands"], strict=True)
            if any(second >= 0 and case.overlap(first, second) for first, second in pairs):
                del group["second_bands"]
    return case


def check_against_the_simulator(case):
    case = within_the_simulators_reach(case)
    show(case)
    played = play(case)
    rounds = played.summary["rounds"]
    for number, (user, group) in enumerate(zip(case.users, played.groups, strict=True)):
        wanted = tracks.is_on_air(case, user, group)[:rounds]
        assert_near(f"whether user {number} is on the air", played.on_air[:, number], wanted, 0)
    each_round = rounds_of(case, played)
    check_measurements(case, played, each_round)
    trials = SLOTS_SIMULATED // case.get("spectrum.slots")
    welfare = Simulated(rounds, trials)
    throughputs = [Simulated(rounds, trials) for _ in case.users]
    collisions = np.zeros(rounds)
    for (world, spectrum, links), alike in distinct(each_round).items():
        dice = simulator.Dice([case.get("seed"), alike[0]], trials)
        earned = simulator.play_round(world, spectrum, links, dice)
        welfare.add(alike, earned[:, played.counted].sum(axis=1), dice.thrown)
        for user, throughput in enumerate(throughputs):
            throughput.add(alike, earned[:, user], dice.thrown)
        collisions[alike] = len(simulator.collided(world, spectrum, links) & set(played.counted))

    allowed = product_error(case) * sum(throughput.mean for throughput in throughputs) + curve_error(case)
    welfare.check_expected("welfare", played.welfare, allowed)
    for user, throughput in enumerate(throughputs):
        check = throughput.check_expected if case.tells_expected else throughput.check_measured
        check(f"throughput of user {user}", played.throughput[:, user], allowed)
    assert_near("collisions", played.collisions, collisions, 0)
    rounds_left = case.get("rounds") - rounds  # after the stop rule, the last round counts again for each of these
    assert played.summary["collisions"] == collisions.sum() + rounds_left * collisions[-1]
