import json
import subprocess
import sys

import pytest

import bandshare

SCENARIO = """
spectrum.bands = "wifi-2.4"
payoff.model = "{model}"
propagation = {{ reference_db = 46.68, noise_dbm = -93.97 }}
topology = {{ kind = "file", path = "row.csv", link_distance = 10 }}
groups = [{{ rule = "absent.py:NeverLoaded", count = 2, power_dbm = [0, 20] }}, {{ rule = "lastra", power_dbm = 10 }}]
"""


def write(folder, model):
    (folder / "row.csv").write_text("name,x,y\nA,0,0\nB,30,0\nC,60,0\n")
    (folder / "row.toml").write_text(SCENARIO.format(model=model))
    return folder / "row.toml"


@pytest.mark.parametrize(
    ("model", "hears"), [("wifi", [["B"], ["A"], ["B"]]), ("sinr", [["B"], ["A", "C"], ["B", "A"]])]
)
def test_snr_and_hearing_follow_the_path_loss(tmp_path, model, hears):
    """At 20 dBm, −78.4 dBm arrive over 30 m and −88.9 over 60 m. C is 10 dB quieter."""
    links = bandshare.inspect(write(tmp_path, model), progress=False)[-1].summary["links"]
    assert [link["snr_db"] for link in links] == pytest.approx([32.29, 32.29, 22.29])
    assert [link["metres"] for link in links] == [10, 10, 10]
    assert [link["hears"] for link in links] == hears
    assert "B" in links[0]["hurt_by"]


def test_the_command_shows_a_built_in_scenario(tmp_path):
    def output(*options):
        command = [sys.executable, "-m", "bandshare", "inspect", "office", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    links, shown = json.loads(output("--json"))["links"]["links"], output("--picture", "office.png")
    assert len(links) == 12
    assert all(f"{link['snr_db']:.1f}" in shown for link in links)
    assert (tmp_path / "office.png").stat().st_size > 10_000
