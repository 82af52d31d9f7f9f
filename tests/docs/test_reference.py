"""The generated reference follows the code."""

import runpy

import pytest

from tests import ROOT

SCRIPT = runpy.run_path(str(ROOT / "scripts" / "write-reference"))


def test_the_pages_are_current():
    for page, text in SCRIPT["refreshed"]().items():
        assert page.read_text(encoding="utf-8") == text, "Run scripts/write-reference"


def test_a_stale_part_is_rewritten_and_a_missing_one_is_named(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Before\n<!--begin:dla-->\nstale\n<!--end-->\nAfter\n")
    assert SCRIPT["filled"](page, {"dla": "fresh"}) == "Before\n<!--begin:dla-->\nfresh\n<!--end-->\nAfter\n"
    with pytest.raises(SystemExit, match="for: new-rule"):
        SCRIPT["filled"](page, {"dla": "", "new-rule": ""})
