import html
import re
import shlex

import numpy as np
import pytest

import sweeps
from sweeps.cli import main
from sweeps.spec.overrides import parse_overrides
from sweeps.spec.presets import PRESETS
from tracking.analysis.edges import _of_list, winners_edges
from tracking.analysis.importance import axis_effects
from tracking.report.commands import PRESET_NAMES, command, override
from tracking.report.glossary import Glossary
from tracking.report.sweep import lead

KNN = "method=sklearn.neighbors:KNeighborsClassifier"


def run(line, result):
    """Runs a command that the report of `result` offers, and returns the sweep that it ran."""
    assert main([*shlex.split(line)[1:], "--workers", "0", "--no-tracking"]) == 0
    return sweeps.load(dir=result.results.folder.workspace.root)


def opening(result):
    findings, facts = lead(result.results, axis_effects(result.results), Glossary(result.results))
    return html.unescape(" ".join([*findings, *(f"{name}: {text}" for name, text in facts.items())]))


def test_a_grids_importances_are_the_main_effects_of_an_analysis_of_variance(sweep):
    result = sweep("m_pca=12,20,40,70", "m_lda=1,2,6,11", "k=1,5", "metric=euclidean,cosine")
    means = {axis: result.configurations.groupby(axis).accuracy.mean() for axis in ("m_pca", "m_lda", "k", "metric")}
    total = sum(found.var(ddof=0) for found in means.values())
    assert result.best.importances == pytest.approx({axis: means[axis].var(ddof=0) / total for axis in means}, abs=1e-3)
    spans = {axis: effect.span for axis, effect in axis_effects(result.results).items()}
    assert spans == pytest.approx({axis: np.ptp(means[axis]) for axis in means}, abs=1e-3)
    text = opening(result)
    assert f"Quote {result.best.corrected:.1%}" in text
    assert "matters most is m_lda (how many discriminant directions are kept)" in text
    assert f"differ by {100 * spans['m_lda']:.1f} points" in text
    for meaning in ("principal components are kept", "nearest training images vote", "distance between two images"):
        assert text.count(meaning) == 1


def test_pruning_does_not_change_which_axis_matters(sweep):
    search = "m_pca=11:50", "m_lda=1:11", "k=1:3", "split_seed=0:4", "search.sampler=random", "search.trials=60"
    whole, pruned = sweep(*search), sweep(*search, "search.prune=true", "search.prune_after=2", name="pruned")
    assert len(pruned.results.plan.pruned) > 10
    assert next(iter(pruned.best.importances)) == "m_lda"
    assert pruned.best.importances == pytest.approx(whole.best.importances, abs=0.05)


def test_noise_in_a_search_is_not_taken_for_an_effect(sweep):
    search = "m_pca=20", "m_lda=1:11", "shrinkage=0.001:0.0011", "search.sampler=random", "search.trials=40"
    effects = axis_effects(sweep(*search).results)
    assert effects["m_lda"].span > 0.3
    assert effects["shrinkage"].span < 0.002


def test_an_axis_of_one_method_is_not_credited_with_the_gap_between_methods(sweep):
    result = sweep("method=eigenfaces,fisherfaces", "m_pca=20,30", "m_lda=1,2")
    table = result.configurations
    spans = {axis: effect.span for axis, effect in axis_effects(result.results).items()}
    for axis in ("method", "m_lda"):
        assert spans[axis] == pytest.approx(np.ptp(table.groupby(axis).accuracy.mean()), abs=1e-3)


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (["m_lda=1:4"], "m_lda=1:6"),
        (["m_lda=1,2,4"], "m_lda=1,2,4,8"),  # 16 is more than people − 1
        (["m_lda=1,11"], None),
        (["m_lda=4", "k=1,50"], None),
        (["m_lda=4", "k=30,50"], "k=10,30,50"),
        (["m_lda=1:3", "search.sampler=random", "search.trials=12"], "m_lda=1:4"),
        ([KNN, "n_neighbors=30,40,50"], "n_neighbors=10:50:10"),
    ],
    ids=str,
)
def test_a_winner_at_an_edge_comes_with_an_override_that_can_run(sweep, small, space, expected):
    result = sweep("m_pca=20", *space)
    (edge,) = winners_edges(result.results, small.values.shape[1]).values()
    assert edge.override == expected
    if expected is None:
        assert "no range to widen" in opening(result)
        return
    wider = run(re.search("<code>(.*?)</code>", opening(result))[1], result)
    assert not wider.results.left_out()
    assert set(wider.configurations[edge.axis]) > set(result.configurations[edge.axis])


def test_a_winner_inside_its_ranges_or_alone_is_told_so(sweep):
    inside = sweep("method=eigenfaces", "m_pca=1,30,all")
    assert inside.best.params["m_pca"] != 1
    assert "edge" not in opening(inside)
    peaked = opening(sweep("m_pca=2,40,72", name="peaked"))  # m_lda follows m_pca, and is not swept
    assert "The one axis that varies is m_pca" in peaked
    assert "none needs widening" in peaked
    flat = sweep(KNN, "m_pca=20", "leaf_size=10,20,30", name="flat")
    assert "other values score as well" in opening(flat)
    alone = opening(sweep("split_seed=0", name="alone"))
    assert "no selection to correct for" in alone
    assert "±" not in alone


@pytest.mark.parametrize(
    "value", [3, 0.1 + 0.2, 1e-7, True, "rbf", "a:B", "1", "true", "a, b; $(c) 'd'", "1:5", [4, 4]]
)
def test_an_override_gives_back_its_value(value):
    (read,) = parse_overrides(shlex.split(override("x", value))).values()
    assert read == ([value] if isinstance(value, list) else value)
    assert type(read) is type(value)


def test_in_a_fine_grid_the_last_few_values_are_an_edge():
    tried = list(range(40, 232, 2))
    near, inside = (_of_list("m_pca", value, tried, tried, lambda new: new >= 20, False) for value in (44, 60))
    assert (near.override, inside) == ("m_pca=20:230:2", None)


@pytest.mark.parametrize("is_search", [False, True])
def test_any_row_can_be_run_alone_from_a_search_or_from_several_spaces(sweep, is_search):
    theirs = {"label": "kNN", "method": KNN.removeprefix("method="), "n_neighbors": [1, 3], "m_pca": 10}
    search = ["shrinkage=0.01:0.5:log", "search.sampler=tpe", "search.trials=4", "search.prune=true", "split_seed=0:3"]
    result = sweep(*search) if is_search else sweep(spec={"space": [theirs, {"members": [1, 2], "fusion": "sum"}]})
    for row in result.results.ranking.tolist():
        config = result.results.trials.configs[row]
        line = command(result.results, "run", "--name", f"row{row}", *["search.sampler=grid"] * is_search)
        alone = run(" ".join([line, *(override(*item) for item in config.params().items())]), result).results
        assert alone.trials.configs == [config]
        assert alone.trials.totals[0].tolist() == result.results.trials.totals[row].tolist()


def test_a_sweep_that_is_named_like_a_preset_is_widened_with_its_own_spec(sweep):
    assert set(PRESETS) == PRESET_NAMES
    result = sweep("m_pca=20", "m_lda=1:4", "train=3", name="demo")
    wider = run(re.search("<code>(.*?)</code>", opening(result))[1], result)
    assert (wider.name, wider.results.manifest.protocol["train"], len(wider.trials)) == ("demo", 3, 18)
