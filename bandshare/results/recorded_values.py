"""The values that a run's rules recorded, as a figure."""

from typing import TYPE_CHECKING

import numpy as np

from bandshare.display.charts import Axis, Chart, Series
from bandshare.display.style import COLOURS
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion

if TYPE_CHECKING:
    import pandas as pd

MOST_CURVES = 7
"""More users than this are drawn as a mean and a range, and a longer list has no legend."""


def values_chart(values: "pd.DataFrame", label: str | None, user: int | str | None) -> Chart:
    """`values` is Run.values."""
    labels = list(values["label"].unique())
    if not labels:
        raise InputError('No rule recorded a value in this run. Call self.record_value("epsilon", x) in its choose().')
    label = labels[0] if label is None else label
    if label not in labels:
        raise InputError(f"No rule recorded {label!r} in this run. {suggestion(str(label), labels[:20])}")
    rows = values[values["label"] == label]
    if user is not None:
        names = list(rows["name"].unique())
        rows = rows[rows["name" if isinstance(user, str) else "user"] == user]
        if rows.empty:
            raise InputError(f"User {user!r} did not record {label!r}. {suggestion(str(user), names[:20])}")
    users = rows["user"].nunique()
    rows = rows.assign(value=rows["value"].where(np.isfinite(rows["value"])))
    whose = f"user {rows['name'].iloc[0]}" if users == 1 else "mean of the users who recorded it in each round"
    if rows["position"].notna().any():
        positions = rows.groupby("position", dropna=False)
        named = positions.ngroups <= MOST_CURVES
        curves = [(f"{label}[{place}]" * named, part) for place, part in positions]
    elif 1 < users <= MOST_CURVES:
        whose = "each user"
        curves = [(f"User {name}", part) for name, part in rows.groupby("name", observed=True)]
    else:
        whose = whose if users == 1 else "mean and range of the users who recorded it in each round"
        curves = [(label, rows)]
    series = [_curve(name, part, index, len(curves) == 1 < users) for index, (name, part) in enumerate(curves)]
    return Chart("values", f"{label}: {whose}", Axis("Round", whole=True), Axis(label), series)


def _curve(name: str, rows: "pd.DataFrame", index: int, with_range: bool) -> Series:
    by_round = rows.groupby("round")["value"]
    mean = by_round.mean()
    low, high = (by_round.min(), by_round.max()) if with_range else (None, None)
    return Series(name, mean.index, mean, colour=COLOURS[index % len(COLOURS)], dash=index, low=low, high=high)
