"""The default threshold, and models fitted from any configuration."""

import csv
import json

import numpy as np
import pytest
from PIL import Image
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid
from sklearn.svm import LinearSVC

import facecore
from sweeps.cli import main
from tests.helpers import blobs
from tests.reference import measures_of
from tracking.report.sweep import configuration_figures


class NamesOnly:
    def fit(self, X, y):
        self.inner = NearestCentroid().fit(X, y)

    def predict(self, X):
        return self.inner.predict(X)


WINNERS = {
    "euclidean": {},
    "manhattan": {"method": "eigenfaces", "metric": "manhattan", "k": 3},
    "ensemble": {"members": 5, "bagging": True, "randomness": 0.3, "m_pca": 30},
    "class_subspace": {"method": "class_subspace", "m_pca": 1},
    "crc": {"method": "crc", "scale": "pixel"},
    "margins": {"method": LinearSVC, "C": 0.01},
    "names only": {"method": NamesOnly},
    "projection": {"method": LinearDiscriminantAnalysis, "m_pca": 30},
}


@pytest.mark.parametrize("kind", WINNERS)
def test_few_strangers_get_a_name_whatever_wins(sweep, kind):
    X, y = blobs((14,) * 80, dimensions=50, apart=1.1)
    known = np.flatnonzero(y < 25)
    train, test = (known[side] for side in facecore.split(y[known], 7))
    result = sweep("split_seed=0", spec={"space": WINNERS[kind]}, data=(X[train], y[train]))
    found = result.model.identify(X)
    named = found.person != "unknown"
    assert named[y >= 25].mean() < 0.07
    assert np.mean(found.person[test] == y[test].astype(str)) > 0.5
    assert 1 - named[test].mean() == pytest.approx(result.best.threshold["known_rejected"], abs=0.15)
    assert np.array_equal(named, found.confidence >= 0.95)
    assert np.array_equal(result.model.identify(X, 0).person, found.closest)


def test_real_strangers_are_turned_away(sweep):
    faces, shares = facecore.load_dataset(size=(28, 23)), []
    for draw in range(3):
        is_stranger = np.isin(faces.y, np.random.default_rng(draw).permutation(faces.people)[:10])
        known = np.flatnonzero(~is_stranger)
        train, test = (known[side] for side in facecore.split(faces.y[known], 0.7, draw))
        result = sweep("split_seed=0", "shrinkage=0.1", "scale=pixel", data=faces.subset(train), name=f"draw{draw}")
        person = result.model.identify(faces.images).person
        shares.append([np.mean(person[is_stranger] != "unknown"), np.mean(person[test] == faces.y[test].astype(str))])
    strangers_named, known_named = np.mean(shares, axis=0)
    assert strangers_named <= 0.06
    assert known_named > 0.75


def test_with_too_few_people_everyone_is_named_and_the_summary_says_so(sweep):
    X, y = blobs((9,) * 4)
    result = sweep(data=(X, y))
    assert "unknown" not in result.model.identify(X[::-1, ::-1]).person
    assert "takes 5 people" in result.best.facts(3)["Threshold"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()[bool(status)]

    return run


def save_images(folder, faces, people, most=8):
    for person in people:
        (folder / f"p{person}").mkdir(parents=True)
        for number, image in enumerate(faces.images[faces.y == person][:most]):
            Image.fromarray(image).save(folder / f"p{person}/{number}.png")


def test_a_person_is_added_and_removed_by_fitting_again(command, tmp_path):
    faces = facecore.load_dataset(size=(28, 23))
    save_images(tmp_path / "faces", faces, faces.people[:9])
    save_images(tmp_path / "new", faces, faces.people[9:10], most=1)
    options = "--data faces --size 24x20 --name s --workers 0 --no-tracking"
    printed = command(f"run shrinkage=0.1,0.3 split_seed=0 run.report=false {options}")
    assert "are rejected" in printed

    def predict(words):
        (answer,) = json.loads(command(f"predict {words} new --format json"))
        return answer

    stranger, newcomer = predict("s"), f"p{faces.people[9]}"
    assert stranger["person"] == "unknown"
    assert predict("s --threshold 0")["person"] == stranger["closest"] != "unknown"
    command("fit s --out same")
    assert predict("same") == stranger
    (tmp_path / "new" / newcomer).rename(tmp_path / "faces" / newcomer)
    save_images(tmp_path / "new", faces, faces.people[9:10], most=1)
    assert "73 images of 10 people" in command("fit s --use 2 --data faces --out more.npz")
    assert predict("more.npz")["person"] == newcomer
    assert facecore.Recognizer.open("more.npz").image_shape == (24, 20)

    fewer = "fit s --data faces data.exclude=p1/*,p2/* --out more.npz"
    assert "Add m_lda=7" in command(fewer, 2)
    assert "of 8 people" in command(f"{fewer} m_lda=7")
    assert "rank from 1 to 2" in command("fit s --use 3 --out more.npz", 2)
    assert "is not a facesweep model" in command("fit s --out faces/p1/0.png", 2)
    assert "not a readable model" in command("predict missing.npz new", 2)


def test_curves_that_leave_out_some_fits_say_so(sweep, monkeypatch):
    monkeypatch.setattr("tracking.analysis.scores._MOST_PAIRS", 2 * 36 * 12)
    roc = configuration_figures(sweep().results, 0)[-1].blocks[0]
    assert "72 genuine and 792 impostor pairs, pooled over the first 2 of its 3" in roc.caption


def test_the_saved_scores_give_the_sweeps_figures(sweep, command, tmp_path):
    result = sweep("m_pca=15,25", "data.strangers=0.25", "search.objective=eer", "run.report=true")
    command(f"scores --use 2 --out scores.csv --dir {tmp_path}")
    lines, frame = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines())), result.scores(2)
    assert [float(line["score"]) for line in lines] == frame.score.tolist()
    rates = []
    for _, pairs in frame.groupby("split_seed"):
        scores, genuine = (pairs[name].to_numpy().reshape(-1, 9) for name in ("score", "genuine"))
        truth = np.where(genuine.any(axis=1), genuine.argmax(axis=1), -1)
        rates.append(measures_of(scores, truth, scores.argmax(axis=1))["eer"])
    assert np.mean(rates) == pytest.approx(result.configurations.eer[1])
    assert result.predictions().correct.mean() == pytest.approx(result.best.accuracy)
    page = result.results.folder.report.read_text()
    assert all(f'id="{name}"' in page for name in ("roc", "cmc", "scores", "open-set"))
    assert result.fit("simplest").model.config["m_pca"] == result.best.simplest["m_pca"]
