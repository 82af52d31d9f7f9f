"""Walks Python's syntax trees, and hands each operation to `semantics`. It decides which syntax is compiled."""
