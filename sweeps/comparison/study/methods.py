"""A section for each single model."""

import numpy as np

from facecore.arrays import Floats, Integers
from facecore.models.decomposition import PCA, scatter_ranks
from facecore.models.model import fit_model
from facecore.subspace.pca import with_fixed_signs
from facecore.subspace.training import TrainingSet
from sweeps.comparison.study import findings
from sweeps.comparison.study.components import NO_PICTURES, PICTURED, shelf
from sweeps.comparison.study.plan import SCALES, TRAINING_SHARES, Study
from sweeps.spec.presets import steps
from tracking.analysis.results import Results
from tracking.report import mistakes
from tracking.report.figures.charts import Curve, Scale, chart, clusters, heat_map
from tracking.report.figures.faces import face_grid, spread_over
from tracking.report.findings import listing
from tracking.report.landscape import COLOUR_NOTE
from tracking.report.page import Block, Listing, Picture
from tracking.report.profiles import profile, rows_where, surface, values_of
from tracking.report.refit import refit
from tracking.text import describe

_PLOTTED_PEOPLE = 7


def eigenfaces(study: Study, results: Results) -> list[Block]:
    """Accuracy against the number of components and of neighbours."""
    size = results.summary.params["m_pca"]
    return [
        findings.eigenfaces(study, results),
        _along(results, "m_pca", "eigenfaces-m", "Against the number of components, with one neighbour.", k=1),
        _along(results, "k", "eigenfaces-k", f"Against the number of neighbours, at m_pca = {size}.", m_pca=size),
        *outcome(results, "eigenfaces"),
    ]


def class_subspace(study: Study, results: Results) -> list[Block]:
    """Accuracy against the size of each person's subspace."""
    along = _along(results, "m_pca", "class-subspace-m", "Against the size of each person's subspace.")
    return [findings.class_subspace(study, results), along, *outcome(results, "class-subspace")]


def lda(study: Study, results: Results) -> list[Block]:
    """Accuracy against the shrinkage."""
    along = _along(results, "shrinkage", "lda-shrinkage", "LDA on all the pixels, against the shrinkage.")
    return [findings.lda(study, results), along, *outcome(results, "lda")]


def fisherfaces(study: Study, results: Results) -> list[Block]:
    """The m_pca × m_lda surface under each scaling, on one colour scale."""
    surfaces = {scale: surface(results, rows_where(results, scale=scale), "m_pca", "m_lda") for scale in SCALES}
    pictures = [
        Picture(
            f"fisherfaces-surface-{scale}",
            f"With scale = {scale}; the star is its best cell. Both maps share one colour scale. {COLOUR_NOTE}",
            heat_map(found, beside=list(surfaces.values())),
        )
        for scale, found in surfaces.items()
    ]
    return [findings.fisherfaces(study, results), *pictures, *outcome(results, "fisherfaces")]


def discriminant_space(study: Study, results: Results, pca: PCA) -> list[Block]:
    """The winner's directions, and what they do to a few people."""
    faces, seed, config = study.faces, study.seeds[0], results.trials.configs[results.ranking[0]]
    train = study.protocol.split(seed).train
    model = fit_model(TrainingSet(faces.values, faces.codes, train, config.scale, seed), config)
    directions = with_fixed_signs(model.members[0].matrix[:PICTURED])
    known = faces.values[train]
    by_pca, by_lda = (_between_share(fitted.transform(known)[:, :3], faces.codes[train]) for fitted in (pca, model))
    blocks: list[Block] = [
        f"In the first three LDA coordinates, {by_lda:.1%} of the training images' variance lies between people. "
        f"In the first three PCA coordinates, {by_pca:.1%} does.",
        f"From the training set of seed {seed}, for {describe(config.params())}.",
    ]
    if faces.image_shape is None:
        blocks.append(NO_PICTURES.format("Fisherfaces"))
    else:
        grid = face_grid([shelf(study, "", {str(place + 1): row for place, row in enumerate(directions)})], None)
        blocks.append(Picture("fisherfaces", "The first Fisherfaces.", grid, shows_faces=True))
    people = spread_over(np.arange(len(faces.people)), _PLOTTED_PEOPLE)
    images = train[np.isin(faces.codes[train], people)]
    rows, person = faces.values[images], np.searchsorted(people, faces.codes[images])
    for kind, points in (("PCA", pca.transform(rows)), ("LDA", model.transform(rows))):
        if points.shape[1] < 3:
            blocks.append(f"There are fewer than three {kind} coordinates to show.")
            continue
        caption = f"The training images of {len(people)} people in the first three {kind} coordinates."
        figure = clusters(points, person, faces.people[people].tolist(), f"{kind} coordinate")
        blocks.append(Picture(f"coordinates-{kind.lower()}", caption, figure))
    within = len(train) - len(np.unique(faces.codes[train]))
    sizes = sorted({*steps(pca.rank_ // 10, min(within, pca.rank_), 4), pca.rank_})
    ranks = np.array([scatter_ranks(faces.values[train], faces.codes[train], size) for size in sizes])
    table = {"m_pca": sizes, "rank of S_B": ranks[:, 0].tolist(), "rank of S_W": ranks[:, 1].tolist()}
    caption = (
        f"Ranks of the scatter matrices. That of S_B is at most people − 1 = {len(faces.people) - 1:,}, "
        f"and that of S_W at most training images − people = {within:,}."
    )
    return [*blocks, Listing("scatter-ranks", caption, table)]


def blend(study: Study, results: Results) -> list[Block]:
    """Accuracy on the way from PCA to LDA."""
    counts = sorted(set(values_of(results, results.ranking, "m_lda")))
    curves, _ = profile(results, "blend", {f"m_lda = {count}": rows_where(results, m_lda=count) for count in counts})
    caption = (
        f"From PCA (t = 0) to LDA (t = 1), with orthogonal directions and m_pca = {results.summary.params['m_pca']}."
    )
    picture = Picture("blend-t", caption, chart(curves, Scale("t (blend)")))
    return [findings.blend(study, results), picture, *outcome(results, "blend")]


def training_shares(study: Study) -> list[Block]:
    """The methods keep their default sizes here, so nothing is chosen and nothing needs correcting."""
    found = [
        (share, results.trials.configs[row], results.trials.predictions.shape[2], results.trials.score()[row])
        for part, share in TRAINING_SHARES.items()
        if (results := study.sweeps.get(part))
        for row in sorted(results.ranking.tolist())
    ]
    if not found:
        return [f"Left out. {study.skipped[next(iter(TRAINING_SHARES))]}"]
    shares, configs, tests, by_seed = zip(*found, strict=True)
    accuracy, methods = np.array(by_seed), np.array([config.method for config in configs])
    mean, deviation = accuracy.mean(axis=1), accuracy.std(axis=1, ddof=int(accuracy.shape[1] > 1))
    place = np.array([list(TRAINING_SHARES.values()).index(share) for share in shares])
    curves = [
        Curve(method, place[chosen] + 0.14 * number - 0.07, mean[chosen], deviation[chosen], "points", number)
        for number, method in enumerate(dict.fromkeys(methods.tolist()))
        for chosen in [methods == method]
    ]
    scale = Scale("each person's images used to train", names=[f"{share:.0%}" for share in TRAINING_SHARES.values()])
    table = {
        "train": list(shares),
        "test images": list(tests),
        "model": [describe(config.params()) for config in configs],
        "accuracy": mean.tolist(),
        "accuracy_std": deviation.tolist(),
        "lowest_accuracy": accuracy.min(axis=1).tolist(),
        "highest_accuracy": accuracy.max(axis=1).tolist(),
    }
    if accuracy.shape[1] == 1:
        table = {name: values for name, values in table.items() if "_" not in name}
    changes = [f"{curve.label} goes from {curve.y[0]:.1%} to {curve.y[-1]:.1%}" for curve in curves]
    return [
        f"From {shares[0]:.0%} to {shares[-1]:.0%} of the images to train on, {listing(changes)}.",
        Picture("splits", "Each method at its default size.", chart(curves, scale)),
        Listing("splits-by-seed", "The same, in numbers.", table),
    ]


def outcome(results: Results, name: str, row: int | None = None) -> list[Block]:
    """Successes and failures, the confusion matrix and its worst pairs: of the winner, or of another row."""
    row = int(results.ranking[0]) if row is None else row
    cells = results.trials.confusion(row, mistakes.all_seeds(results))
    caption = f"{describe(results.trials.configs[row].params())}, over all seeds."
    has_images = results.faces.image_shape is not None
    return [
        *([mistakes.examples(results, refit(results, row), f"{name}-examples", 3)] if has_images else []),
        mistakes.matrix(results, cells, f"{name}-confusion", caption),
        mistakes.confused_pairs(results, cells, f"{name}-confused-pairs"),
    ]


def _between_share(coordinates: Floats, person: Integers) -> float:
    """The share of the variance that the people's means explain."""
    centred = coordinates - coordinates.mean(axis=0)
    between = sum((np.bincount(person, column) ** 2 / np.bincount(person).clip(min=1)).sum() for column in centred.T)
    return float(between / ((centred**2).sum() or 1))


def _along(results: Results, axis: str, name: str, caption: str, **fixed: int) -> Picture:
    groups = {f"scale = {scale}": rows_where(results, scale=scale, **fixed) for scale in SCALES}
    return Picture(name, caption, chart(*profile(results, axis, groups)))
