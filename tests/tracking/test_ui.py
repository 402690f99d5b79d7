import re
import socket

import pytest
from playwright.sync_api import expect

import sweeps
from benchmarks.ui import CHROMIUM, browser_page, open_sort_menu, run_names, serving
from tests.commands import facesweep
from tracking.text import describe

needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")
PATIENCE = {"timeout": 30_000}


@pytest.fixture(scope="module")
def results(small, tmp_path_factory):
    # More runs than the UI's page of 100, so that the server must do the sorting.
    overrides = ["m_pca=12:60:4", "m_lda=1:11", "split_seed=0:3"]
    folder = tmp_path_factory.mktemp("ui")
    return sweeps.run({}, overrides, data=small, name="looked-at", dir=folder, workers=0, quiet=True).results


@needs_chromium
def test_a_user_sorts_compares_and_opens_a_confusion_matrix_and_the_report(results, tmp_path):
    accuracy = results.trials.mean_score(results.ranking).tolist()
    names = [describe(results.trials.configs[row].params()) for row in results.ranking]
    accuracy_of, requested = dict(zip(names, accuracy, strict=True)), []
    with (
        (tmp_path / "errors").open("wb") as errors,
        serving(results.folder.workspace.root, errors) as address,
        browser_page() as page,
    ):
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address)
        run_names(page).get_by_text("looked-at").click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("report.html").click()
        report = page.frame_locator("iframe")
        expect(report.locator(".lead strong")).to_have_text(results.summary.headline(), **PATIENCE)
        expect(report.locator("#faces svg")).to_be_visible()

        open_sort_menu(page, address).click()
        expect(run_names(page).nth(9)).to_be_visible(**PATIENCE)
        page.keyboard.press("Escape")
        rows = [page.locator(f'.ag-row[row-index="{place}"]') for place in range(5)]
        shown = [row.locator('a[href*="/runs/"]').inner_text() for row in rows]
        assert [accuracy_of[name] for name in shown] == accuracy[:5]

        for row in rows[:2]:
            row.get_by_role("checkbox").first.check()
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text("Comparing 2 Runs")).to_be_visible(**PATIENCE)
        for name in shown[:2]:
            expect(page.get_by_role("cell", name=name, exact=True)).to_be_visible()

        page.get_by_role("link", name=re.compile("^[0-9a-f]{32}$")).first.click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("confusion.png").click()
        page.wait_for_function("[...document.images].some(image => image.naturalWidth === 780)")
    assert [url for url in requested if url.startswith("http") and not url.startswith("http://127.0.0.1:")] == []
    assert "Traceback" not in (tmp_path / "errors").read_text()


@needs_chromium
def test_the_report_loads_nothing_and_its_table_sorts_as_numbers(results):
    requested = []
    with browser_page() as page:
        page.on("request", lambda request: requested.append(request.url))
        page.goto(results.folder.report.as_uri())
        heading = page.locator("#leaders").get_by_role("button", name="model_size")
        column = page.locator("#leaders th").all_inner_texts().index("model_size") + 1
        for descending in (False, True):
            heading.click()
            cells = page.locator(f"#leaders td:nth-child({column})").all_inner_texts()
            sizes = [int(cell.replace(",", "")) for cell in cells]
            assert sizes == sorted(sizes, reverse=descending)
            assert len(set(sizes)) > 2
    assert [url for url in requested if not url.startswith("data:")] == [results.folder.report.as_uri()]


def test_a_port_in_use_is_explained(results):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        refused = facesweep("ui", "--port", port, "--dir", results.folder.workspace.root, status=2)
    assert f"Port {port} is in use. Choose another with --port" in refused.stderr
