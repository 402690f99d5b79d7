import re
import socket

import pytest
from playwright.sync_api import expect

import sweeps
from benchmarks.ui import CHROMIUM, browser_page, name_of, run_names, serving
from tests.commands import client_of, facesweep, logged_runs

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
    names = [name_of(results, row) for row in results.ranking]
    accuracy_of, requested = dict(zip(names, accuracy, strict=True)), []
    with (
        (tmp_path / "errors").open("wb") as errors,
        serving(results.folder.workspace.root, errors) as address,
        browser_page() as page,
    ):
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address)
        expect(run_names(page).first).to_have_text(names[0], **PATIENCE)
        for column in ("accuracy", "m_pca", "m_lda"):
            expect(page.locator(".ag-header-cell").get_by_text(column, exact=True)).to_be_visible()
        page.screenshot(path=tmp_path / "runs.png")
        parent = logged_runs(client_of(results.folder.workspace.root), "looked-at")[0].info
        page.goto(f"{address.partition('?')[0]}/{parent.run_id}")
        expect(page.get_by_text(results.manifest.fingerprint[:8]).first).to_be_visible(**PATIENCE)
        expect(page.get_by_text(f"{results.manifest.data_name} (").first).to_be_visible(**PATIENCE)
        expect(page.locator('a[href*="/models/m-"]').first).to_be_visible(**PATIENCE)
        page.screenshot(path=tmp_path / "parent.png")
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("report.html").click()
        report = page.frame_locator("iframe")
        expect(report.locator(".lead strong")).to_have_text(results.summary.headline(), **PATIENCE)
        expect(report.locator("#faces svg").first).to_be_visible()

        page.goto(address)
        expect(run_names(page).nth(9)).to_be_visible(**PATIENCE)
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


def test_a_port_in_use_is_explained(results):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        refused = facesweep("ui", "--port", port, "--dir", results.folder.workspace.root, status=2)
    assert f"Port {port} is in use. Choose another with --port" in refused.stderr
