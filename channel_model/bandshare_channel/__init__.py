"""The physics: primaries, the interference graph, the MAC, payoffs and lossy peer links.

It knows every user's band, and the size of each announcement but never its content. It knows no learning rule.
"""
