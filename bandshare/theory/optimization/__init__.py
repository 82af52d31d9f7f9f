"""The greatest welfare: exact methods, bounds and searches."""
