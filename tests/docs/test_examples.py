"""Runs each page's examples in order, in an empty folder, and follows its links.

A block is a file if its first line is a comment with a file's name, or if `<!-- file: NAME -->` stands before it.
Other `sh` and `python` blocks are run, unless `<!-- not run -->` stands before them.
A block after `<!-- needs ns-3 -->` runs in a test of its own, with the page's files but none of its other blocks.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- (?P<note>[^\n]*?) -->\n)?```(?P<language>\w*)\n(?P<text>.*?)^```$", re.M | re.S)
FILE_NAME = re.compile(r"# ([\w./-]+\.\w+)\n")
NEEDS_NS3 = "needs ns-3"


def steps(page, ns3=False):
    """The page's files, and its blocks that need ns-3 or else those that do not."""
    for block in BLOCK.finditer(page.read_text()):
        note, language, text = block["note"] or "", block["language"], block["text"]
        if note.startswith("file: "):
            yield "file", note.removeprefix("file: "), text
        elif note != "not run" and (named := FILE_NAME.match(text)):
            yield "file", named[1], text
        elif note != "not run" and language in ("sh", "python") and (note == NEEDS_NS3) == ns3:
            yield language, None, text


def as_one_program(page, ns3=False):
    """One program, so that the page's Python blocks share their variables."""
    lines = ["import pathlib as _pathlib, subprocess as _subprocess"]
    for kind, name, text in steps(page, ns3):
        if kind == "file":
            lines.append(f"_pathlib.Path({name!r}).parent.mkdir(parents=True, exist_ok=True)")
            lines.append(f"_pathlib.Path({name!r}).write_text({text!r})")
        else:
            lines.append(f"_subprocess.run(['sh', '-ec', {text!r}], check=True)" if kind == "sh" else text)
    return "\n".join(lines)


def run(program, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    run(as_one_program(page), tmp_path)


@pytest.mark.ns3
@pytest.mark.parametrize(
    "page", [page for page in PAGES if f"<!-- {NEEDS_NS3} -->" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_that_need_ns3_run(page, tmp_path):
    run(as_one_program(page, ns3=True), tmp_path)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in readme] == []
