"""A round in which every user always has something to send. `traffic/senders.py` is its counterpart."""

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats
from bandshare_channel.block import Row
from bandshare_channel.game.game import Game
from bandshare_channel.medium.prices import PricesPaid
from bandshare_channel.medium.throughputs import Throughputs
from bandshare_channel.world.timeline import Conditions


class SaturatedSenders:
    told_throughput = "throughput"
    """The column that rules are given as their throughput."""

    def __init__(self, throughputs: Throughputs, prices: PricesPaid | None) -> None:
        self._throughputs = throughputs
        self._prices = prices

    def admit(self, now: Conditions, actions: Actions) -> Actions:
        return actions

    def step(self, game: Game, now: Conditions, actions: Actions, left: Floats | None, row: Row) -> Floats | None:
        """Adds the throughputs to `row`, unless real radios have. Returns what users found free."""
        found_free = None
        if "throughput" not in row:
            row["throughput"], found_free = self._throughputs.step(game, now, actions, left)
        if self._prices:
            row["net_throughput"] = self._prices.net_throughput(row)
        return found_free
