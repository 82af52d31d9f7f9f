"""Models with state and metrics, and users who move, as a user would write them."""

from pathlib import Path

DOCSTRING = r"What is left, in <b>%</b> of $\frac{1}{2}$ & [red]more"
CODE = f'''
import numpy as np

from bandshare import Mobility, Model, outcome


def shares(availability, actions):
    sharing = ((actions.band[:, None] == actions.band) & actions.on_air).sum(axis=1)
    return availability[actions.band] / np.maximum(sharing, 1)


class Battery(Model):
    def start(self):
        self.charge = np.arange(self.users) + 3.0

    def step(self, round, availability, actions):
        self.used = self.rng.rand(self.users) * (1 + actions.band) * actions.on_air
        self.charge = self.charge - self.used
        return shares(availability, actions) * self.rng.rand(self.users)

    @outcome(metric="last")
    def charge_left(self, availability, actions):
        r"""{DOCSTRING}"""
        return self.charge

    @outcome(metric="mean")
    def on_top(self, availability, actions):
        return actions.band == self.bands - 1

    @outcome(metric="total")
    def energy(self, availability, actions):
        return self.used


class Steady(Model):
    def expected(self, availability, actions):
        return shares(availability, actions)

    @outcome(metric="total")
    def energy(self, availability, actions):
        return 1.0 + actions.band


class Tiring(Steady):
    def step(self, round, availability, actions):
        return shares(availability, actions)


class Drift(Mobility):
    def move(self, round):
        turn = 0.3 * round + np.arange(self.users)
        return self.first_positions + 0.3 * np.ptp(self.first_positions) * np.column_stack((np.cos(turn), np.sin(turn)))
'''
STILL = {
    "rounds": 24,
    "spectrum": {"availability": [0.4, 0.6, 0.9]},
    "groups": [{"rule": "random", "count": 5}],
}
COMING_AND_GOING = [
    {"rule": "random", "count": 2, "join": 3, "leave": 20},
    {"rule": "dla", "count": 2, "join": 7, "leave": 15},
    {"rule": "fixed", "count": 1, "band": 0},
]


def code_file(folder):
    path = Path(folder, "own.py").absolute()
    path.write_text(CODE)
    return path


def under(model, folder, **more):
    return STILL | {"payoff": {"model": f"{code_file(folder)}:{model}"}} | more


def moving(folder, **more):
    mobility = {"model": f"{code_file(folder)}:Drift"}
    return STILL | {"round_ms": 100, "topology": {"kind": "random", "side": 2}, "mobility": mobility} | more


def outcomes_of(run):
    """Battery's metrics, from the rows of the users who are not fixed."""
    by_user = counted_rows(run).groupby("user")
    return {
        "charge_left": by_user["charge_left"].last().mean(),
        "on_top": by_user["on_top"].mean().mean(),
        "energy": by_user["energy"].sum().mean(),
    }


def counted_rows(run):
    return run.rounds[run.rounds["user"].isin(run.users["user"][run.users["rule"] != "fixed"])]
