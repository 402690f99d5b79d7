"""How long MLflow's UI takes to show a large sweep sorted by accuracy.

python benchmarks/ui.py WORKSPACE     a workspace with one logged sweep; needs Playwright, and Chromium on PATH
"""

import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import IO

import numpy as np
from playwright.sync_api import Locator, Page, sync_playwright

import sweeps
from tracking.analysis.results import Results
from tracking.mlflow.children import Children

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_WITHOUT_NETWORK = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_HEADS_THE_TABLE = """names =>
    names.includes(document.querySelector('.ag-row[row-index="0"] a[href*="/runs/"]')?.textContent)"""


@contextmanager
def browser_page() -> Iterator[Page]:
    if CHROMIUM is None:
        raise SystemExit("There is no chromium on PATH.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=[*_WITHOUT_NETWORK, "--disable-gpu"]) as browser,
    ):
        yield browser.new_page(viewport={"width": 1700, "height": 1000})


@contextmanager
def serving(workspace: Path, errors: IO[bytes] | None = None) -> Iterator[str]:
    """Runs `facesweep ui` on a free port, and yields the address that it prints."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "sweeps", "ui", "--dir", str(workspace), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server:
        try:
            assert server.stdout is not None
            if not (address := re.search(r"http://\S+", server.stdout.readline())):
                raise RuntimeError("facesweep ui did not start")
            yield address[0]
        finally:
            server.terminate()


def name_of(results: Results, row: int) -> str:
    """The name of a configuration's run."""
    children = Children(results)
    return children.records(list(children.of(np.array([row]), "")), "", {})[0].name


def run_names(page: Page) -> Locator:
    return page.locator('.ag-row[row-index] a[href*="/runs/"]')


def measure(workspace: Path) -> float:
    """Seconds from opening the printed link until the winner heads the table, on a fresh server."""
    results = sweeps.load(dir=workspace).results
    best = [name_of(results, results.ranking[0])]
    with serving(workspace) as address, browser_page() as page:
        started = perf_counter()
        page.goto(address)
        page.wait_for_function(_HEADS_THE_TABLE, arg=best)  # asked at every frame; a locator asks twice a second
        return perf_counter() - started


if __name__ == "__main__":
    print(f"The table sorted by accuracy appeared after {measure(Path(sys.argv[1])):.2f} s")
