"""What Python has written in C, such as lists and `max`, written in Python and translated along with a rule.

Nothing here is ever interpreted. Each function gives Python's result, or gives up. It is inlined at every call, so a
test of a type or of a constant argument costs nothing at run time.
"""
