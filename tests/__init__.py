"""The folders mirror the source. `laws/`, `golden/` and `docs/` test the product as a whole."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
