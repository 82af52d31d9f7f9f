import shutil

import pytest
from playwright.sync_api import sync_playwright

import bandshare
from tests.bandshare.report.worlds import AMONG_PRIMARIES, HOSTILE, WIFI, scenario


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it must not outlast the module."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a folder's report with no network, or a live page. Any console error or other request fails the test."""
    faults, context = [], browser.new_context(viewport={"width": 1200, "height": 1500})

    def open_page(source):
        url = source if isinstance(source, str) else (source.folder / "report.html").absolute().as_uri()
        context.set_offline(url.startswith("file:"))
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith((url, "data:")) or faults.append(sent.url))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def play(tmp_path):
    return lambda world, **options: bandshare.run(world, on="memory", out=tmp_path / "run", **options)


@pytest.fixture(scope="session")
def network1(tmp_path_factory):
    return bandshare.run("network1", on="memory", rounds=60, out=tmp_path_factory.mktemp("network1"))


@pytest.fixture(scope="session")
def cheater(tmp_path_factory):
    return bandshare.run("cheater", on="memory", rounds=12, out=tmp_path_factory.mktemp("cheater"))


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    vary = {"groups.0.epsilon": [0.001, 0.1], "payoff.mac": ["equal", "aloha"]}
    return bandshare.sweep(scenario(), 3, vary=vary, workers=1, out=tmp_path_factory.mktemp("sweep"))


@pytest.fixture(scope="session")
def comparison(tmp_path_factory):
    contenders = [{"rule": "lastra"}, {"rule": "exponential", "label": HOSTILE}]
    world = scenario(contenders=contenders, payoff={"model": "anti-coordination"}, topology={"kind": "lattice"})
    folder = tmp_path_factory.mktemp("comparison")
    return bandshare.compare(world, runs=4, vary={"groups.0.count": [9, 16]}, workers=1, out=folder)


@pytest.fixture(scope="session")
def seven(tmp_path_factory):
    rules = "lastra,random,least-congested,cfl,thompson,exponential,q-learning"
    return bandshare.compare(WIFI, rules, 4, workers=1, out=tmp_path_factory.mktemp("seven"))


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    world = scenario(rounds=40, groups=[{"rule": "q-learning", "count": 2}])
    vary = {"groups.0.epsilon": [1, 0.01, 0.3], "groups.0.alpha": [0.1, 0.9]}
    return bandshare.sweep(world, 40, vary=vary, workers=1, out=tmp_path_factory.mktemp("grid"))


@pytest.fixture(scope="session")
def among_primaries(tmp_path_factory):
    return bandshare.run(AMONG_PRIMARIES, on="memory", out=tmp_path_factory.mktemp("primaries"))
