"""The default threshold against true strangers, and what verification costs. These take minutes."""

import tempfile
import time
from collections.abc import Iterator

import numpy as np

import facecore
import sweeps
from benchmarks.honesty import SURFACE, best_of
from benchmarks.setting import SCRATCH, Row, faces_of, median_command, public_set
from facecore.models.calibration import calibrate

DRAWS = 8
# The share of known people whom independent code names correctly, with chosen features and the same rule.
KNOWN = {"face.mat": 0.846, "ORL_32x32.mat": 0.957, "YaleB_32x32.mat": 0.998}


def strangers() -> Iterator[Row]:
    """Enrol three quarters of the people with 70% of their images, run `auto`, and predict with no options."""
    for name, expected in KNOWN.items():
        named, correct, rejected, announced, cost = np.mean([_draw(name, draw) for draw in range(DRAWS)], axis=0)
        yield Row(f"{name}: strangers given a name", f"{named:.1%}", target="6% or fewer")
        yield Row("  known people named correctly", f"{correct:.1%}", f"{expected:.1%}", target="within 3 points")
        yield Row("  known people turned away", f"{rejected:.1%}", f"announced {announced:.1%}")
        yield Row("  calibration, of the rest of auto's CPU time", f"{cost:.1%}", target="20% or less")


def verification() -> Iterator[Row]:
    """The surface under `eer` against accuracy, and its corrected EER on shuffled labels."""
    data = public_set("face.mat")
    run = "run", "--data", data, *SURFACE
    plain, scored = median_command(*run), median_command(*run, "search.objective=eer")
    times = f"{scored.seconds:.1f} s", f"accuracy {plain.seconds:.1f} s"
    yield Row("surface under eer", *times, scored.seconds / plain.seconds, "3× or less")
    ours, usual = (
        sum(path.stat().st_size for path in timing.workspace.glob("sweeps/*/trials/*")) for timing in (scored, plain)
    )
    yield Row("  its stored trials", f"{ours / 1e6:.0f} MB", f"{usual / 1e6:.0f} MB", ours / usual, "10× or less")
    faces = faces_of(data)
    shuffles = [np.random.default_rng(seed).permutation(faces.y) for seed in range(3)]
    found = [best_of((faces.images, y), *SURFACE, "search.objective=eer") for y in shuffles]
    corrected, means = (", ".join(f"{best[key]:.1%}" for best in found) for key in ("corrected_eer", "eer"))
    yield Row("  corrected EER, shuffled labels", corrected, f"uncorrected {means}", target="50% ± 2")


def _draw(name: str, seed: int) -> list[float]:
    faces = faces_of(public_set(name))
    is_stranger = np.isin(faces.y, np.random.default_rng(seed).permutation(faces.people)[: len(faces.people) // 4])
    known = np.flatnonzero(~is_stranger)
    train, test = (known[side] for side in facecore.split(faces.y[known], 0.7, seed))
    with tempfile.TemporaryDirectory(dir=SCRATCH) as workspace:
        started = time.process_time()
        options = {"dir": workspace, "workers": 0, "tracking": False, "quiet": True}
        result = sweeps.run("auto", "run.report=false", data=faces.subset(train), **options)
        whole, results = time.process_time() - started, result.results
        features, started = results.features(results.winner), time.process_time()
        calibrate(features, results.faces.codes, results.winner)
        calibrating = time.process_time() - started
        person = result.model.identify(faces.images).person
    named, announced = person != "unknown", result.best.threshold["known_rejected"]
    correct = np.mean(person[test] == faces.y[test].astype(str))
    return [named[is_stranger].mean(), correct, 1 - named[test].mean(), announced, calibrating / (whole - calibrating)]
