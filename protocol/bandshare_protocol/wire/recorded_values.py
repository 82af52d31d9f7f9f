"""The values that a rule records for its author to look at. They go to the run's folder, and to no other user."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from pydantic_core import to_json

# With these limits, a round's values fit into its transmission.
MAX_LABELS = 16
MAX_LABEL_BYTES = 40
MAX_NUMBERS = 128

Values = dict[str, float | list[float]]
"""What one user recorded for one round, by label."""
Entry = tuple[int, int, Values]
"""A round, a user and its values."""


def add_value(values: Values, label: Any, value: Any) -> None:
    """Keeps a copy, since the rule may go on to change its list."""
    if not (isinstance(label, str) and label and label.isprintable() and len(to_json(label)) - 2 <= MAX_LABEL_BYTES):
        raise ValueError(
            f"record_value() got the label {label!r:.80}. Give one line of text of 1 to {MAX_LABEL_BYTES} bytes, "
            'as in self.record_value("epsilon", 0.1)'
        )
    plain = value.tolist() if hasattr(value, "tolist") else value  # NumPy's arrays and numbers
    if isinstance(plain, Real):
        values[label] = float(plain)
    elif isinstance(plain, Sequence) and not isinstance(plain, str) and all(isinstance(each, Real) for each in plain):
        values[label] = list(map(float, plain))
    else:
        raise ValueError(f"record_value() got {value!r:.80} for {label!r}. Give a number, or a flat list of numbers")
    numbers = sum(len(each) if isinstance(each, list) else 1 for each in values.values())
    if len(values) > MAX_LABELS or numbers > MAX_NUMBERS:
        raise ValueError(
            f"with {label!r}, this user has recorded {numbers:,} numbers under {len(values)} labels in one round. "
            f"The limits are {MAX_NUMBERS} numbers and {MAX_LABELS} labels. Record fewer, or spread them over rounds"
        )
