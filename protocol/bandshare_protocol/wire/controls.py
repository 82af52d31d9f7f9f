"""The names of the built-in models' controls.

Every radio model has the first two, and `wifi` has all four. Any model's `silent` takes a user's data off the air.
"""

POWER = "power_dbm"
SILENT = "silent"
WIDTH = "width_mhz"
CARRIER_SENSE = "carrier_sense_dbm"

USUAL_POWER_DBM = 20.0
