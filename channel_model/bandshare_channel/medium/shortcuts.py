"""A medium that saves time, and gives the very rounds of the plain one.

It goes by two facts: when the world next changes, and whether anything keeps state from round to round.
"""

from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.block import Row
from bandshare_channel.caches import Caches
from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.medium.round import Medium, Played
from bandshare_channel.network import Network
from bandshare_channel.world.roster import Roster
from bandshare_protocol.user_code.context import code_context


class QuickMedium(Medium):
    """Its parts reuse what they worked out for the same arrays, and it skips rounds that would repeat the last."""

    def __init__(self, network: Network, roster: Roster, judging: Judging = Judging.FOR_A_FOLDER) -> None:
        super().__init__(network, roster, judging, Caches())
        keeps_state = network.traits.keeps_state or self.peer_links or self.prices or self.stop_rule or self.central
        self.may_repeat = not (keeps_state or network.world.radio or self.timeline.changes_in_every_round)
        self._code = self.game.code
        self._last: tuple[Actions, Played] | None = None
        self._same_until = 0
        """The rounds before this one repeat the last, given its actions. Neither they nor the next bring a change."""

    def play(self, actions: Actions, announcements: Announcements, measured: Row | None = None) -> Played:
        if self._code and code_context.thread is None:  # entering a user's code once spares each call the cost
            with code_context.inside(self._code):
                return self.play(actions, announcements, measured)
        if not self.may_repeat:
            return Medium.play(self, actions, announcements, measured)
        if self._last and self.repeat(actions, 1):
            return self._last[1]
        self._same_until = min(self.timeline.next_change - 1, self._last_round)
        played = Medium.play(self, actions, announcements, measured)
        self._last = actions, played
        return played

    def repeat(self, actions: Actions, most: int) -> int:
        """Skips up to so many rounds that would repeat the last one, but never the final round. Returns how many."""
        if self._last is None or actions is not self._last[0]:
            return 0
        rounds = max(0, min(most, self._same_until - self.round))
        self.round += rounds
        self.timeline.round += rounds
        return rounds
