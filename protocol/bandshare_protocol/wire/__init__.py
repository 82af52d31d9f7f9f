"""What travels over the broker: payloads, their topics, and the limits on their size."""
