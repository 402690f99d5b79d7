import numpy as np
import optuna
import pytest

from facecore import InputError
from tests.commands import predictions

SPACE = ["method=fisherfaces,eigenfaces", "m_pca=2:120", "m_lda=1:14", "shrinkage=0.001:1:log", "k=1,3"]


@pytest.mark.parametrize("sampler", ["tpe", "random", "qmc"])
@pytest.mark.parametrize("extra", [[], ["search.prune=true", "search.prune_after=1"], ["search.minimize=model_size"]])
def test_an_extended_search_equals_one_that_had_the_budget_from_the_start(sweep, tmp_path, sampler, extra):
    search = [*SPACE, f"search.sampler={sampler}", "search.batch=6", *extra]
    whole = sweep(*search, "search.trials=40", name="whole")
    parts = [sweep(*search, f"search.trials={budget}", name="parts") for budget in (9, 24, 40, 40)]
    assert predictions(tmp_path, "parts") == predictions(tmp_path, "whole")
    assert sum(part.computed for part in parts) == whole.computed == len(whole.trials)
    table = whole.configurations
    assert len(table) == len(whole.study.trials) == len(set(whole.results.trials.configs)) == 40
    assert table[table.method == "eigenfaces"].shrinkage.isna().all()
    assert table.m_pca.max() <= 83


def test_another_seed_searches_elsewhere_and_cannot_reuse_the_name(sweep):
    search = [*SPACE, "search.sampler=tpe", "search.trials=5"]
    first = sweep(*search)
    assert sweep(*search, "search.seed=1", name="other").results.trials.configs != first.results.trials.configs
    with pytest.raises(InputError, match=r"another search\.seed"):
        sweep(*search, "search.seed=1")
    with pytest.raises(InputError, match=r"another search\.sampler"):
        sweep("m_pca=9")


def test_a_small_space_is_used_up_without_repeats(sweep):
    result = sweep("m_pca=10:13", "m_lda=9:12", "search.sampler=tpe", "search.trials=100")
    assert len(result.configurations) == 2 + 3 + 3 + 3
    with pytest.raises(InputError, match="No configuration can exist"):
        sweep("m_lda=20:30", "search.sampler=tpe", name="none")
    assert sweep("m_lda=2:3", "search.sampler=tpe", name="none").computed == 6


def test_pruning_drops_the_poor_after_a_few_seeds(sweep):
    table = sweep(
        *SPACE, "split_seed=0:5", "search.sampler=random", "search.trials=40", "search.prune=true"
    ).configurations
    pruned, done = table[table.status == "pruned"], table[table.status == "done"]
    assert (set(pruned.seeds), set(done.seeds)) == ({3}, {6})
    assert len(pruned) >= 8
    assert pruned.accuracy.mean() < done.accuracy.mean()


@pytest.mark.parametrize("cost", ["model_size", "predict_seconds"])
def test_a_second_objective_gives_a_pareto_front(sweep, cost):
    result = sweep(*SPACE, "search.sampler=tpe", "search.trials=30", f"search.minimize={cost}")
    front = {(trial.values[0], round(trial.values[1], 7)) for trial in result.study.best_trials}
    if cost == "model_size":
        assert front == set(zip(result.pareto.accuracy, result.pareto[cost], strict=True))
        return
    # The study's front nominates models, and their own times decide.
    timed = result.configurations.dropna(subset="model_seconds")
    assert front <= set(zip(timed.accuracy, timed[cost], strict=True))
    unbeaten = [
        row.accuracy > timed.accuracy[timed.model_seconds < row.model_seconds].to_numpy(float).max(initial=0)
        for row in timed.itertuples()
    ]
    assert sorted(timed.model_seconds[unbeaten]) == result.pareto.model_seconds.tolist()


def test_a_budget_in_seconds(sweep):
    search = *SPACE, "search.sampler=random", "search.seconds=0.5"
    assert len(sweep(*search).configurations) >= 10
    assert sweep(*search).computed == 0


def test_the_study_can_be_stored_for_the_dashboard(sweep, tmp_path):
    result, storage = sweep(*SPACE, "search.sampler=tpe", "search.trials=30"), f"sqlite:///{tmp_path}/optuna.db"
    result.save_study(storage)
    result.save_study(storage)
    stored = optuna.load_study(study_name="sweep", storage=storage)
    assert (len(stored.trials), stored.best_value) == (30, result.best.accuracy)
    assert sum(result.best.importances.values()) == pytest.approx(1)


def test_importances_find_the_axis_that_matters(sweep):
    best = sweep("m_pca=20", "m_lda=1:11", "shrinkage=0.001:0.002", "search.sampler=random", "search.trials=60").best
    assert best.importances["m_lda"] > best.importances["shrinkage"]


def test_an_outside_classifier_with_list_values(sweep):
    space = {"method": "sklearn.neural_network:MLPClassifier", "hidden_layer_sizes": [[4], [4, 4]], "max_iter": 3}
    with pytest.warns(match="converge"):
        result = sweep("m_pca=5", "search.sampler=tpe", spec={"space": space})
    assert sorted(result.configurations.hidden_layer_sizes) == [[4], [4, 4]]
    assert np.isfinite(result.best.corrected_accuracy)
