"""The studies of Coupechoux, Iellamo and Chen, "Self-Imitation for Cognitive Radio Networks" (2013)."""
