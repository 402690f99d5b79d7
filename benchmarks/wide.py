"""Every method and feature on other data, beside its best script. Rows are features, and columns data sets.

Ours is `sweeps.run` with its libraries loaded, from planning until every trial is stored, less the start of a worker
process. The script is timed on one seed and one core, and taken to scale perfectly. The whole command also starts up,
and saves a calibrated model.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from sklearn.random_projection import GaussianRandomProjection
from threadpoolctl import threadpool_limits

import facecore
import sweeps
from benchmarks import peers
from benchmarks.setting import CORES, SCRATCH, command, faces_of, public_set, seconds_of, spaces_text, text
from facecore.data.copies import without_copies
from facecore.matching.distances import SQUARES
from facecore.matching.path_search import load_search
from facecore.models.calibration import calibrate
from facecore.models.model import training_limits
from facecore.pipeline import Pipeline
from facecore.subspace.training import TrainingSet
from sweeps.execution.pool import Pool
from sweeps.execution.scheduler import Scheduler
from sweeps.runner import SweepRun
from sweeps.spec.presets import steps
from tracking.store.trials import DONE

_SHRINKAGES = [0.01, 0.1, 0.5]


class Case(NamedTuple):
    """The overrides of a sweep, and the script that does one seed of it."""

    overrides: list[str]
    script: Callable[[peers.Halves], object]


@cache
def _part_of_lfw() -> Path:
    """The people with ten images or more, and at most twelve of each."""
    faces = faces_of(public_set("LFW_62x47.npz"))
    rows = np.concatenate([rows[:12] for one in faces.people if len(rows := np.flatnonzero(faces.y == one)) >= 10])
    np.savez(path := SCRATCH / "lfw.npz", images=faces.images[rows], labels=faces.codes[rows])
    return path


def _sets() -> dict[str, tuple[Path, int]]:
    """Each with its number of seeds."""
    return {
        "Yale": (public_set("Yale_32x32.mat"), 10),
        "YaleB": (public_set("YaleB_32x32.mat"), 2),
        "LFW": (_part_of_lfw(), 2),
    }


def _cases(faces: facecore.Dataset) -> dict[str, Case]:
    y = peers.halves_of(faces, 0.2).y
    people, fewest = y.max() + 1, np.bincount(peers.halves_of(faces).y).min()
    m_ldas = steps(1, min(people - 1, 51), 51)
    m_pcas = steps(max(m_ldas) + 1, min(310, (len(y) - people) * 9 // 10), 26)
    middle, few, dims = m_pcas[13], m_pcas[2:18:4], list(range(2, 101, 2))
    widths, neighbors, ridges = [0.5, 1, 2, 4], [2, 4, 8], [0.0001, 0.001, 0.01, 0.1, 1]
    ks, m_lda = f"k={text(peers.KS)}", f"m_lda={text(m_ldas)}"
    surface = [f"m_pca={text(m_pcas)}", m_lda]

    def fisherfaces(measure: Callable[..., object], *overrides: str) -> Case:
        return Case([*surface, *overrides], partial(peers.fisherfaces, m_pcas=m_pcas, m_ldas=m_ldas, measure=measure))

    theirs = ["method=sklearn.random_projection:GaussianRandomProjection", "n_components=100", "random_state=0"]
    return {
        "fisherfaces": fisherfaces(peers.accuracies, ks),
        "eigenfaces": Case(["method=eigenfaces", surface[0], ks], partial(peers.eigenfaces, m_pcas=m_pcas)),
        "lda": Case(
            ["method=lda", m_lda, ks, f"shrinkage={text(_SHRINKAGES)}"],
            partial(peers.lda, m_ldas=m_ldas, shrinkages=_SHRINKAGES),
        ),
        "class_subspace": Case(
            ["method=class_subspace", f"m_pca=1:{fewest - 1}"], partial(peers.class_subspace, most=fewest - 1)
        ),
        "centroid": Case(["method=centroid", "metric=euclidean,cosine"], peers.centroid),
        "null_lda": Case(["method=null_lda", m_lda, ks], partial(peers.null_lda, m_ldas=m_ldas)),
        "kernel_fisher": Case(
            ["method=kernel_fisher", m_lda, ks, f"bandwidth={text(widths)}"],
            partial(peers.kernel_fisher, m_ldas=m_ldas, bandwidths=widths),
        ),
        "lpp": Case(
            ["method=lpp", f"m_pca={middle}", f"dims={text(m_ldas)}", ks, f"neighbors={text(neighbors)}"],
            partial(peers.lpp, m_pca=middle, dims=m_ldas, neighbors=neighbors),
        ),
        "crc": Case(["method=crc", f"ridge={text(ridges)}"], partial(peers.crc, ridges=ridges)),
        "random subspaces": Case(
            [f"m_pca={middle}", "randomness=0.5", "members=30"],
            partial(peers.random_subspaces, m_pca=middle, members=30),
        ),
        "bagging": Case(
            [f"m_pca={text(few)}", "bagging=true", "members=3"], partial(peers.bagging, m_pcas=few, members=3)
        ),
        "your projection": Case(
            [*theirs, "m_pca=none", f"dims={text(dims)}", ks],
            partial(peers.projection, transformer=GaussianRandomProjection(100, random_state=0), dims=dims),
        ),
        "balanced_accuracy": fisherfaces(peers.balanced_accuracies, ks, "search.objective=balanced_accuracy"),
        "eer": fisherfaces(peers.equal_error_rate, "search.objective=eer"),
        "tar_at_far": fisherfaces(peers.true_accept_rate, "search.objective=tar_at_far"),
        "dir_at_far": fisherfaces(peers.detection_rate, "search.objective=dir_at_far", "data.strangers=0.2"),
    }


def _script_seconds(script: Callable[[], object], seeds: int) -> float:
    with threadpool_limits(1):
        return seconds_of(script) * seeds / min(CORES, seeds)


def _timed(path: Path, overrides: list[str], spaces: list[dict[str, Any]] | None = None) -> float:
    marks, run, submit, close = {}, SweepRun.run, Pool.submit, Scheduler.close

    def timed_run(sweep: SweepRun) -> object:
        marks.setdefault("planned", time.perf_counter())
        return run(sweep)

    def timed_submit(pool: Pool, actor: Any, job: Any, *task: Any) -> None:
        if job.runs_user_code and "submitted" not in marks:
            marks["planned"] = marks["submitted"] = time.perf_counter()
        submit(pool, actor, job, *task)

    def timed_close(scheduler: Scheduler) -> None:
        close(scheduler)
        marks["stored"] = time.perf_counter()
        if (scheduler.trials.state != DONE).any():
            raise SystemExit(f"Some trials of {overrides} have no result.")

    with (
        tempfile.TemporaryDirectory(dir=SCRATCH) as workspace,
        patch("sweeps.runner.conclude"),
        patch.object(SweepRun, "run", timed_run),
        patch.object(Pool, "submit", timed_submit),
        patch.object(Scheduler, "close", timed_close),
    ):
        spec = {"space": spaces} if spaces else {}
        sweeps.run(spec, overrides, data=faces_of(path), dir=workspace, tracking=False, quiet=True)
    return marks["stored"] - marks["planned"]


def _sweep_cell(path: Path, seeds: int, case: Case) -> str:
    overrides = [*case.overrides, f"split_seed=0:{seeds - 1}", "run.report=false"]
    halves = peers.halves_of(faces_of(path), 0.2 * ("data.strangers=0.2" in overrides))
    if "method=null_lda" in overrides and halves.train.shape[1] <= len(halves.y) - halves.y.max() - 1:
        return "no null space"
    theirs, ours = _script_seconds(partial(case.script, halves), seeds), _timed(path, overrides)
    return _cell(ours, theirs) + f" ({command('run', '--data', path, *overrides, '--no-tracking').seconds:.1f} s)"


def _comparison_cell(path: Path, seeds: int) -> str:
    """Three methods, with five and with eight training images a person."""
    people, sizes = len(faces_of(path).people), (5, 8)
    m_ldas, m_pcas = steps(1, min(people - 1, 51), 10), steps(min(people, 52), min(310, 3 * people), 5)
    spaces = [
        {"method": "eigenfaces", "m_pca": m_pcas},
        {"method": "fisherfaces", "m_pca": m_pcas, "m_lda": m_ldas},
        {"method": "lda", "shrinkage": _SHRINKAGES, "m_lda": m_ldas},
    ]
    overrides = [f"k={text(peers.KS)}", f"data.train={text(sizes)}", f"split_seed=0:{seeds - 1}", "run.report=false"]
    splits = [peers.halves_of(faces_of(path), size=size) for size in sizes]
    theirs = _script_seconds(partial(peers.comparison, splits, m_pcas, m_ldas, _SHRINKAGES), seeds)
    (spec := SCRATCH / "comparison.toml").write_text(spaces_text(spaces))
    whole = command("run", spec, "--data", path, *overrides, "--no-tracking").seconds
    return _cell(_timed(path, overrides, spaces), theirs) + f" ({whole:.1f} s)"


def _calibration_cell(path: Path) -> str:
    faces = faces_of(path)
    training = TrainingSet(faces.values, faces.codes, np.arange(len(faces.y)), "none", 0)
    limits, m_pca = training_limits(training, min(training.table.shape) - 1), min(len(faces.y) // 3, 200)
    config = Pipeline("fisherfaces").resolve({"m_pca": m_pca, "metric": "cosine"}, lambda _: limits)
    refits = min(5, -(-400 // len(faces.people)))  # as many as ours: until 80 people have been held out
    ours = seconds_of(partial(calibrate, faces.values, faces.codes, config))
    return _cell(ours, seconds_of(partial(peers.threshold, faces.X, faces.codes.astype(int), m_pca, refits)))


def _copies_cell(path: Path) -> str:
    faces = faces_of(path)
    ours = seconds_of(partial(without_copies, faces, "near"), 3)
    return _cell(ours, seconds_of(partial(peers.near_copies, faces.images), 3))


def _cell(ours: float, theirs: float) -> str:
    ratio = f"{theirs / ours:.1f}×"
    return f"{ratio if theirs >= 2 * ours else f'**{ratio}**'}, {ours:.{2 + (ours < 0.1)}f} s"


def wide() -> Iterator[str]:
    """A cell is the ratio, our seconds, and in brackets those of the whole command. Bold misses the target of 2×."""
    sets = _sets()
    names = [f"{name}, {len(faces_of(path).y):,} images, {seeds} seeds" for name, (path, seeds) in sets.items()]
    yield f"| | {' | '.join(names)} |\n|---|---|---|---|"
    cases = {path: _cases(faces_of(path)) for path, _ in sets.values()}
    for k in (1, max(peers.KS)):  # loaded, like every other library
        load_search(k, SQUARES)
    _sweep_cell(*sets["Yale"], cases[sets["Yale"][0]]["your projection"])  # and so are the rest
    for name in next(iter(cases.values())):
        yield f"| {name} | {' | '.join(_sweep_cell(path, seeds, cases[path][name]) for path, seeds in sets.values())} |"
    yield f"| comparison | {' | '.join(_comparison_cell(*each) for each in sets.values())} |"
    for name, cell in (("calibration", _calibration_cell), ("near copies", _copies_cell)):
        yield f"| {name} | {' | '.join(cell(path) for path in cases)} |"
