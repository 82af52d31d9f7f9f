"""Opening a file, telling its format, and reading it as a table."""
