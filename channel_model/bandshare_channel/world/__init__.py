"""The world: where users are, what their signals lose, and the primaries. Nothing here depends on what users do."""
