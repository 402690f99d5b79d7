"""The user's own class as a method: a classifier if it has `predict`, and otherwise a projection."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.axes import Axis, Count
from facecore.configuration import METHOD_PREFIX, Configuration
from facecore.errors import ImpossibleError, InputError
from facecore.matching.class_index import ClassIndex
from facecore.matching.fusion import MemberScores
from facecore.matching.neighbors import Gallery
from facecore.methods.base import (
    DIMS,
    M_PCA,
    METRIC,
    SKIP,
    Fit,
    K,
    Limits,
    Method,
    Point,
    Projection,
    choose_components,
    count_components,
)
from facecore.subspace.training import Decomposition, TrainingSet
from facecore.user_code import UserCode, off_standard_output
from facecore.user_code.fitted import load_fitted, save_fitted
from facecore.user_code.parameters import parameter_axes

_M_PCA = replace(M_PCA, domain=Count(1, words=("all", "none")), default="all", always_named=True)
_SKIP = replace(SKIP, conditional=True)
_HUGE = 1e30  # stands for an infinite score


def user_method(code: UserCode) -> Method:
    """The method that wraps this class, or this estimator."""
    if hasattr(code.value, "fit") and hasattr(code.value, "predict"):
        return UserClassifier(code)
    if hasattr(code.value, "fit") and hasattr(code.value, "transform"):
        return UserProjection(code)
    raise InputError(
        f"method = {code.name!r} is neither a classifier nor a projection. "
        "Name a class with fit, and predict or transform."
    )


@dataclass(frozen=True, eq=False)
class FittedClassifier:
    """A user's classifier as a `Matcher`."""

    classifier: Any
    people: int
    code: UserCode

    def predict_path(self, queries: Floats, sizes: Integers, ks: Integers, metric: str) -> tuple[Integers, Floats]:
        started = perf_counter()
        return self._predict(queries)[None, None], np.array([perf_counter() - started])

    def member_scores(self, queries: Floats, size: int, k: int, metric: str) -> MemberScores:
        from scipy.special import softmax

        choice = self._predict(queries)
        if (confidence := self._by_person("predict_proba", queries)) is None:
            margins = self._by_person("decision_function", queries)
            confidence = np.eye(self.people)[choice] if margins is None else softmax(margins, axis=1)
        return MemberScores(choice, choice[None], confidence.T)

    def scores(self, queries: Floats, sizes: Integers, metric: str) -> Iterator[Floats]:
        """Its margins, or else its probabilities, or else 1 for the person that it names."""
        offered = (self._by_person(name, queries) for name in ("decision_function", "predict_proba"))
        scores = next((found for found in offered if found is not None), None)
        if scores is not None and np.isnan(scores).any():
            raise ValueError(f"{type(self.classifier).__name__} gave scores that are NaN")
        yield np.eye(self.people)[self._predict(queries)] if scores is None else scores.clip(-_HUGE, _HUGE)

    def arrays(self) -> dict[str, Array]:
        return save_fitted(self.classifier, self.code)

    def _by_person(self, name: str, queries: Floats) -> Floats | None:
        """What the classifier's method of this name gives, if it has one with a column for each person."""
        if not hasattr(self.classifier, name):
            return None
        found = _call(getattr(self.classifier, name), queries).astype(np.float64)
        found = np.c_[-found, found] if found.ndim == 1 else found
        is_by_pair = name == "decision_function" and getattr(self.classifier, "decision_function_shape", "") == "ovo"
        return (
            found if found.shape == (queries.shape[1], self.people) and not (is_by_pair and self.people > 2) else None
        )

    def _predict(self, queries: Floats) -> Integers:
        choice = _call(self.classifier.predict, queries)
        if choice.shape != (queries.shape[1],) or not np.isin(choice, np.arange(self.people)).all():
            raise ValueError(f"{type(self.classifier).__name__}.predict must give a training label for each row")
        return choice.astype(np.intp)


@dataclass(frozen=True, eq=False)
class FittedProjection:
    """A user's projection as a `Transform` that keeps its first `dims` columns."""

    projection: Any
    dims: int
    code: UserCode

    def apply(self, points: Floats) -> Floats:
        found = _columns(self.projection, _call(self.projection.transform, points), points.shape[1])
        if len(found) < self.dims:
            raise ValueError(f"{type(self.projection).__name__}.transform must give every row as many columns")
        return found[: self.dims]

    def arrays(self) -> dict[str, Array]:
        return save_fitted(self.projection, self.code)


class _UserMethod(Method):
    def __init__(self, code: UserCode, *matching: Axis) -> None:
        self.code = code
        self._parameters = parameter_axes(code.value, METHOD_PREFIX)
        self.axes = (_M_PCA, _SKIP, *matching, *self._parameters)

    def uses_pca(self, config: Configuration) -> bool:
        return bool(config["m_pca"] != "none")

    def resolve(self, point: Point, limits: Limits) -> Point:
        if point["m_pca"] == "none":
            point = {axis: value for axis, value in point.items() if axis != "skip"}
        else:
            count_components(point["m_pca"], point["skip"], limits.rank)
        return super().resolve(point, limits)

    def operations(self, config: Configuration, limits: Limits) -> float:
        return 4e8 + 20.0 * limits.images**2 * min(self.inputs(config, limits), limits.images)

    def _inputs(
        self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration
    ) -> tuple[Integers | None, Floats]:
        """The components that it reads, and the training images as columns."""
        if not self.uses_pca(config):
            return None, training.table.rows.T
        chosen = choose_components(training, pca().components.rank, config, member=0)
        return chosen, pca().coordinates.take(chosen)[0]

    def _new(self, config: Configuration, seed: int) -> Any:
        """An unset `random_state` is the split seed."""
        piece, arguments = self.code.value, copy.deepcopy(config.arguments(METHOD_PREFIX))
        settings = {} if isinstance(piece, type) or not hasattr(piece, "get_params") else piece.get_params()
        for name in (axis.name.removeprefix(METHOD_PREFIX) for axis in self._parameters):
            if name.rpartition("__")[2] == "random_state" and arguments.get(name, settings.get(name)) is None:
                arguments[name] = seed
        with off_standard_output():
            if isinstance(piece, type):
                return piece(**arguments)
            fresh = copy.deepcopy(piece)
            if settings:
                fresh.set_params(**arguments)
            return fresh


class UserClassifier(_UserMethod):
    """A class with `fit(X, y)` and `predict(X)`."""

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        chosen, points = self._inputs(training, pca, config)
        classifier = self._new(config, training.seed)
        _call(classifier.fit, points, training.class_index.person.astype(np.intp), returns=False)
        return Fit(FittedClassifier(classifier, len(training.class_index.counts), self.code), chosen)

    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Fit:
        return Fit(FittedClassifier(load_fitted(arrays, self.code), len(class_index.counts), self.code))


class UserProjection(_UserMethod, Projection):
    """A class with `fit(X, y)` and `transform(X)`. One fit serves every `dims`, `k` and `metric`."""

    size_axis = "dims"

    def __init__(self, code: UserCode) -> None:
        super().__init__(code, DIMS, K, METRIC)

    def shared_size(self, largest: int | str) -> int | str:
        return "all"

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        chosen, points = self._inputs(training, pca, config)
        projection, labels = self._new(config, training.seed), training.class_index.person.astype(np.intp)
        if hasattr(projection, "fit_transform"):
            rows = _call(projection.fit_transform, points, labels)
        else:
            _call(projection.fit, points, labels, returns=False)
            rows = _call(projection.transform, points)
        gallery = _columns(projection, rows, len(labels))
        dims = len(gallery) if config["dims"] == "all" else config["dims"]
        if dims > len(gallery):
            raise ImpossibleError(f"dims = {dims}", f"dims can be at most {len(gallery)}, as the method gives no more")
        transform = FittedProjection(projection, dims, self.code)
        return Fit(Gallery(gallery[:dims], training.class_index), chosen, transform=transform)

    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Fit:
        transform = FittedProjection(load_fitted(arrays, self.code), len(arrays["points"]), self.code)
        return Fit(Gallery(arrays["points"], class_index), transform=transform)


def _call(function: Callable[..., Any], points: Floats, *labels: Integers, returns: bool = True) -> Array:
    """The user's code gets rows, and a copy: the points are shared, and it may write to its input."""
    with off_standard_output():
        found = function(points.T.copy(), *labels)
    return np.asarray(found.toarray() if hasattr(found, "toarray") else found) if returns else np.empty(0)


def _columns(projection: Any, rows: Array, images: int) -> Floats:
    name = type(projection).__name__
    if rows.ndim != 2 or len(rows) != images or not rows.size or rows.dtype.kind not in "biuf":
        raise ValueError(
            f"{name}.transform must return a row of real numbers for each image; "
            f"for {images} images it returned {rows.dtype} values of the shape {rows.shape}"
        )
    if not np.isfinite(rows).all():
        raise ValueError(f"{name}.transform returned NaN or infinite values")
    return np.ascontiguousarray(rows.T, np.float64)
