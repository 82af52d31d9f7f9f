"""Stand-ins for what Python has written in C, such as lists and `max`. They are translated along with a rule.

Nothing here is ever interpreted. Each gives Python's result, or gives up.
"""
