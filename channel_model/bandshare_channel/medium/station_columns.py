"""What each station got, as a column of a run's rounds. Opening the folder then needs no model."""

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats
from bandshare_channel.block import Row
from bandshare_channel.caches import NoCaches
from bandshare_channel.game.game import Game
from bandshare_channel.network import Network
from bandshare_channel.world.timeline import Conditions

STATION_THROUGHPUT = "station_throughput"


class StationColumns:
    def __init__(self, network: Network, caches: NoCaches) -> None:
        self._owners = network.graph.station_owners
        self._shares = Game.station_shares if network.traits.keeps_state else caches.last(Game.station_shares)

    def row(self, game: Game, now: Conditions, actions: Actions, found_free: Floats | None, throughput: Floats) -> Row:
        availability = now.free_shares if found_free is None else found_free
        shares = self._shares(game, availability, now.with_blocked(actions))
        return {STATION_THROUGHPUT: shares * throughput[self._owners]}
