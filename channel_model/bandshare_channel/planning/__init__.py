"""The best plan for a round: exact methods, bounds and searches. Theory and the central baselines both use them."""
