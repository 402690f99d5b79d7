"""How far the corrected accuracy can be trusted, and how well TPE searches. These take minutes."""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

import facecore
import sweeps
from benchmarks.setting import SCRATCH, Row, faces_of, public_set

SURFACE = ["m_pca=52:310:2", "m_lda=1:51", "k=1,3,5"]


def best_of(data: Any, *overrides: str, spec: Any = None) -> Any:
    with tempfile.TemporaryDirectory(dir=SCRATCH) as workspace:
        return sweeps.run(
            spec or {}, [*overrides, "run.report=false"], data=data, dir=workspace, tracking=False, quiet=True
        ).best


def racing() -> Iterator[Row]:
    """The raced winner's mean and corrected accuracy, beside the whole grid's. LFW takes about half an hour."""
    for name, spec, overrides in (
        ("face.mat", None, SURFACE),
        *((name, "auto", []) for name in ("Yale_32x32.mat", "YaleB_32x32.mat", "LFW_62x47.npz")),
    ):
        found = [best_of(public_set(name), *overrides, f"search.race={race}", spec=spec) for race in ("true", "false")]
        raced, whole = (f"{best.accuracy:.2%}, corrected {best.corrected_accuracy:.2%}" for best in found)
        yield Row(f"{spec or 'surface'} on {name}, raced", raced, f"whole {whole}", target="within 0.5 points")


def auto() -> Iterator[Row]:
    for name in ("face.mat", "ORL_32x32.mat", "Yale_32x32.mat", "YaleB_32x32.mat"):
        best = best_of(public_set(name), spec="auto")
        low, high = best.interval
        yield Row(
            f"auto on {name}", f"{best.corrected_accuracy:.1%} ({low:.1%} to {high:.1%}), {best.params['features']}"
        )


def searching() -> Iterator[Row]:
    data = public_set("face.mat")
    yield Row("surface, the grid's best mean", f"{best_of(data, *SURFACE).accuracy:.2%}")
    for sampler in ("tpe", "random"):
        search = *SURFACE, f"search.sampler={sampler}", "search.trials=300"
        found = [best_of(data, *search, f"search.seed={seed}").accuracy for seed in range(10)]
        yield Row(f"  {sampler}, 300, ten search seeds", f"{np.mean(found):.2%} (worst {min(found):.2%})")


def optimism() -> Iterator[Row]:
    faces = faces_of(public_set("face.mat"))
    search = "shrinkage=0:1", "search.sampler=tpe", "search.trials=300"
    for label, overrides, repeats in (
        ("grid", (), 3),
        ("grid, raced", ("search.race=true",), 3),
        ("tpe", search, 6),
        ("tpe, pruned", (*search, "search.prune=true"), 6),
    ):
        shuffles = [np.random.default_rng(seed).permutation(faces.y) for seed in range(repeats)]
        found = [best_of((faces.images, y), *SURFACE, *overrides) for y in shuffles]
        corrected = [best.corrected_accuracy for best in found]
        ours = f"{np.mean(corrected):.2%} ({min(corrected):.2%} to {max(corrected):.2%})"
        yield Row(
            f"shuffled labels, {label}",
            ours,
            f"uncorrected {np.mean([best.accuracy for best in found]):.2%}",
            target="1.92% ± 1",
        )
    # Yale B has images to spare: search on ten a person, then test the same ten models on all the others.
    faces, gaps = faces_of(public_set("YaleB_32x32.mat")), []
    for seed in range(16):
        searched, fresh = facecore.split(faces.y, 10, seed)
        best = best_of(faces.subset(searched), "m_pca=38:225", "m_lda=1:37", "k=1,3,5", *search)
        model = facecore.Fisherfaces(**{axis: best.params[axis] for axis in ("m_pca", "m_lda", "k", "shrinkage")})
        trains = [searched[facecore.split(faces.y[searched], 0.7, split).train] for split in range(10)]
        truth = np.mean(
            [model.fit(faces.X[train], faces.y[train]).score(faces.X[fresh], faces.y[fresh]) for train in trains]
        )
        gaps.append((100 * (best.corrected_accuracy - truth), 100 * (best.accuracy - truth)))
    (corrected, uncorrected), error = np.mean(gaps, axis=0), np.std(gaps, axis=0, ddof=1)[0] / np.sqrt(len(gaps))
    yield Row(
        "tpe against fresh images, points",
        f"{corrected:+.2f} ± {error:.2f}",
        f"uncorrected {uncorrected:+.2f}",
        target="1",
    )
