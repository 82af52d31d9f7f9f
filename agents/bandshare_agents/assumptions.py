"""What a rule may take for granted about its world. A comparison marks a contender that plays outside of that."""

ASSUMPTIONS = {
    "enough-bands": "no more users than bands",
    "colourable": "enough bands for every user to avoid all of its neighbours",
    "collisions": "a shared band pays nothing",
    "anti-coordination": "the payoffs of anti-coordination",
    "one-domain": "all users interfere with each other",
    "same-availability": "the same availability for all users",
    "steady-spectrum": "an availability that never changes",
    "steady-neighbours": "neighbours who stay in range, at steady levels",
    "in-step": "all users start together, stay, and share one clock",
    "same-rule": "all users follow this rule",
}

MULTI_PLAYER_BANDIT = ("enough-bands", "collisions", "one-domain", "same-availability", "steady-spectrum")
"""The setting in which the best plan puts one user on each of the bands that are most often free."""
