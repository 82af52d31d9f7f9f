"""The channel model as a member of a run over the broker."""
