"""Figures as they are saved: plain values, with only the digits that mean something."""

from typing import Any

import numpy as np


def tidy(value: float) -> float:
    """Drops the digits that depend on the order of a sum."""
    return float(f"{value:.10g}")


def tidy_sum(value: float) -> float:
    """For a sum whose terms may cancel."""
    return tidy(round(value, 8) + 0.0)


def plain(value: Any) -> Any:
    if isinstance(value, float):
        return tidy(value)
    if isinstance(value, (np.ndarray, np.generic)):
        return plain(value.tolist())
    return [plain(each) for each in value] if isinstance(value, list) else value
