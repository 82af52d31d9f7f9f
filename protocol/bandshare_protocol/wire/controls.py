"""The names of the two controls that every radio model has. Any model's `silent` takes a user's data off the air."""

POWER = "power_dbm"
SILENT = "silent"
