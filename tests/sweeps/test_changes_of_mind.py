"""Whatever a user did before, a sweep ends as a fresh one of the last spec would, and its figure stays honest."""

import errno
import pathlib
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np
import pytest

import facecore
import sweeps
from sweeps.execution.worker import Worker
from sweeps.phases import preparation
from tests.commands import predictions

MODULE = """
import numpy as np
from helper import POWER

def blurred(images, width=1):
    return (images + np.roll(images, width, axis=2)) ** {gain}

class Weighted:
    def fit(self, X, y):
        self.weights = X.std(axis=0) ** POWER
        return self

    def transform(self, X):
        return X * self.weights
"""
CHOICES = {
    "method": ["fisherfaces", "eigenfaces", "mine:Weighted"],
    "features": ["pixels", "mine:blurred"],
    "m_pca": [12, 20, 30],
    "dims": [4, 12],
    "k": [1, 3],
}


@dataclass
class Researcher:
    """Keeps a spec and a module in `folder`, and changes them at random."""

    folder: object
    generator: np.random.Generator
    space: dict = field(default_factory=lambda: {axis: values[-1:] for axis, values in CHOICES.items()})
    seeds: list = field(default_factory=lambda: [0, 1])

    def __post_init__(self):
        self.edit()

    def widen(self):
        for axis in self.generator.choice(list(CHOICES), 2):
            self.space[axis] = CHOICES[axis]

    def narrow(self):
        axis = self._pick([axis for axis, values in self.space.items() if len(values) > 1] or ["k"])
        self.space[axis] = [self._pick(self.space[axis])]

    def change_seeds(self):
        self.seeds = self._pick([[0], [0, 1], [1, 2], [0, 1, 2]])

    def edit(self):
        """Files of one size, within one second: a cache of bytecode would not notice."""
        (self.folder / "mine.py").write_text(MODULE.format(gain=self._pick([0.5, 1.0])))
        (self.folder / "helper.py").write_text(f"POWER = {self._pick([-0.5, -1.0, +0.0]):+}")

    def change_something(self):
        self._pick([self.widen, self.widen, self.narrow, self.change_seeds, self.edit])()

    def spec(self):
        lines = [f"{axis} = {values!r}" for axis, values in (self.space | {"split_seed": self.seeds}).items()]
        (path := self.folder / "spec.toml").write_text("\n".join(["[run]", "report = false", "[space]", *lines]))
        return path

    def _pick(self, choices):
        return choices[self.generator.integers(len(choices))]


@contextmanager
def stopped_after(tasks):
    """Ctrl-C arrives in the middle of an in-process sweep, unless it has no more tasks than this."""
    run, counter = Worker.run, iter(range(tasks))

    def interrupted(*arguments, **options):
        if next(counter, None) is None:
            raise KeyboardInterrupt
        return run(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Worker, "run", interrupted)
        yield


def assert_model_is_the_winners(workspace):
    result = sweeps.load("sweep", workspace)
    if len(result.results.ranking):
        assert result.model.model.config == result.results.winner


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_ends_as_a_fresh_sweep_does(small, tmp_path, seed):
    researcher = Researcher(tmp_path, generator := np.random.default_rng(seed))
    options = {"data": small, "name": "sweep", "workers": 0, "tracking": False, "quiet": True}
    for step in range(6):
        researcher.change_something()
        if generator.random() < 0.5:
            with stopped_after(int(generator.integers(6))):
                sweeps.run(researcher.spec(), dir=tmp_path / "runs", **options)
            assert_model_is_the_winners(tmp_path / "runs")
            if generator.random() < 0.5:
                researcher.change_something()
        result = sweeps.run(researcher.spec(), dir=tmp_path / "runs", **options)
        fresh = sweeps.run(researcher.spec(), dir=tmp_path / f"fresh{step}", **options)
        assert predictions(tmp_path / "runs") == predictions(tmp_path / f"fresh{step}")
        assert (result.best.params, result.best.accuracy) == (fresh.best.params, fresh.best.accuracy)
        assert result.best.corrected_accuracy <= fresh.best.corrected_accuracy
        saved = facecore.Recognizer.open(tmp_path / "runs/sweeps/sweep/model.npz")
        probes = small.images[::3, :, ::-1]
        for ours, theirs in zip(saved.identify(probes), fresh.model.identify(probes), strict=True):
            np.testing.assert_array_equal(ours, theirs)


WIDE = ["m_pca=12:70", "m_lda=2:11", "k=1,3"]


def only(params):
    return [f"{axis}={params[axis]}" for axis in ("m_pca", "m_lda", "k")]


@pytest.mark.parametrize("seeds", ["0", "0:9", "5:9"])
def test_narrowing_to_the_winner_never_raises_the_corrected_accuracy(sweep, seeds):
    wide = sweep(*WIDE, "split_seed=0").best
    assert wide.corrected_accuracy < wide.accuracy - 0.03
    near = sweep(*only(wide.params)[1:], "m_pca=12:70", "split_seed=0").best
    narrow = sweep(*only(wide.params), f"split_seed={seeds}").best
    assert wide.corrected_accuracy >= near.corrected_accuracy >= narrow.corrected_accuracy
    assert (narrow.compared, narrow.tried) == (1, wide.compared)
    assert sweep(*WIDE, "split_seed=0").best.corrected_accuracy == wide.corrected_accuracy


def test_the_stored_trials_alone_correct_a_narrowed_sweep(sweep, tmp_path):
    wide = sweep(*WIDE).best
    sweep(*only(wide.params))
    for earlier in tmp_path.glob("sweeps/sweep/earlier/*"):
        earlier.unlink()
    assert sweeps.load(dir=tmp_path).best.corrected_accuracy == pytest.approx(wide.corrected_accuracy, abs=0.01)


def test_a_poor_method_that_was_tried_first_does_not_lower_the_figure(sweep):
    sweep("method=eigenfaces", "m_pca=1,2", "split_seed=5")
    assert sweep("m_pca=20,30").best.corrected_accuracy == pytest.approx(
        sweep("m_pca=20,30", name="fresh").best.corrected_accuracy, abs=0.01
    )


def test_with_shuffled_labels_a_narrowed_sweep_stays_at_chance(sweep, small):
    means, corrected = [], []
    for shuffle in range(6):
        options = {"data": (small.images, np.random.default_rng(shuffle).permutation(small.y)), "name": f"s{shuffle}"}
        winner = sweep(*WIDE, **options).best.params
        narrow = sweep(*only(winner), "split_seed=0:3", **options).best
        means.append(narrow.accuracy)
        corrected.append(narrow.corrected_accuracy)
    assert np.mean(means) > 1 / 12 + 0.04
    assert np.mean(corrected) == pytest.approx(1 / 12, abs=0.025)


def test_a_result_that_is_kept_stays_consistent(sweep, tmp_path):
    sweep("m_pca=12", "data.holdout=0.2")
    kept = sweeps.load(dir=tmp_path)
    sweep("method=eigenfaces", "m_pca=30", "data.holdout=0.2")
    assert kept.best.holdout
    assert kept.model.model.config.params() == kept.best.params != sweeps.load(dir=tmp_path).best.params


def test_a_stopped_sweep_leaves_no_model_or_report_of_another_winner(sweep, tmp_path):
    sweep("method=eigenfaces", "m_pca=1", "run.report=true")
    with stopped_after(4):
        sweep("scale=none,pixel", "m_pca=30")
    assert not list(tmp_path.glob("sweeps/sweep/[mr]*.*"))
    assert sweeps.load(dir=tmp_path).model.model.config.method == "fisherfaces"


def test_the_versions_are_those_that_computed_the_trials(sweep, monkeypatch):
    before = sweep("m_pca=12").results.versions
    monkeypatch.setattr(preparation, "_version", lambda name: "99.0")
    assert sweep("m_pca=12").results.versions == before
    assert sweep("m_pca=12,20").results.versions["scikit-learn"] == f"{before['scikit-learn']} and 99.0"
    assert sweep("m_pca=20").results.versions["scikit-learn"] == "99.0"


def test_new_mathematics_is_computed_again(sweep, tmp_path, monkeypatch, capsys):
    sweep("m_pca=12")
    monkeypatch.setattr("sweeps.phases.preparation.MATHEMATICS_VERSION", 99)
    assert len(sweeps.load(dir=tmp_path).trials) == 3
    assert sweep("m_pca=12", quiet=False).computed == 3
    assert "algorithms have changed" in capsys.readouterr().err
    assert sweep("m_pca=12").computed == 0


def test_a_failed_read_condemns_no_file(sweep, tmp_path, monkeypatch):
    sweep("m_pca=12")
    read = pathlib.Path.read_bytes

    def failing(path):
        if path.parent.name == "trials":
            raise OSError(errno.EIO, "Input/output error")
        return read(path)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"trials.*npz"):
        patch.setattr(pathlib.Path, "read_bytes", failing)
        sweep("m_pca=12")
    assert sweep("m_pca=12").computed == 0
