"""The user's feature functions, projections and classifiers: from files, from memory, and after an edit."""

import json
import os
import subprocess
import sys
from functools import partial
from textwrap import dedent

import numpy as np
import pytest
from PIL import Image
from sklearn.decomposition import PCA, KernelPCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import facecore
import sweeps
from facecore import InputError
from tests import reference
from tests.commands import facesweep, predictions

CONSTANT = """
import numpy as np
class C:
    def fit(self, X, y):
        self.X, self.y = X, y
    def predict(self, X):
        return self.y[np.square(X[:, None] - self.X).sum(axis=2).{pick}(axis=1)]
"""
LOGGED = """
import os
def note(word):
    with open({log!r}, "a") as log:
        print(word, os.getpid(), file=log)

def halves(images, side=0):
    note(f"images:{{len(images)}}")
    return images[:, :, side * 6 : side * 6 + 6]

class First:
    def fit(self, X, y):
        note(f"fit:{{X.shape[1]}}")
    def transform(self, X):
        return X[:, :20]
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(dedent(text))
        return tmp_path / name

    return write


def test_edited_code_is_computed_again_and_the_rest_is_not(sweep, write, capsys):
    both = "method=mine:C,eigenfaces", "m_pca=20"
    write("mine.py", CONSTANT.format(pick="argmin"))
    first = sweep(*both).configurations
    write("mine.py", CONSTANT.format(pick="argmax"))
    edited = sweep(*both, "split_seed=0:3", quiet=False)
    assert capsys.readouterr().err.count("mine:C has changed, so its trials are computed again") == 1
    assert edited.computed == 4 + 1
    assert edited.trials.query("method == 'mine:C'").accuracy.max() < 0.1 < first.accuracy.min()
    assert sweep(*both, "split_seed=0:3", quiet=False).computed == 0
    assert "changed" not in capsys.readouterr().err
    write("mine.py", CONSTANT.format(pick="argmin"))
    assert sweep(*both).computed == 0


@pytest.mark.parametrize(
    "statement",
    [
        "from parts.sign import SIGN",
        "from parts import sign; SIGN = sign.SIGN",
        "import parts.sign; SIGN = parts.sign.SIGN",
        "from parts.relative import SIGN",
        "import importlib; SIGN = importlib.import_module('parts.sign').SIGN",
    ],
)
def test_an_edit_of_what_the_module_imports_counts_and_one_of_its_neighbours_does_not(sweep, write, statement):
    write("parts/relative.py", "from .sign import SIGN")
    write("mine.py", f"def signed(images):\n    {statement}\n    return images ** SIGN")
    scores = []
    for power, computes in ((1, True), (1, False), (0, True)):
        write("parts/sign.py", f"SIGN = {power}")
        write("unrelated.py", f"x = {len(scores)}")
        result = sweep("features=mine:signed", "method=sklearn.dummy:DummyClassifier,class_subspace", "m_pca=none,1")
        assert bool(result.computed) == computes
        scores.append(result.best.accuracy)
    assert scores[0] == scores[1] > 0.5 > scores[2]


def test_two_folders_each_have_their_own_module(small, write, tmp_path):
    found = {}
    for pick in ("argmin", "argmax"):
        write(f"{pick}/my.py", CONSTANT.format(pick=pick))
        spec = write(f"{pick}/{pick}.toml", '[space]\nmethod = "my:C"\nsplit_seed = 0\n[run]\nreport = false')
        found[pick] = sweeps.run(spec, data=small, dir=tmp_path, workers=0, tracking=False, quiet=True)
    assert found["argmin"].best.accuracy > 0.5 > found["argmax"].best.accuracy
    right = {pick: np.mean(result.model.model.predict(small.X) == small.codes) for pick, result in found.items()}
    assert right == {"argmin": 1, "argmax": 0}
    assert "my" not in sys.modules


def test_a_class_that_is_redefined_in_a_notebook(sweep):
    notebook = {"__name__": "__main__", "PICK": np.argmin}
    cell = CONSTANT.replace(".sum(axis=2).{pick}(axis=1)", ".sum(axis=2), axis=1)").replace("[np.sq", "[PICK(np.sq")

    def run():
        return sweep(spec={"space": {"method": notebook["C"], "m_pca": 20}})

    exec(cell, notebook)
    first = run()
    exec("\n\n" + cell, notebook)
    assert run().computed == 0
    notebook["PICK"] = np.argmax
    changed = run()
    assert (changed.computed, changed.best.params["method"]) == (3, "__main__:C")
    assert changed.best.accuracy < 0.1 < first.best.accuracy
    assert notebook["C"].predict.__globals__ is notebook


@pytest.mark.slow
def test_objects_have_the_same_digest_in_a_new_process_and_their_model_needs_no_definition(small, tmp_path):
    small.save(tmp_path / "faces.npz")
    script = """
        import numpy as np, sweeps
        from sklearn.base import BaseEstimator
        WORDS, TABLE = {"a", "b", "c"}, np.arange(3.0)
        def root(images, power=0.5):
            return images ** power * len(WORDS) + TABLE[0]
        class Whiten(BaseEstimator):
            def fit(self, X, y):
                self.apply_ = lambda rows, deviation=X.std(axis=0): rows / deviation
            def transform(self, X):
                return self.apply_(X)
        space = {"features": root, "method": Whiten, "m_pca": 20, "dims": [9, 20], "split_seed": 0}
        spec = {"space": space, "run": {"report": False}}
        print(sweeps.run(spec, data="faces.npz", name="a", workers=WORKERS, tracking=False).computed)
    """
    for workers, computed in (("1", "2"), ("0", "0")):
        command = [sys.executable, "-c", dedent(script).replace("WORKERS", workers)]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == computed
    model = facecore.Recognizer.open(tmp_path / "facesweep-runs/sweeps/a/model.npz")
    assert model.identify(small.images).person.tolist() == small.y.astype(str).tolist()


@pytest.mark.parametrize("m_pca", [30, "none"])
def test_kernel_pca_predicts_as_the_same_pipeline_in_scikit_learn(sweep, small, m_pca):
    space = {"method": KernelPCA, "kernel": "rbf", "gamma": 1e-6, "m_pca": m_pca, "dims": [2, 7, 40], "k": [1, 3]}
    trials = sweep(spec={"space": space | {"metric": ["euclidean", "cosine"]}}).results.trials
    train, test = facecore.split(small.y, 0.7, 1)
    first = StandardScaler(with_std=False) if m_pca == "none" else PCA(m_pca, svd_solver="full")
    assert len(trials.configs) == 12
    for config, predicted in zip(trials.configs, trials.predictions[:, 1], strict=True):
        steps = make_pipeline(first, KernelPCA(config["dims"], kernel="rbf", gamma=1e-6, eigen_solver="dense"))
        gallery, queries = steps.fit_transform(small.X[train]), steps.transform(small.X[test])
        expected = reference.knn(gallery, small.codes[train], queries, config["k"], config["metric"])
        if config["k"] == 1:
            neighbors = KNeighborsClassifier(1, metric=config["metric"]).fit(gallery, small.codes[train])
            np.testing.assert_array_equal(neighbors.predict(queries), expected)
        np.testing.assert_array_equal(predicted, expected)
        assert config.method == "sklearn.decomposition:KernelPCA"


def test_a_projection_is_fitted_once_and_features_are_computed_once_on_the_actors(sweep, write, tmp_path, capsys):
    write("mine.py", LOGGED.format(log=str(log := tmp_path / "log")))
    space = "features=mine:halves", "method=mine:First", "m_pca=none", "dims=1:30", "k=1,3", "metric=cosine,manhattan"
    result = sweep(*space, workers=2, quiet=False)
    calls = [line.split() for line in log.read_text().splitlines()]
    elsewhere = [word for word, pid in calls if int(pid) != os.getpid()]
    assert sorted(elsewhere) == ["fit:84"] * 3 + ["images:1", "images:120"]
    assert len(result.configurations) == 20 * 4
    assert "Left out 40 configurations: dims can be at most 20" in capsys.readouterr().err
    log.unlink()
    sweep(*space, name="other")
    assert "images:120" not in log.read_text()
    assert predictions(tmp_path, "other") == predictions(tmp_path, "sweep")


def test_stored_features_stay_within_their_bound_and_survive_damage(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr("tracking.store.features.MAX_BYTES", 200_000)
    sweep("features=tan_triggs", "exponent=0.1:0.5:0.1", "m_pca=20")
    files = list(tmp_path.glob("features/*"))
    assert len(files) == 2
    for file in files:
        file.write_bytes(file.read_bytes()[:5000] + b"spoiled" + file.read_bytes()[5007:])
    sweep("features=tan_triggs", "exponent=0.1:0.5:0.1", "m_pca=20", name="other")
    assert predictions(tmp_path, "other") == predictions(tmp_path, "sweep")


def test_built_in_features_have_axes(sweep, small):
    result = sweep("features=pixels,gabor,lbp", "directions=2,8", "cells=1,3", "method=eigenfaces", "split_seed=0")
    assert len(result.configurations) == 5
    train, test = facecore.split(small.y, 0.7, 0)
    rows = facecore.extract_features("gabor", small.values, small.image_shape, directions=2)
    expected = facecore.Eigenfaces().fit(rows[train], small.y[train]).score(rows[test], small.y[test])
    assert result.configurations.query("directions == 2").accuracy.tolist() == [expected]
    with pytest.raises(InputError, match="directions = 0 is not allowed"):
        sweep("features=gabor", "directions=0")


def test_the_winner_keeps_its_code_and_what_it_prints_stays_off_standard_output(small, write, tmp_path):
    module = """
        import os
        print("importing")
        def flipped(images):
            print("features")
            return images[:, ::-1]
        class Loud:
            def fit(self, X, y):
                os.write(1, b"as compiled code prints")
            def transform(self, X):
                print("transforming")
                return X
    """
    small.save(tmp_path / "faces.npz")
    Image.fromarray(small.images[17]).save(tmp_path / "new.png")
    write("mine.py", module)
    space = "features=mine:flipped", "method=mine:Loud", "split_seed=0", "run.report=false"
    assert "prints" not in facesweep("run", *space, "--data", "faces.npz", "--no-tracking", cwd=tmp_path).stdout
    write("mine.py", "raise RuntimeError('in the middle of an edit')")
    (found,) = json.loads(facesweep("predict", "new.png", "--format", "json", cwd=tmp_path).stdout)
    assert found["person"] == str(small.y[17])


def test_parameters_with_awkward_names_and_values(sweep, write):
    module = """
        from sklearn.neighbors import KNeighborsClassifier
        class C:
            def __init__(self, K=1, accuracy=0, status="", scale=1, max_depth=3, C=1.0, members=0):
                assert max_depth in (None, 5) and scale == 2
                self.inner = KNeighborsClassifier(K)
                self.fit, self.predict = self.inner.fit, self.inner.predict
            fit = predict = None
    """
    write("mine.py", module)
    axes = "K=1,9", "accuracy=1,2", "status=a", "method__scale=2", "max_depth=None,5", "C=1,1.0", "members=3"
    table = sweep("method=mine:C", "m_pca=20", "split_seed=0", *axes).configurations
    assert (len(table), set(table.status), table.accuracy.max() <= 1) == (8, {"done"}, True)
    assert table.groupby("K").accuracy.mean().nunique() == 2
    assert (set(table.method__accuracy), set(table.method__status), set(table.method__scale)) == ({1, 2}, {"a"}, {2})
    assert set(table.max_depth_text) == {"None", "5"}


def test_a_count_and_a_share_are_not_one_value(sweep):
    result = sweep("method=sklearn.tree:DecisionTreeClassifier", "max_features=1,1.0", "m_pca=20")
    assert [type(config["method__max_features"]) for config in result.results.trials.configs] == [int, float]
    assert result.configurations.accuracy.nunique() == 2


def test_a_name_that_both_stages_have_goes_to_the_method(sweep):
    def powered(images, whiten=1):
        return images**whiten

    space = {"features": powered, "method": PCA, "whiten": [False, True], "features__whiten": [0.5, 1], "dims": 9}
    table = sweep("split_seed=0", spec={"space": space}).configurations
    assert len(set(zip(table.whiten, table.features__whiten, strict=True))) == 4


def test_estimators_and_partial_functions_stand_in_the_spec(sweep):
    pipelines = [make_pipeline(StandardScaler(), KNeighborsClassifier(metric=name)) for name in ("l1", "l2")]
    space = {"method": pipelines, "kneighborsclassifier__n_neighbors": [1, 3], "m_pca": 20}
    result = sweep(spec={"space": space | {"features": partial(np.flip, axis=1)}})
    assert set(result.configurations.method) == {"sklearn.pipeline:Pipeline", "sklearn.pipeline:Pipeline#2"}
    assert (len(result.configurations), result.failed) == (4, 0)
    assert result.model.model.config == result.results.winner


def test_a_value_that_suits_one_method_is_left_out_for_the_other(sweep, capsys):
    result = sweep("method=eigenfaces,sklearn.decomposition:PCA", "m_pca=none,9", quiet=False)
    assert len(result.configurations) == 3
    assert "eigenfaces does not take m_pca = 'none'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("import sys; sys.exit(0)", "sys.exit(0)"),
        ("return images - images.mean(axis=0)", "would leak test images"),
        ("return images[0]", "a row for each image"),
        ("return images * float('nan')", "NaN"),
    ],
)
def test_a_feature_function_that_misbehaves_fails_only_its_own_trials(sweep, write, body, cause):
    write("mine.py", f"def f(images):\n    {body}")
    result = sweep("features=pixels,mine:f", "m_pca=20")
    assert (result.failed, result.best.params["features"]) == (3, "pixels")
    assert all(cause in error for error in result.trials.error.dropna())


def test_a_classifier_that_exits_is_a_failed_trial(sweep, write):
    write("mine.py", "import sys\nclass C:\n    fit = predict = lambda *_: sys.exit(0)")
    assert sweep("method=mine:C").failed == 3


def test_a_winner_that_cannot_be_saved_is_found_out_then(sweep, write, small, tmp_path, capsys):
    write(
        "mine.py",
        "import threading" + CONSTANT.format(pick="argmin").replace("= X, y", "= X, y; self.lock = threading.Lock()"),
    )
    result = sweep("method=mine:C")
    assert "cannot be saved" in capsys.readouterr().err
    assert not list(tmp_path.rglob("model.npz"))
    assert result.model.identify(small.images[:1]).person[0] == str(small.y[0])


def test_a_search_begins_again_after_an_edit_and_equals_a_fresh_one(sweep, write, tmp_path):
    search = "method=mine:C,eigenfaces", "m_pca=2:60", "search.sampler=tpe", "search.trials=16", "search.batch=4"
    write("mine.py", CONSTANT.format(pick="argmin"))
    sweep(*search)
    write("mine.py", CONSTANT.format(pick="argmax"))
    again, fresh = sweep(*search), sweep(*search, name="fresh")
    assert predictions(tmp_path, "sweep") == predictions(tmp_path, "fresh")
    assert again.computed < fresh.computed
    assert again.best.tried > 16


@pytest.mark.parametrize(
    ("text", "axis", "message"),
    [
        ("", "method=absent:C", "No module named 'absent'.*beside the spec"),
        ("class C(:", "method=mine:C", r"SyntaxError.*mine\.py, line 1"),
        ("class Cat: pass", "method=mine:Cut", "Did you mean Cat"),
        ("class C: pass", "method=mine:C", "neither a classifier nor a projection"),
        ("class C: pass", "features=mine:C", "not a function"),
        ("", "method=./mine.py:C", "without .py or a path"),
        ("raise SystemExit", "method=mine:C", "importing mine failed"),
    ],
)
def test_code_that_cannot_be_used_is_refused_with_its_cause(sweep, write, text, axis, message):
    write("mine.py", text)
    with pytest.raises(InputError, match=message):
        sweep(axis)


def test_a_module_that_is_found_through_an_extended_path_counts_too(sweep, write, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    lines = f"import sys; sys.path.append({str(tmp_path / 'lib')!r})", "from far_away import POWER"
    write("mine.py", "\n".join([*lines, "def f(images): return images ** POWER"]))
    write("lib/far_away.py", "POWER = 1")
    first = sweep("features=mine:f", "method=class_subspace")
    assert sweep("features=mine:f", "method=class_subspace").computed == 0
    write("lib/far_away.py", "POWER = 0")
    assert sweep("features=mine:f", "method=class_subspace").best.accuracy < 0.5 < first.best.accuracy


def test_a_class_that_uses_joblib_itself(sweep, write):
    module = """
        from joblib import Parallel, delayed
        def double(row):
            return 2 * row
        class Doubled:
            def fit(self, X, y): pass
            def transform(self, X):
                return Parallel(n_jobs=2)(map(delayed(double), X))
    """
    write("mine.py", module)
    assert sweep("method=mine:Doubled").best.accuracy == sweep("method=eigenfaces", name="plain").best.accuracy
