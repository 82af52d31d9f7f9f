"""Worlds in which those who send differ from slot to slot, as under local primaries or false alarms.

A user sends only in the slots that it finds free, and in the others it disturbs nobody. `senders` says who sends in a
slot, `sampling` is the one seeded sample, and `contest` and `radio` turn both into throughputs.
"""
