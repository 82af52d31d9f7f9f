"""Files that say when bands are busy. `recording` picks the reader."""
