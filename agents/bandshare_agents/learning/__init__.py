"""What a trained policy sees and does. The environments and the rule `policy` both go through this code.

A `layout` is the definition, and is stored with a `network`. `surroundings` and `observer` turn what a user is told
into an observation, and `moves` turns a network's answer into a band and controls. `trained` joins them into a rule.
This is the one part of an agent that needs NumPy, and only `policy` loads it.
"""
