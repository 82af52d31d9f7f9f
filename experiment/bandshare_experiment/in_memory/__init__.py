"""Rules that play in this process, with no broker: the in-memory engine, and the stations that it drives."""
