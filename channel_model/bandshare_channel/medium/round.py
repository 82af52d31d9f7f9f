"""What a round is. Every engine and every environment plays its rounds through `Medium.play`.

1. The world advances. Nothing in it depends on what users do, so two rules on one seed meet the same world.
2. The model is stepped, exactly once, with everyone's actions. It alone may turn actions into throughputs.
3. Each user is told what its rule needs, and who was heard.

Nobody alters an array after passing it in or getting it back. Caching and skipping are in `shortcuts`.
"""

from dataclasses import dataclass

from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.arrays import Floats, Ints, Numbers
from bandshare_channel.block import Row
from bandshare_channel.caches import NoCaches
from bandshare_channel.medium.central import CentralControl
from bandshare_channel.medium.live_judge import Judging, live_judge_for
from bandshare_channel.medium.outcomes import Outcomes
from bandshare_channel.medium.peer_links import PeerLinks
from bandshare_channel.medium.position_columns import position_row
from bandshare_channel.medium.prices import PricesPaid
from bandshare_channel.medium.saturated import SaturatedSenders
from bandshare_channel.medium.station_columns import StationColumns
from bandshare_channel.medium.stop_rule import StopRule
from bandshare_channel.medium.throughputs import expectation_for, throughputs_for
from bandshare_channel.medium.traffic.senders import QueueingSenders
from bandshare_channel.network import Network
from bandshare_channel.world.roster import Roster
from bandshare_channel.world.timeline import Timeline


@dataclass(slots=True)
class Played:
    """What came of a round."""

    row: Row
    """What is recorded of it, such as each user's throughput."""
    heard: Ints | None
    """The rising indices of the graph's links along which an announcement arrived. None if no rule talks."""
    told: dict[str, Numbers]
    """Each field of the outcome that some rule needs."""
    quality_changes: bool
    """Whether the coming round has another public quality."""
    told_throughputs: Floats
    """What rules are given as their throughput."""


class Medium:
    def __init__(
        self, network: Network, roster: Roster, judging: Judging = Judging.FOR_A_FOLDER, caches: NoCaches | None = None
    ) -> None:
        world = network.world
        self.network = network
        self.roster = roster
        self.caches = caches = caches or NoCaches()
        self.round = 0
        """The round that is to be played next. One that fails does not count."""
        self.finished = False

        self.timeline = Timeline(network, network.mobility_code)
        self.game = network.new_game()
        expected = expectation_for(network, caches)
        self.central = CentralControl(network, roster.central) if roster.central else None
        self.peer_links = PeerLinks(self.game, roster.talks, caches) if roster.talks.any() else None
        throughputs = throughputs_for(self.game, self.timeline, self.peer_links, expected, caches)
        self.prices = PricesPaid(network) if world.prices.charged else None
        self.senders: SaturatedSenders | QueueingSenders = SaturatedSenders(throughputs, self.prices)
        if network.traffic is not None:
            self.senders = QueueingSenders(network, throughputs, self.prices, caches)
        self.outcomes = Outcomes(network, roster, self.timeline, self.game, judging, caches)
        self.judge = live_judge_for(network, self.game, judging, expected, caches)
        self.stop_rule = StopRule(network, roster, caches) if world.stop else None
        self._is_recorded = judging is not Judging.NONE
        self._records_positions = network.moves and judging is Judging.FOR_A_FOLDER
        records_stations = network.graph.has_stations and judging is Judging.FOR_A_FOLDER
        self._stations = StationColumns(network, caches) if records_stations else None
        self._last_round = world.rounds - 1

    def play(self, actions: Actions, announcements: Announcements, measured: Row | None = None) -> Played:
        """`actions` have every control. What real radios have `measured` takes the place of the model's step."""
        # 1. The world advances.
        now = self.timeline.advance()
        if now.layout.site is not self.game.model.network:
            self.game = self.game.at(now.layout.site)
        game = self.game
        if self.central:  # the one exception to decentralization
            actions = self.central.actions(game, now, actions)

        # 2. The model is stepped. Announcements go first, since they may take airtime from the data.
        row: Row = _row_of(actions) if self._is_recorded else {"band": actions.band}
        if measured is not None:
            row |= measured
        actions = self.senders.admit(now, actions)
        heard = left_for_data = None
        if self.peer_links:
            heard, left_for_data = self.peer_links.carry(game, now, actions, announcements, row)
        found_free = self.senders.step(game, now, actions, left_for_data, row)

        # 3. Users are told.
        told = self.outcomes.tell(game, now, actions, found_free, row)

        if self.judge:
            row |= self.judge.columns(game, now, actions, found_free, left_for_data)
        if self._records_positions:
            row |= position_row(now.layout.site.graph, actions.on_air)
        if self._stations:
            row |= self._stations.row(game, now, actions, found_free, row["throughput"])
        if now.round == self._last_round or (self.stop_rule and self.stop_rule.is_met(game, now, actions)):
            self.finished = True
            game.close()
        self.round += 1
        return Played(row, heard, told, now.quality_changes, row[self.senders.told_throughput])


def _row_of(actions: Actions) -> Row:
    row: Row = {"band": actions.band}
    if actions.second_band is not None:
        row["second_band"] = actions.second_band
    if actions.controls:
        on_air = actions.on_air
        for name, values in actions.controls.items():
            row[name] = values * on_air
    return row
