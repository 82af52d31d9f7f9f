"""A secondary user: its learning rule, the station that drives the rule, and the agent that speaks for it.

It knows its own throughput, what its neighbours announce, and what the scenario makes public or lets it sense.
It never imports the channel model, nor numpy: thousands of agents have to fit on one machine.
"""
