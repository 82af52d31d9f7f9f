"""The built-in mobility models. A user's way goes by the seed and the time, whatever the length of a round.

Source of the steady state: W. Navidi and T. Camp, "Stationary Distributions for the Random Waypoint Mobility Model",
IEEE Transactions on Mobile Computing 3(1), pp. 99–108, 2004.
"""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.draws import KEY_STEP, hashed_uniform
from bandshare_channel.world.mobility import Mobility
from bandshare_channel.world.site import Site
from bandshare_channel.world.tracks import Tracks
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import problem
from bandshare_protocol.world.fields import explained

MOST_LEGS_IN_A_ROUND = 100
MEAN_LEG = 0.5214
"""Between two random points of a square, in sides."""

Speed = Annotated[float, Field(ge=0, le=1e5)]


class BuiltInMobility(Mobility):
    """It gives many rounds at once."""

    def __init__(self, site: Site, parameters: Mobility.Parameters) -> None:
        self.graph = site.graph
        super().__init__(site, parameters)

    def at(self, seconds: Floats) -> Floats:
        """[instant, user, 2]. The instants rise, within a call and from one call to the next."""
        raise NotImplementedError


class Trace(BuiltInMobility):
    """Plays the tracks that were read from a file."""

    def at(self, seconds: Floats) -> Floats:
        assert self.graph.tracks
        return self.graph.tracks.at(seconds)


class InASquare(BuiltInMobility):
    class Parameters(Mobility.Parameters):
        speed: Annotated[
            Speed | Annotated[list[Speed], Field(min_length=2, max_length=2)],
            explained("Give metres a second, or the least and the greatest, such as [0.5, 2.5]."),
        ] = Field(description="Metres a second, or [least, greatest]. Each leg draws its own.")
        side: float | None = Field(None, gt=0, le=1e9, description="The side of the square. By default the topology's.")

        @property
        def speeds(self) -> list[float]:
            return self.speed if isinstance(self.speed, list) else [self.speed, self.speed]

        @model_validator(mode="after")
        def _speeds_rise(self) -> Self:
            if self.speeds[0] > self.speeds[1]:
                raise problem("speed", "the least speed comes first. Swap the two.")
            return self

    parameters: Parameters

    def start(self) -> None:
        assert self.graph.square is not None
        self.corner = self.graph.square[:2]
        self.side = self.parameters.side or self.graph.square[2].item()
        self.slowest, self.fastest = self.parameters.speeds
        if not self.side:
            raise InputError("mobility.side: all users start in one place, which gives no square. Add its side.")

    def _check_legs(self, seconds_of_a_leg: float, key: str) -> None:
        if self.round_seconds > MOST_LEGS_IN_A_ROUND * seconds_of_a_leg:
            raise InputError(
                f"mobility.{key}: a user would turn {self.round_seconds / seconds_of_a_leg:,.0f} times in a round, "
                f"and the limit is {MOST_LEGS_IN_A_ROUND}. Check its unit, or use a shorter round_ms."
            )


class Waypoint(InASquare):
    """Each user goes straight to a random point of the square, and then on to the next, from the steady state."""

    class Parameters(InASquare.Parameters):
        @model_validator(mode="after")
        def _has_a_steady_state(self) -> Self:
            if self.speeds[0] == 0 < self.speeds[1]:
                raise problem(
                    "speed",
                    "with a least speed of 0, users get stuck on slow legs, and there is no steady state. "
                    'Give a least speed above 0, or use model = "walk".',
                )
            return self

    def start(self) -> None:
        super().start()
        one, self._target = self._legs_by_length()
        self._origin = one + self.rng.random_sample((self.users, 1)) * (self._target - one)
        self._left_at = np.zeros(self.users)
        self._arrives_at = np.full(self.users, np.inf)
        if self.fastest:
            self._check_legs(MEAN_LEG * self.side / self.fastest, "speed")
            share = self.rng.random_sample(self.users)
            speed = self.fastest**share * self.slowest ** (1 - share)  # slow legs last longer, so they are met more
            self._arrives_at = _lengths(self._target - self._origin) / speed
        self._keys = self.rng.randint(2**64, size=(3, self.users), dtype=np.uint64)
        """A leg's draws go by these and its number, and not by the order in which users arrive."""
        self._leg = np.zeros(self.users, np.uint64)

    def at(self, seconds: Floats) -> Floats:
        if not self.fastest:
            return np.tile(self._origin, (len(seconds), 1, 1))
        users = np.arange(self.users)
        knots = [(users, self._left_at.copy(), self._origin.copy())]
        while len(users):
            knots.append((users, self._arrives_at[users], self._target[users]))
            users = users[self._arrives_at[users] < seconds[-1]]
            self._set_out(users)
        user, times, places = map(np.concatenate, zip(*knots, strict=True))
        order = user.argsort(kind="stable")
        return Tracks(user[order], times[order], places[order]).at(seconds)

    def _legs_by_length(self) -> Floats:
        """[end, user, 2]. A user is met on a leg with a chance in proportion to the leg's length."""
        ends = np.empty((2, self.users, 2))
        missing = np.arange(self.users)
        while len(missing):
            ends[:, missing] = drawn = self.rng.random_sample((2, len(missing), 2))
            missing = missing[self.rng.random_sample(len(missing)) * math.sqrt(2) >= _lengths(drawn[1] - drawn[0])]
        return np.asarray(self.corner + self.side * ends)

    def _set_out(self, users: Ints) -> None:
        self._leg[users] += np.uint64(1)
        x, y, share = hashed_uniform(self._keys[:, users] + self._leg[users] * KEY_STEP)
        self._origin[users] = self._target[users]
        self._left_at[users] = self._arrives_at[users]
        self._target[users] = self.corner + self.side * np.column_stack((x, y))
        speed = self.slowest + share * (self.fastest - self.slowest)
        self._arrives_at[users] += _lengths(self._target[users] - self._origin[users]) / speed


class RandomWalk(InASquare):
    """From where the topology puts it, each user goes straight for a while, and then draws a new direction and speed.

    It bounces off the sides of the square.
    """

    class Parameters(InASquare.Parameters):
        turn_seconds: float = Field(10.0, gt=0, le=1e9, description="walk: the time from one turn to the next.")

    parameters: Parameters

    def start(self) -> None:
        super().start()
        self._check_legs(self.parameters.turn_seconds, "turn_seconds")
        start = self.first_positions - self.corner
        if start.max() > self.side * (1 + 1e-9):
            raise InputError(
                "mobility.side: a walk starts where the topology says, and some users are outside the square. "
                f'Give at least {math.ceil(start.max())}, or use model = "waypoint".'
            )
        self._turns = start[None]
        """[turn, user, 2]: where they would turn if the square had no sides, from the turn `_first_turn` on."""
        self._first_turn = 0

    def at(self, seconds: Floats) -> Floats:
        legs, shares = np.divmod(seconds / self.parameters.turn_seconds, 1)
        legs = legs.astype(np.int64) - self._first_turn
        turns = self._turns
        if (missing := legs[-1] + 2 - len(turns)) > 0:
            further = np.concatenate((turns[-1:], self._steps(missing))).cumsum(axis=0)
            turns = np.concatenate((turns[:-1], further))
        self._turns = turns[legs[-1] :]
        self._first_turn += legs[-1]
        unbounded = turns[legs] + shares[:, None, None] * np.diff(turns, axis=0)[legs]
        bounces = np.rint(unbounded / (2 * self.side))
        return np.asarray(self.corner + np.abs(unbounded - 2 * self.side * bounces))

    def _steps(self, count: int) -> Floats:
        draws = self.rng.random_sample((count, 2, self.users))
        metres = self.parameters.turn_seconds * (self.slowest + draws[:, 0] * (self.fastest - self.slowest))
        angle = 2 * np.pi * draws[:, 1]
        return np.stack((metres * np.cos(angle), metres * np.sin(angle)), axis=-1)


def _lengths(steps: Floats) -> Floats:
    return np.asarray(np.hypot(steps[:, 0], steps[:, 1]))


BUILT_IN: dict[str, type[BuiltInMobility]] = {"waypoint": Waypoint, "walk": RandomWalk}
