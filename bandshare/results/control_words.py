"""The powers and other controls that users chose, as the terminal and the pages put them."""

from bandshare.display.words import figure, share, with_minus
from bandshare.metrics.choices import Shares, control_names, is_by_levels, mean_of
from bandshare_protocol.wire.controls import CARRIER_SENSE, POWER, SILENT, WIDTH

MOST_VALUES_LISTED = 6
_WORDS = {POWER: "power", WIDTH: "width", CARRIER_SENSE: "carrier sense"}
_UNITS = {"_dbm": " dBm", "_mhz": " MHz"}


def controls_in_words(shares: Shares) -> list[tuple[str, str, str]]:
    """A label, an amount and its details for each control. Silence is left out if nobody chose it."""
    said = []
    for name in control_names(shares):
        pairs = shares[name]
        mean = mean_of(shares, name) or 0.0
        if name == SILENT:
            if mean:
                said.append(("Silent", share(mean, 1), "of the user-rounds"))
            continue
        commonest = sorted(sorted(pairs, key=lambda pair: -pair[1])[:MOST_VALUES_LISTED])
        at = "nearest to" if is_by_levels(shares, name) else "at"
        details = [f"{share(part)} {at} {control_value(name, value)}" for value, part in commonest]
        if len(pairs) > len(commonest):
            details.append(f"the rest {at} {len(pairs) - len(commonest)} other values")
        said.append((f"Mean {control_in_words(name)}", control_value(name, mean), ", ".join(details)))
    return said


def control_in_words(name: str) -> str:
    return _WORDS.get(name, name)


def control_value(name: str, value: float) -> str:
    unit = next((unit for ending, unit in _UNITS.items() if name.endswith(ending)), "")
    return with_minus(figure(value, 3)) + unit


def named_value(name: str, value: float) -> str:
    """Short enough for a map. The unit alone names a power or a width."""
    if name in (POWER, WIDTH):
        return control_value(name, value)
    return f"{'CS' if name == CARRIER_SENSE else name} {with_minus(figure(value, 3))}"
