"""What the channel model and the rules agree on about signal levels."""

NO_SIGNAL_DBM = -200.0
"""The least level. It is that of a neighbour who is out of range or off the air."""
