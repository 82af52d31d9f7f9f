"""The physics: the world, the channel models, and the medium that plays rounds with them. Begin at `medium/round.py`.

It knows every user's band, and the size of each announcement but never its content. It knows no learning rule.
"""
