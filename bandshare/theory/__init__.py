"""What exact theory says of a scenario."""
