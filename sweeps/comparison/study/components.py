"""The principal components of one training set: their spectrum, their pictures, and what they rebuild."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array
from facecore.models.decomposition import PCA
from facecore.threads import one_blas_thread
from sweeps.comparison.study.plan import Study
from tracking.report.figures.charts import Curve, Scale, chart
from tracking.report.figures.faces import Group, Shelf, face_grid, spread_over
from tracking.report.page import Block, Listing, Picture

NO_PICTURES = "The data are plain vectors, so there are no pictures of {}."
PICTURED = 8  # faces that fill two rows
_EIGENVALUES = 10
_MEASURED = 1000  # images, at most
_LARGEST_MATRIX = 4096  # an eigenproblem of this size takes about a quarter of a minute
# The shares of all components that faces are rebuilt from.
_LARGEST, _SMALLEST = (0.01, 0.03, 0.07, 0.14, 0.28, 0.55, 0.83, 1), (0.14, 0.28, 0.55, 0.72, 0.86, 0.93, 0.99, 1)


class Route(NamedTuple):
    """A PCA from one of the two matrices, and its time."""

    pca: PCA
    seconds: float


def fit_routes(study: Study) -> dict[str, Route]:
    """The PCA of the first seed's training set by the smaller matrix and, if that is affordable, by the larger."""
    rows = study.faces.values[study.protocol.split(study.seeds[0]).train]
    sizes = {"gram": rows.shape[0], "covariance": rows.shape[1]}
    routes = {}
    for route in sorted(sizes, key=sizes.__getitem__)[: 1 + (max(rows.shape) <= _LARGEST_MATRIX)]:
        with one_blas_thread():  # as a trial is timed
            started = perf_counter()
            routes["N×N" if route == "gram" else "D×D"] = Route(PCA(route=route).fit(rows), perf_counter() - started)
    return routes


def spectrum(study: Study, routes: dict[str, Route]) -> list[Block]:
    """The eigenvalues, and the variance that they explain."""
    pca, *_ = (route.pca for route in routes.values())
    images, dimensions = len(study.protocol.split(study.seeds[0]).train), study.faces.values.shape[1]
    curves: list[Curve] = []
    for name, route in reversed(routes.items()):
        # Rounding leaves the zero eigenvalues on both sides of zero.
        values = np.sort(np.abs(route.pca.spectrum_))[::-1]
        values = values[values > 0]
        curve = Curve(f"by the {name} matrix", np.arange(1, len(values) + 1), values, colour=len(curves))
        curves.append(curve._replace(kind="dashed") if curves else curve)
    carried = np.cumsum(pca.explained_variance_ratio_)
    needed = [int(np.searchsorted(carried, share)) + 1 for share in (0.9, 0.95, 0.99)]
    noise = " The rest are rounding noise." if max(len(curve.x) for curve in curves) > pca.rank_ else ""
    return [
        "It takes {:,} of the {:,} components to explain 90% of the variance, {:,} for 95% and {:,} for 99%.".format(
            needed[0], pca.rank_, *needed[1:]
        ),
        f"From the unscaled training set of seed {study.seeds[0]}: N = {images:,} images of D = {dimensions:,} values.",
        Picture(
            "spectrum",
            f"Eigenvalues of the scatter matrix; {pca.rank_:,} are not zero.{noise}",
            chart(curves, Scale("component", "whole"), Scale("eigenvalue", "log")),
        ),
        Picture(
            "explained-variance",
            "The share of the variance that the first components explain.",
            chart(
                [Curve("", np.arange(1, len(carried) + 1), carried)],
                Scale("components kept (m_pca)", "whole"),
                Scale("explained variance (%)", "percent"),
            ),
        ),
        _both_routes(routes),
    ]


def faces(study: Study, pca: PCA) -> list[Block]:
    """Mean faces, eigenfaces, and one training and one test image rebuilt from them."""
    if study.faces.image_shape is None:
        return [NO_PICTURES.format("mean faces, eigenfaces or reconstructions")]
    values, first = study.faces.values, study.seeds[0]
    seeds = [*study.seeds, first + 1][: 1 + study.protocol.is_seeded]
    means = {f"seed {seed}": values[study.protocol.split(seed).train].mean(axis=0) for seed in seeds}
    limits = float(values.min()), float(values.max())
    shares = pca.explained_variance_ratio_
    eigenfaces = {f"{place + 1} ({shares[place]:.1%})": row for place, row in enumerate(pca.components_[:PICTURED])}
    train, test = study.protocol.split(first)
    seen = train[study.faces.codes[train] == study.faces.codes[test[0]]]
    subjects = {"A training image": np.r_[seen, train][0], "An unseen image": test[0]}

    def rebuilt(heading: str, image: int, smallest: bool) -> Shelf:
        counts = sorted({max(1, round(pca.rank_ * share)) for share in (_SMALLEST if smallest else _LARGEST)})
        rows = {f"M = {count:,}": pca.reconstruct(values[[image]], count, smallest=smallest)[0] for count in counts}
        return shelf(study, heading, rows | {"original": values[image]})

    largest = [rebuilt(heading, image, False) for heading, image in subjects.items()]
    smallest = [rebuilt("", subjects["A training image"], True)]
    which = "two seeds' training sets" if len(means) > 1 else "the training set, which no seed changes"
    drawings = {
        "mean-faces": (f"The mean face of {which}.", face_grid([shelf(study, "", means)], None)),
        "eigenfaces": (
            "The first eigenfaces, with their shares of the variance.",
            face_grid([shelf(study, "", eigenfaces)], None),
        ),
        "reconstructions": ("Rebuilt from the mean and the M largest components.", face_grid(largest, limits)),
        "reconstructions-smallest": (
            "The training image, rebuilt from the mean and the M smallest non-zero components.",
            face_grid(smallest, limits),
        ),
    }
    few, mean = max(1, round(pca.rank_ * _LARGEST[3])), next(iter(means.values()))

    def explained(images: Array, count: int) -> float:
        rows = values[spread_over(images, _MEASURED)].astype(np.float64)
        return float(1 - ((rows - pca.reconstruct(rows, count)) ** 2).sum() / (((rows - mean) ** 2).sum() or 1))

    finding = (
        f"The first {few:,} eigenfaces reconstruct {explained(train, few):.0%} of the training images' variance, and "
        f"{explained(test, few):.0%} of the test images'. All {pca.rank_:,} reconstruct "
        f"{explained(train, pca.rank_):.0%} and {explained(test, pca.rank_):.0%}."
    )
    pictures = [Picture(name, caption, figure, shows_faces=True) for name, (caption, figure) in drawings.items()]
    return [finding, *pictures]


def shelf(study: Study, heading: str, rows: dict[str, Array]) -> Shelf:
    """Rows of pixels, by their captions."""
    shape = study.faces.images.shape[1:]
    return Shelf(heading, [Group([row.reshape(shape)], [caption]) for caption, row in rows.items()])


def _both_routes(routes: dict[str, Route]) -> Block:
    if len(routes) < 2:
        return (
            f"Only the {next(iter(routes))} route to the eigenvalues is taken: the other matrix would have "
            f"more than {_LARGEST_MATRIX:,} rows."
        )
    count = min(_EIGENVALUES, *(route.pca.rank_ for route in routes.values()))
    small, large = (route.pca.eigenvalues_[:count] for route in routes.values())
    table = {"component": list(range(1, count + 1))}
    table |= {f"by {name}": route.pca.eigenvalues_[:count].tolist() for name, route in routes.items()}
    table["relative difference"] = (np.abs(small - large) / small).tolist()
    return Listing("eigenvalues", "The largest eigenvalues, from both matrices.", table)
