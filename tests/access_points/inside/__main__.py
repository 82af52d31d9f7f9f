"""Plays the trial that the argument names, and writes its notes, even if it fails."""

import json
import sys
import traceback
from pathlib import Path

from tests.access_points.inside import trials

notes = {}
try:
    getattr(trials, sys.argv[1])(notes)
except Exception:
    notes["failure"] = traceback.format_exc()
Path("notes.json").write_text(json.dumps(notes, indent=2))
