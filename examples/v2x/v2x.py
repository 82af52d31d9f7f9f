"""Four vehicles each send a payload to the nearest other one, on bands that also carry the vehicles' uplinks.

Source: L. Liang, H. Ye and G. Y. Li, "Spectrum Sharing in Vehicular Networks Based on Multi-Agent Reinforcement
Learning", IEEE JSAC 37(10), 2019. README.md names the four quirks of the authors' code, which `quirks` keeps.
"""

import numpy as np

from bandshare import Control, Model, outcome

WIDTH, HEIGHT = 375.0, 649.0
DIRECTIONS = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])  # up, right, down, left
UP = np.add.outer([0, 125, 250], [0.875, 2.625]).ravel()
LEFT = np.add.outer([0, 216.5, 433], [0.875, 2.625]).ravel()
LANES = [UP, 649.5 - LEFT[::-1], 375 - UP[::-1], LEFT]  # for each direction: their x, or their y
OUTER_LANES = [LANES[0][0], LANES[1][-1], LANES[2][-1], LANES[3][0]]
UPLINK_MW = 10 ** (23 / 10)
NOISE_MW = 10 ** (-114 / 10)
EACH = np.arange(4)  # of the vehicles, and of the bands. Vehicle b sends its uplink on band b


def drive(rng, direction, lane, steps):
    """Where a vehicle is after so many tenths of a second. It takes each lane that it crosses with a chance of 0.4."""
    place = np.floor(rng.random_sample(2) * (WIDTH, HEIGHT))
    place[direction % 2] = LANES[direction][lane]
    stride = rng.randint(10, 15) / 10
    for _ in range(steps):
        axis = 1 - direction % 2
        before = place[axis]
        place += DIRECTIONS[direction] * stride
        low, high = sorted((before, place[axis]))
        for new in ((direction + 1) % 4, (direction + 3) % 4):
            for crossed in LANES[new][(low <= LANES[new]) & (LANES[new] <= high)]:
                if rng.random_sample() < 0.4:
                    direction = new
                    place += DIRECTIONS[new] * abs(place[axis] - crossed)
                    place[axis] = crossed
        if not (0 <= place[0] <= WIDTH and 0 <= place[1] <= HEIGHT):  # at the edge it turns right
            direction = (direction + 1) % 4
            place[direction % 2] = OUTER_LANES[direction]
    return place


def street_loss(dx, dy, antenna_height):
    """WINNER+ B1 at 2 GHz in dB, between places that are dx and dy metres apart."""

    def in_sight(metres):
        near = 22.7 * np.log10(np.maximum(metres, 3)) + 41 + 20 * np.log10(2 / 5)
        far = 40 * np.log10(metres) + 9.45 - 34.6 * np.log10(antenna_height) + 2.7 * np.log10(2 / 5)
        return np.where(metres < 20 / 3, near, far)

    def round_a_corner(along, across):
        exponent = np.maximum(2.8 - 0.0024 * across, 1.84)
        return in_sight(along) + 20 - 12.5 * exponent + 10 * exponent * np.log10(across) + 3 * np.log10(2 / 5)

    hidden = np.minimum(round_a_corner(dx, dy), round_a_corner(dy, dx))
    return np.where(np.minimum(dx, dy) < 7, in_sight(np.hypot(dx, dy)), hidden)


class Streets(Model):
    """A run is one drop of 100 rounds of 1 ms, in which the vehicles stand still and only the fading changes."""

    class Parameters(Model.Parameters):
        payload: float = 2  # times 1,060 bytes
        quirks: bool = True

    controls = {"power_dbm": Control(default=23, choices=(23, 15, 5, -100))}  # noqa: RUF012
    unit = "Mbit/s"

    def start(self):
        if (self.users, self.bands) != (4, 4):
            raise ValueError("This world has four vehicles and four bands")
        rng, quirks = self.rng, self.parameters.quirks
        lane, steps = rng.randint(6), rng.randint(1, 101)
        places = np.array([drive(rng, direction, lane, steps) for direction in EACH])

        dx, dy = np.maximum(np.abs(places[:, None] - places), 1e-3).transpose(2, 0, 1)
        self.receiver = (np.hypot(dx, dy) + np.diag([np.inf] * 4)).argmin(axis=1)
        loss = street_loss(dx, dy, antenna_height=1.5 if quirks else 0.5)
        np.fill_diagonal(loss, 50 if quirks else np.inf)
        shadowing = np.triu(rng.normal(0, 3, (4, 4)))
        loss += shadowing + np.triu(shadowing, 1).T
        self.gains = 10 ** ((3 + 3 - 9 - loss[self.receiver]) / 10)  # two antennas and a noise figure: [link, sender]

        mast = (375, 649.5) if quirks else (187.5, 324.75)
        km = np.sqrt(((places - mast) ** 2).sum(axis=1) + 23.5**2) / 1000
        loss_to_mast = 128.1 + 37.6 * np.log10(km) + rng.normal(0, 8, 4)
        self.gains_to_mast = 10 ** ((3 + 8 - 5 - loss_to_mast) / 10)
        self.bits_left = np.full(4, self.parameters.payload * 1060 * 8)

    def step(self, round, availability, actions):
        fading, band = self.rng.standard_exponential, actions.band
        power = 10 ** (actions.controls["power_dbm"] / 10) * actions.on_air * (self.bits_left > 0)
        sent = (band == EACH[:, None]) * power  # [band, sender]
        to_mast = self.gains_to_mast * fading((4, 4))  # [band, sender]
        paths = self.gains * fading((4, 4, 4))[self.receiver, band]  # [link, sender], on the link's band
        uplinks, from_uplink = to_mast[EACH, EACH], paths[EACH, band]
        if not self.parameters.quirks:
            uplinks, from_uplink = self.gains_to_mast * fading(4), self.gains[EACH, band] * fading(4)
        self.uplink_rate = np.log2(1 + UPLINK_MW * uplinks / ((to_mast * sent).sum(axis=1) + NOISE_MW)).sum()

        signal = paths[EACH, EACH] * power
        np.fill_diagonal(paths, 0)
        interference = (paths * sent[band]).sum(axis=1) + UPLINK_MW * from_uplink
        bits = np.minimum(1000 * np.log2(1 + signal / (interference + NOISE_MW)), self.bits_left)  # 1 MHz for 1 ms
        self.bits_left = self.bits_left - bits
        return bits / 1000

    def max_throughput(self):
        return self.parameters.payload * 1060 * 8 / 1000

    @outcome(metric="last")
    def delivered(self, availability, actions):
        """The share of the vehicles whose whole payload has arrived."""
        return self.bits_left == 0

    @outcome(metric="mean")
    def uplink_mbps(self, availability, actions):
        """The sum of the four uplinks' rates."""
        return np.full(4, self.uplink_rate)

    @outcome()
    def payload_left(self, availability, actions):
        return self.bits_left / (self.parameters.payload * 1060 * 8)
