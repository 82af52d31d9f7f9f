"""Files that say where users are, or who hears whom. `topology` picks the reader."""
