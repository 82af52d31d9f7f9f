"""Takes translated stations through the rounds of a medium."""
