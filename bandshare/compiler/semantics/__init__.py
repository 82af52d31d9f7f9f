"""What Python's operations mean for each shape of value: attributes, operators, containers and arguments.

It knows no syntax. Where an operation calls a function, it does so through `Caller`.
"""
