"""The notebooks' controls, worked in Chromium against a JupyterLab on the loopback interface."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# A first run compiles the kernels.
PATIENCE_MS = 300_000

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")]


@pytest.fixture(scope="module")
def browser_api():
    return pytest.importorskip("playwright.sync_api")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The address and token of a JupyterLab that serves a copy of the notebooks."""
    pytest.importorskip("jupyterlab")
    home = tmp_path_factory.mktemp("jupyter")
    for folder in ("notebooks", "examples"):
        shutil.copytree(ROOT / folder, home / folder)
    token = secrets.token_hex()
    folders = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    environment |= {name: str(home / name) for name in folders} | {"JUPYTER_TOKEN": token}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with open(home / "log", "wb") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        process = subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)
    try:
        for _ in range(1200):
            assert process.poll() is None, (home / "log").read_text()
            if "is running at" in (home / "log").read_text():
                break
            time.sleep(0.1)
        (record,) = (home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        yield f"http://127.0.0.1:{json.loads(record.read_text())['port']}", token
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture
def run(server, browser_api, tmp_path):
    """Open a notebook, run all its cells and give the page. A screenshot is left in `tmp_path`."""
    address, token = server
    browser_api.expect.set_options(timeout=PATIENCE_MS)
    with browser_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        # JupyterLab builds only the cells that are in view.
        page = browser.new_page(viewport={"width": 1300, "height": 4200})
        page.set_default_timeout(PATIENCE_MS)
        page.route(lambda url: not url.startswith(address + "/"), lambda route: route.abort())

        def open_and_run(name):
            page.goto(f"{address}/lab/workspaces/{name}/tree/notebooks/{name}.ipynb?token={token}")
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext"
                "?.kernelDisplayStatus === 'idle'"
            )
            page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
            return page

        yield open_and_run
        page.screenshot(path=tmp_path / "page.png")
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
        browser.close()


def drag(page, name, share):
    """Drag the named slider's handle to this share of its track."""
    slider = page.locator(".widget-slider", has_text=name)
    slider.locator(".noUi-handle").hover()
    track = slider.locator(".noUi-base").bounding_box()
    page.mouse.down()
    page.mouse.move(track["x"] + share * track["width"], track["y"], steps=4)
    page.mouse.up()


def test_real_solutions_appear_and_vanish(run, browser_api):
    page = run("3-plans-and-realizations")
    output = page.locator(".widget-interact")
    pictures = set()
    for share, real in ((None, 4), (0.25, 6), (0.8, 2)):
        if share:
            drag(page, "height", share)
        browser_api.expect(output).to_contain_text(f"{real} of 6 realizations are real")
        pictures.add(output.locator("img").get_attribute("src"))
    assert len(pictures) == 3


def test_ksvd_learns_as_you_watch(run, browser_api):
    page = run("4-sparse-coding")
    status = page.locator(".widget-vbox > .widget-label")

    def relearn(action):
        """The last error, after the action has led through several pictures."""
        page.evaluate(
            """() => {
                window.frames_seen = 0;
                window.watcher?.disconnect();
                window.watcher = new MutationObserver(() => window.frames_seen++);
                window.watcher.observe(document.querySelector('.widget-image'), {attributes: true});
            }"""
        )
        action()
        page.wait_for_function("window.frames_seen >= 5")
        browser_api.expect(status).to_contain_text("(done)")
        return float(re.search(r"error ([\d.]+)", status.inner_text())[1])

    browser_api.expect(status).to_contain_text(re.compile(r"2\d of 25 hidden.*\(done\)"))
    usual = relearn(page.get_by_role("button", name="Learn again").click)
    too_few = relearn(lambda: drag(page, "atoms", 0))
    assert "with 9 atoms" in status.inner_text()
    one_at_a_time = relearn(lambda: drag(page, "sparsity", 0))
    noisy = relearn(lambda: drag(page, "noise", 1))
    assert usual < too_few
    assert one_at_a_time < too_few < 0.4 < noisy


def test_the_pebble_game_steps(run, browser_api):
    page = run("2-the-paper")
    player = page.locator(".animation")
    page.evaluate("window.jupyterapp.shell.currentWidget.content.scrollToItem(8)")
    start = player.locator("img[src]").get_attribute("src")
    player.get_by_role("button", name="Next frame").click()
    browser_api.expect(player.locator("img")).not_to_have_attribute("src", start)


def test_a_verdict_reads_as_in_the_terminal(run, browser_api):
    page = run("1-is-it-rigid")
    verdict = page.locator(".jp-RenderedHTML pre", has_text="Theorem 12 is wrong here")
    browser_api.expect(verdict).to_be_visible()
