"""An agent that plays on a radio by its own clock, with no channel model and no coordinator.

`player` keeps the time. The broker may be away for any time, so `messenger` deals with it from another thread.
`progress` lets the agent go on after its own restart.
"""
