"""Every experiment, on two runs of each setting."""

import csv
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from bandshare.reproduce.experiments import EXPERIMENTS, study_all
from bandshare.reproduce.paper import evolution
from bandshare.reproduce.report import page_of, write_figure
from bandshare.reproduce.reproduction import Reproduction
from bandshare.reproduce.slides import laws
from bandshare.reproduce.trials import Lab
from bandshare.sweeps.pool import WorkerPool
from bandshare_channel.block import CELLS_IN_A_BLOCK
from tests.bandshare.reproduce.made_up import CASES
from tests.playing import metrics_of


@pytest.fixture(scope="module")
def lab():
    with WorkerPool(workers=1) as pool:
        yield Lab(pool, thinning=1e9)


@pytest.fixture(scope="module")
def result(lab):
    whole = Reproduction(quick=True)
    assert list(study_all(list(EXPERIMENTS), lab, whole)) == list(EXPERIMENTS)
    return whole


def test_every_claim_has_its_judge_tested_and_is_in_the_json(result):
    experiments = json.loads(json.dumps(result.as_json(), allow_nan=False))["experiments"]
    claims = {name: claim for each in experiments.values() for name, claim in each["claims"].items()}
    assert claims.keys() == CASES.keys()
    assert claims["uniqueness"]["verdict"] == "holds with conditions"
    assert claims["regret-corrected"]["verdict"] == "undecided"  # two runs cannot show a chance of 95%


def test_each_rerun_is_of_a_trial_that_was_played(result):
    for name, study in result.studies.items():
        played = [trial for trial, _ in result.trials[name]]
        assert study.rerun in played if played else study.rerun is None


def test_the_wait_is_the_first_round_at_equilibrium():
    trial = laws.waiting(0.0001)
    seeds = range(3)
    waits = [trial.one_run(seed)["wait"] for seed in seeds]
    shorter = replace(trial, settings=trial.settings | {"rounds": 20_000}).experiment()
    assert waits == [metrics_of(shorter.with_seed(seed)).nash.argmax() for seed in seeds]
    assert max(waits) > CELLS_IN_A_BLOCK // 50


def test_an_invaded_run_is_its_twin_until_the_invasion(lab):
    invaded, twin = (lab.play(trial)["unrest"] for trial in (evolution.INVADED, evolution.UNDISTURBED))
    assert np.array_equal(invaded[:, : evolution.INVASION], twin[:, : evolution.INVASION])
    assert (invaded[:, evolution.INVASION] > twin[:, evolution.INVASION]).all()


@pytest.mark.parametrize("name", ["fig2a", "fig3c", "invasion"])
def test_a_figure_is_a_column_wide_with_real_text_and_its_numbers(result, tmp_path, name):
    picture = page_of(result).figure(name)
    write_figure(picture, tmp_path)
    pdf, svg = (tmp_path / f"{name}.pdf").read_bytes(), (tmp_path / f"{name}.svg").read_text(encoding="utf-8")
    assert re.search(rb"/MediaBox \[ 0 0 252 ", pdf) and b"/Type3" not in pdf
    assert 'width="252pt"' in svg and "<text" in svg
    _, *rows = csv.reader((tmp_path / f"{name}.csv").read_text(encoding="utf-8").splitlines())
    if name == "fig2a":
        assert [int(row[3]) for row in rows] == picture.frames[-1].band.tolist()
    else:
        drawn = np.concatenate([series.y for series in picture.series if not series.reference])
        assert [float(row[2]) for row in rows] == pytest.approx(drawn)


def test_the_page_draws_every_figure_and_verdict_offline(result, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    url, faults = page_of(result).write(tmp_path / "report.html").as_uri(), []

    def visit():
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", lambda sent: sent.url.startswith((url, "data:")) or faults.append(sent.url))
            page.goto(url)
            return page.locator("figure:has(.plot svg)").count(), page.locator("section .facts b").all_inner_texts()

    with ThreadPoolExecutor(1) as own_thread:  # another test's Playwright may hold this thread's event loop
        drawn, verdicts = own_thread.submit(visit).result()
    assert faults == []
    assert drawn == sum(len(study.figures) for study in result.studies.values())
    assert verdicts == [claim.verdict.capitalize() for claim in result.claims]
