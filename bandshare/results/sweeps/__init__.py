"""The result of a sweep, and its tables."""
