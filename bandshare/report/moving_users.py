"""The picture of users who move. A folder has only the topology's positions, and not who was in range when."""

from dataclasses import replace

import numpy as np

from bandshare.display import style
from bandshare.display.charts import STROKE, Frame, GraphPicture
from bandshare.display.words import counted
from bandshare.report.network import FrameLog
from bandshare_channel.arrays import OFF_AIR
from bandshare_channel.block import Block


class MovingUsers(FrameLog):
    def network(self, by_last_band: bool) -> GraphPicture:
        return replace(super().network(by_last_band=False), title="Users before they move")

    def _line_keys(self) -> list[tuple[str, str, int]]:
        return [("In range at some time", style.CLEAR_EDGE, STROKE)] if len(self.edges) else []

    def _frame(self, block: Block, row: int) -> Frame:
        round_ = block.first + row
        band = block.band[row]
        second = None if block.second_band is None else block.second_band[row]
        caption = f"Bands in round {round_:,}, drawn before the users move"
        if off_air := np.count_nonzero(band == OFF_AIR):
            caption += f", {off_air:,} off the air"
        no_conflicts = np.packbits(np.zeros(len(self.edges), np.bool_))
        return Frame(round_, caption, band[self.users], self._second_bands(second), no_conflicts)

    def _neighbours_of(self, user: int) -> str:
        return f"meets {counted(self.graph.degrees[user], 'user')} during the run"

    def _reading_notes(self, by_last_band: bool) -> list[str]:
        return [
            "The users move, and are drawn where the topology puts them. A line joins each pair that is ever in range.",
            "No conflict is marked, since a pair on one band may have been out of range in that round.",
            *self._notes_on_edges(),
        ]
