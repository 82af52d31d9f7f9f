"""What every role has in common, and the process that it runs in."""
