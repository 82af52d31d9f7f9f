"""Figs. 2c and 3a: the price of anarchy, with a fixed quality and with one that changes."""

from collections.abc import Sequence

import numpy as np

from bandshare.display.charts import Axis, Chart
from bandshare.reproduce import measures
from bandshare.reproduce.study import Check, Claim, Study, curve, mean_of, near_zero
from bandshare.reproduce.trials import QUALITIES, STEEP, Lab, Trial, graphical
from bandshare_channel.arrays import Floats

MARGIN = 0.05
PERIOD = 8
REVERSAL = 48
ROUNDS = 96
_PRICE = Axis("Price of anarchy", low=1)


def fixed(quality: str, radius: float) -> Trial:
    return graphical(f"R = {radius}, y {quality}", measures.anarchy, QUALITIES[quality], radius)


def _cycling(label: str, qualities: Sequence[Sequence[float]]) -> Trial:
    changes = [
        {"round": PERIOD * turn, "availability": list(quality), "every": PERIOD * len(qualities)}
        for turn, quality in enumerate([*qualities[1:], qualities[0]], 1)
    ]
    return graphical(label, measures.anarchy, qualities[0], more={"rounds": ROUNDS, "changes": changes})


ROTATED = _cycling("Rotated", [STEEP[turn:] + STEEP[:turn] for turn in range(3)])
CYCLED = _cycling("Three qualities", list(QUALITIES.values()))
REVERSED = graphical(
    "Reversed once",
    measures.anarchy,
    STEEP,
    more={"rounds": ROUNDS, "changes": [{"round": REVERSAL, "availability": STEEP[::-1]}]},
)


def fixed_quality(lab: Lab) -> Study:
    prices = {radius: {name: lab.play(fixed(name, radius))["price"] for name in QUALITIES} for radius in (0.8, 1.2)}
    figures = [
        Chart(
            name,
            f"R = {radius}",
            Axis("Round", 0, 100),
            _PRICE,
            [curve(f"y {quality}", price, index) for index, (quality, price) in enumerate(prices[radius].items())],
        )
        for name, radius in (("fig2c", 0.8), ("fig2c-denser", 1.2))
    ]
    return Study(
        "Fig. 2c: the price of anarchy",
        "The exact optimum over the welfare reached. Each quality meets the same graphs. The paper shows R = 0.8.",
        [*figures],
        [independent_of_quality(prices[0.8], prices[1.2])],
        fixed("0.1, 0.2, 0.7", 0.8),
    )


def independent_of_quality(sparse: dict[str, Floats], denser: dict[str, Floats]) -> Claim:
    def checks(radius: float, prices: dict[str, Floats]) -> list[Check]:
        excess = {name: (price - prices["uniform"])[:, -1] for name, price in prices.items() if name != "uniform"}
        return [
            near_zero(f"Last price with y {name} less that with y uniform, R = {radius}", mean_of(each), MARGIN)
            for name, each in excess.items()
        ]

    text = "The price of anarchy does not depend on the quality y."
    return Claim("anarchy", "Paper, Theorem 2 and Fig. 2c", text, checks(0.8, sparse), wider=checks(1.2, denser))


def changing_quality(lab: Lab) -> Study:
    played = {trial.label: lab.play(trial) for trial in (ROTATED, CYCLED, REVERSED)}
    prices, moving = (
        [curve(label, scale * each[name], index) for index, (label, each) in enumerate(played.items())]
        for name, scale in (("price", 1), ("moving", 100))
    )
    rounds = Axis("Round", 0, ROUNDS)
    return Study(
        "Fig. 3a: a quality that changes",
        f"R = 1.2. The paper does not say how y changes. Here, every {PERIOD} rounds, (0.1, 0.2, 0.7) is rotated or "
        f"the three qualities of Fig. 2 take turns. In the third case (0.1, 0.2, 0.7) is reversed in round {REVERSAL}.",
        [
            Chart("fig3a", "Price of anarchy", rounds, _PRICE, prices),
            Chart(
                "fig3a-moving",
                "Users who change band",
                rounds,
                Axis("Users who switch (%)", low=0),
                moving,
                note="Scores are summed over all past rounds, so ever fewer users answer a change.",
            ),
        ],
        [steady_under_change(*(each["price"] for each in played.values()))],
        ROTATED,
    )


def steady_under_change(rotated: Floats, cycled: Floats, reversed_: Floats) -> Claim:
    def phases(label: str, price: Floats) -> list[Check]:
        first, *others = np.moveaxis(price[:, -3 * PERIOD :].reshape(-1, 3, PERIOD).mean(axis=2), 1, 0)
        return [
            near_zero(
                f"{label}: price in the last cycle's {which} phase less its first", mean_of(other - first), MARGIN
            )
            for which, other in zip(("second", "third"), others, strict=True)
        ]

    lasting = mean_of(reversed_[:, -1] - reversed_[:, REVERSAL - 1])
    recovery = near_zero(f"Reversed once: price {ROUNDS - REVERSAL} rounds later less that before", lasting, MARGIN)
    return Claim(
        "changing-quality",
        "Paper, Fig. 3a",
        "When y changes slowly, the price of anarchy comes to be independent of it.",
        phases("Rotated", rotated),
        wider=[*phases("Three qualities", cycled), recovery],
    )
