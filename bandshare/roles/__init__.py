"""Each role as a process of its own, whether a launcher, a container or a person started it."""
