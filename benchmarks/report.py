"""The report of `surface`: its size, what its explorer costs the sweep, and how quickly it answers in Chromium."""

import statistics
import time
from collections.abc import Iterator

import sweeps
from benchmarks.honesty import SURFACE
from benchmarks.setting import Row, command, public_set, seconds_of
from benchmarks.ui import browser_page
from tracking.report.explorer import explorer

_FILTER = """async () => {
    const started = performance.now();
    document.querySelector("fieldset[name=k] button").click();
    await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    return (performance.now() - started) / 1000;
}"""


def report() -> Iterator[Row]:
    """A filter is timed until the frame after the one that shows it."""
    workspace = command("run", "--data", public_set("face.mat"), *SURFACE, "run.report=true", "--no-tracking").workspace
    results = sweeps.load(dir=workspace).results
    yield Row("surface's report", f"{results.folder.report.stat().st_size / 1e6:.1f} MB", target="under 12 MB")
    yield Row("  packing its explorer", f"{seconds_of(lambda: explorer(results, [])):.2f} s", target="under 0.3 s")
    with browser_page() as page:
        started = time.perf_counter()
        page.goto(results.folder.report.as_uri())
        page.wait_for_selector("#explorer[data-ready]")
        yield Row("  opening it, with its chart", f"{time.perf_counter() - started:.2f} s", target="under 2 s")
        page.locator("#chart").scroll_into_view_if_needed()
        answered = statistics.median(page.evaluate(_FILTER) for _ in range(9))
        yield Row("  answering a filter", f"{answered:.2f} s", target="under 0.2 s")
