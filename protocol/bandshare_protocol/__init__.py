"""What the agents, the channel model and the coordinator agree on: settings, messages, topics and links.

It knows no learning rule and no physics, and imports none of the other packages.
"""
