"""A finished comparison, opened from its folder."""

import math
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any

from bandshare.display.tables import Table
from bandshare.results.comparisons.tuned_values import tuning_table
from bandshare.results.comparisons.verdict import Verdict
from bandshare.results.sweeps.break_even_tables import key_tables, price_tables, prices_of
from bandshare.results.sweeps.key_leads import NET, break_evens
from bandshare.results.sweeps.labels import CONTENDER, key_label
from bandshare.results.sweeps.summary_file import TUNED
from bandshare.results.sweeps.sweep import Sweep
from bandshare.results.sweeps.sweep_columns import by_seed
from bandshare.results.sweeps.sweep_tables import (
    controls_table,
    differences_table,
    knowledge_table,
    means_table,
    modes_table,
)
from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

    from bandshare.display.drawing import Plot
    from bandshare.display.sizes import Width


class Comparison(Sweep):
    """A sweep whose last key is `contender`.

    In `table`, `x_diff`, `x_diff_low` and `x_diff_high` are the paired difference from the first contender.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        super().__init__(folder)
        if self.summary["kind"] != "comparison":
            raise InputError(f"{folder} holds a sweep, not a comparison. Open it with bandshare.load.")

    @property
    def contenders(self) -> list[str]:
        return list(self.summary["contenders"])

    @cached_property
    def break_even(self) -> "DataFrame":
        """For each setting, `talker` and `silent`, the `price` in slots per air bit from which silence wins.

        Its interval is from `price_low` to `price_high`. Infinity means that no price is high enough.
        `talker_senses` and `silent_senses` say whether that side also learns about other users for nothing.
        """
        import pandas as pd

        keys = ("talker", "silent", "talker_senses", "silent_senses")
        rows = [
            [*each["labels"].values(), *map(each.get, keys[:2]), *prices_of(each), *map(each.get, keys[2:])]
            for each in self.summary["break_even"]
        ]
        return pd.DataFrame(rows, columns=[*self.keys[:-1], *keys[:2], "price", "price_low", "price_high", *keys[2:]])

    def break_even_of(self, key: str | None = None, metric: str = NET, rival: str | None = None) -> "DataFrame":
        """The `value` of a varied key at which each contender's mean `metric` equals the rival's.

        By default it is of every numeric key, and the rival is the first contender. The interval is from `value_low`
        to `value_high`, and an end is infinite if the interval reaches that end of the values that were played.
        """
        import pandas as pd

        rows = []
        for each in break_evens(self.folder, self.summary, key, metric, rival):
            beyond = math.inf if each["may_tie"] and self.summary["runs"] > 1 else math.nan
            low, high = (far if each[end] is None else each[end] for end, far in (("low", -beyond), ("high", beyond)))
            rows.append(each | each["labels"] | {"value_low": low, "value_high": high})
        held = [name for name in self.keys[:-1] if any(name in row for row in rows)]
        columns = ["key", *held, CONTENDER, "rival", "metric", "finding", "value", "value_low", "value_high"]
        return pd.DataFrame(rows, columns=[*columns, "higher_below", "higher_above", "method"]).astype({"value": float})

    def plot_break_even(
        self, key: str | None = None, metric: str = NET, rival: str | None = None, *, width: "Width | None" = None
    ) -> "Plot":
        """The figure of `break_even_of`. By default it is of the numeric key with the most values."""
        from bandshare.report import plot_break_even

        return plot_break_even(self, key, metric, rival, width)

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict(self.summary, partial(by_seed, self.folder, self.summary))

    @cached_property
    def headline(self) -> str:
        """How the first contender stands against the others, and who harms the primaries more."""
        return self.verdict.text

    @property
    def tuned(self) -> list[dict[str, Any]]:
        """For each row of `table`, the value that tuning chose for each parameter. Empty without tuning."""
        return [each[TUNED]["values"] for each in self.summary["settings"] if TUNED in each]

    @cached_property
    def _usual_tables(self) -> list[Table]:
        summary = self.shown_summary
        first = self.verdict.metric
        by_key = break_evens(self.folder, summary)  # afresh, since an older folder's are not corrected for their number
        evens = [*price_tables(summary), *key_tables(by_key, summary["runs"], partial(key_label, summary["settings"]))]
        further = [*tuning_table(summary), *evens, *modes_table(summary), *knowledge_table(summary)]
        further += controls_table(summary["settings"])
        return [means_table(summary, first), differences_table(summary, first), *further]
