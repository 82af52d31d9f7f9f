"""The result of a comparison, and what may be claimed from it."""
