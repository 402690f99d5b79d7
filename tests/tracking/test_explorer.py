"""The report in a real browser."""

import contextlib
import io
import json
import re
import shlex

import pytest
from playwright.sync_api import expect

import facecore
import sweeps
from benchmarks.ui import CHROMIUM, browser_page, serving
from sweeps.cli import main
from tests.commands import client_of

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")
SPACE = ["method=fisherfaces,eigenfaces", "m_pca=12:64:4", "m_lda=1,3,11", "k=1,3", "split_seed=0:2"]
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("svg text")].filter(text => text.textContent.trim())
    .map(text => [parseFloat(getComputedStyle(text).fontSize), text.getScreenCTM()])
    .map(([size, {a, b}]) => size * Math.hypot(a, b)))"""
CHARTED = "Bokeh.documents.at(-1).roots()[0].renderers.at(-1).data_source.data"


@pytest.fixture(scope="module")
def result(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    small.save(folder / "faces.npz")
    options = {"name": "looked-at", "dir": folder, "workers": 0, "tracking": False, "quiet": True}
    return sweeps.run({}, SPACE, data=folder / "faces.npz", **options)


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page.context.browser


@pytest.fixture
def opened(browser, result):
    """Opens the report, and checks afterwards that it raised no error and loaded nothing else."""
    problems, address = [], result.results.folder.report.as_uri()
    with contextlib.ExitStack() as stack:

        def open_page(width=1200, **options):
            page = stack.enter_context(browser.new_page(viewport={"width": width, "height": 900}, **options))
            page.on("pageerror", problems.append)
            page.on("console", lambda message: message.type == "error" and problems.append(message.text))
            page.on("request", lambda sent: sent.url.startswith((address, "data:")) or problems.append(sent.url))
            page.goto(address)
            return page

        yield open_page
    assert problems == []


def listed(result):
    """The rows of `facesweep results`."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main(["results", result.name, "--dir", str(result.results.folder.workspace.root), "--format", "json"])
    return json.loads(printed.getvalue())


def shown(report):
    headings = report.locator("#rows th").all_text_contents()
    cells = report.locator("#rows td").all_text_contents()
    return [dict(zip(headings, cells[at:], strict=False)) for at in range(0, len(cells), len(headings))]


def filter_to_the_last_but_one(report, result):
    """Returns the commands that the page offers for it."""
    rows = listed(result)
    wanted = rows[-2]
    expect(report.locator("#explorer[data-ready]")).to_be_visible(timeout=30_000)
    for axis in ("method", "m_lda", "k"):
        report.locator(f"fieldset[name={axis}]").get_by_role("button", name=str(wanted[axis]), exact=True).click()
    for end in ("from", "to"):
        report.get_by_label(f"m_pca {end}").select_option(label=str(wanted["m_pca"]))
    expect(report.locator("#matching")).to_have_text(f"1 of {len(rows)} configurations")
    (row,) = shown(report)
    assert (row["rank"], row["accuracy"]) == (str(len(rows) - 1), f"{wanted['accuracy']:.2%}")
    assert (row["accuracy std"], row["model_size"]) == (f"{wanted['accuracy_std']:.2%}", f"{wanted['model_size']:,}")
    report.get_by_role("button", name="Copy").first.click()
    expect(report.get_by_role("button", name="Copied")).to_be_visible()
    return report.locator("#commands code").all_text_contents()


@pytest.mark.parametrize("width", [1200, 390])
def test_a_low_ranked_configuration_is_found_and_nothing_is_cut_or_tiny(opened, result, width):
    page = opened(width)
    filter_to_the_last_but_one(page, result)
    assert page.evaluate(f"{CHARTED}.rank") == [str(len(result.configurations) - 1)]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate("[...document.querySelectorAll('.scroll')].every(box => box.scrollWidth <= box.clientWidth)")
    assert page.evaluate(SMALLEST_TEXT) >= 8


def test_a_rows_commands_run_and_fit_that_configuration(opened, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run, fit = (shlex.split(line)[1:] for line in filter_to_the_last_but_one(opened(), result))
    assert main([*run, "--workers", "0", "--no-tracking", "run.report=false"]) == main(fit) == 0
    alone, wanted = sweeps.load(run[-1], result.results.folder.workspace.root), listed(result)[-2]
    assert alone.configurations.accuracy.tolist() == [wanted["accuracy"]]
    assert alone.best.params.items() <= wanted.items()
    assert facecore.Recognizer.open("model.npz").model.config == alone.results.winner


def test_the_table_sorts_and_pages_and_the_chart_follows_the_choices(opened, result):
    page, table = opened(), result.configurations
    expect(page.locator("#explorer[data-ready]")).to_be_visible(timeout=30_000)
    for descending in (False, True):
        page.locator("#rows").get_by_role("button", name="model_size").click()
        page.get_by_role("button", name="Next").click()
        sizes = [int(row["model_size"].replace(",", "")) for row in shown(page)]
        assert sizes == sorted(table.model_size, reverse=descending)[12:24]
    page.locator("#leaders").get_by_role("button", name="rank").dblclick()
    assert page.locator("#leaders td:first-child").all_text_contents() == [str(rank) for rank in range(10, 0, -1)]

    def charted():
        data = page.evaluate(f"(({{across, by, text}}) => [across, by, text])({CHARTED})")
        return {(int(across), int(by)): text for across, by, text in zip(*data, strict=True)}

    assert charted() == table.groupby(["m_pca", "m_lda"]).accuracy.max().map("{:.2%}".format).to_dict()
    box = page.locator("#chart")
    box.hover(position={"x": 90, "y": 280})
    expect(page.get_by_text(charted()[12, 1]).last).to_be_visible()
    expect(page.get_by_text("rank of that one")).to_be_visible()
    box.click(position={"x": 90, "y": 280})
    expect(page.locator("#matching")).to_have_text(re.compile("^2 of"))
    assert {(row["m_pca"], row["m_lda"]) for row in shown(page)} == {("12", "1")}
    page.get_by_role("button", name="Clear the filters").click()
    for control, choice in (("#view", "curves"), ("#statistic", "worst"), ("#by", "k")):
        page.locator(control).select_option(choice)
    expect(page.locator("#legend span")).to_have_text(["k = 1", "k = 3"])
    assert charted() == table.groupby(["m_pca", "k"]).accuracy.min().map("{:.2%}".format).to_dict()


def test_without_javascript_the_lead_the_leaders_and_the_figures_read(opened, result):
    page = opened(390, java_script_enabled=False)
    expect(page.locator(".lead strong")).to_have_text(result.best.headline())
    for part in ("#leaders table", "#heat-map svg", "#confusion svg", "#explorer-off"):
        expect(page.locator(part)).to_be_visible()
    expect(page.locator("#explorer")).to_be_hidden()


@pytest.mark.slow
def test_inside_mlflow_it_filters_copies_and_follows_its_links(browser, result):
    root = result.results.folder.workspace.root
    assert main(["export", result.name, "--dir", str(root)]) == 0
    client = client_of(root)
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    (parent,) = client.search_runs(experiments, "metrics.corrected_accuracy > 0")
    with serving(root) as address, browser.new_page(viewport={"width": 1700, "height": 1000}) as page:
        run = f"#/experiments/{parent.info.experiment_id}/runs/{parent.info.run_id}/artifacts"
        page.goto(address.partition("#")[0] + run)
        page.get_by_text("report.html").first.click()
        report = page.frame_locator("iframe")
        filter_to_the_last_but_one(report, result)
        expect(report.locator("#chart canvas").first).to_be_visible()
        heading = report.get_by_role("heading", name="The winner's errors")
        expect(heading).not_to_be_in_viewport()
        report.get_by_role("link", name="The winner's errors").click()
        expect(heading).to_be_in_viewport()
