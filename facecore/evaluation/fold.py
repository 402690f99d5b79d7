"""One training and test set, with the work that all its configurations share."""

from collections.abc import Hashable, MutableMapping
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.clock import cpu_seconds
from facecore.configuration import Configuration
from facecore.evaluation.shortcuts import NO_SHORTCUTS, Shortcuts
from facecore.evaluation.splits import Split
from facecore.evaluation.verification import Roles
from facecore.matching.class_index import index_classes
from facecore.methods import method_of
from facecore.methods.base import Matcher
from facecore.subspace.training import Decomposition, Discriminants, TrainingSet


class ProjectedFit(NamedTuple):
    """A fitted matcher and the test images in its space."""

    matcher: Matcher
    queries: Floats
    seconds: tuple[float, float]  # to fit and to predict, without what `Fold.shared_seconds` counts


class _View:
    """A decomposition with the test images in its coordinates."""

    def __init__(
        self, decomposition: Decomposition, training: TrainingSet, inputs: Floats, leading: int | None
    ) -> None:
        self.decomposition, self.leading = decomposition, leading
        components = decomposition.components
        self.test = components.project(inputs)
        images = len(training.images) + inputs.shape[1]
        self.nbytes = 2 * components.loadings.nbytes + 8 * images * (components.rank + components.loadings.shape[1])


class Fold:
    """`cache` may be shared between folds with different keys, and may drop entries at any time.

    With `background` images, everything is fitted on those, and the training images are only enrolled.
    """

    def __init__(
        self,
        X: Array,
        labels: Integers,
        split: Split,
        scale: str,
        seed: int,
        cache: MutableMapping[Hashable, Any] | None = None,
        key: Hashable = None,
        background: Integers | None = None,
    ) -> None:
        self.training = TrainingSet(X, labels, split.train if background is None else background, scale, seed)
        self.roles, self._enrolled, projected = Roles.of(labels, split), None, split.test
        if background is not None:
            self._enrolled, order, _ = index_classes(labels[split.train])
            projected = np.r_[split.train[order], split.test]
        started = cpu_seconds()
        self._test_rows = self.training.scaler.apply(X[projected])
        self._scaling_seconds = cpu_seconds() - started
        self._cache, self._key = {} if cache is None else cache, key
        self._last: tuple[Configuration, int, ProjectedFit] | None = None
        images, dimensions = self.training.table.rows.shape
        self.nbytes = 8 * (images + len(projected)) * (dimensions + min(images, dimensions))

    def keep_only_pca(self) -> None:
        """Free the scaled images where the Gram matrix stands for them. Methods without a PCA need them."""
        if self.training.gram_seconds():
            inputs, _ = self._inputs
            self.training.table.keep_only_gram()
            self._test_rows = np.empty((0, 0))
            self.nbytes = inputs.nbytes + self.training.table.gram.nbytes

    def shared_seconds(self, config: Configuration, shortcuts: Shortcuts = NO_SHORTCUTS) -> tuple[float, float]:
        """The stages that all members of an ensemble share, to fit and to predict."""
        fit, predict = self.training.seconds, self._scaling_seconds
        if method_of(config).uses_pca(config):
            fit, predict = fit + self.training.gram_seconds(), predict + self._inputs[1]
            if not config.get("bagging"):
                fit += self._view(config, None, shortcuts).decomposition.seconds
        return fit, predict

    def fit_and_project(
        self, config: Configuration, member: int = 0, shortcuts: Shortcuts = NO_SHORTCUTS
    ) -> ProjectedFit:
        """Fit one model and project the test images. Asking for the same one twice in a row is free."""
        member = member if config.get("bagging") or config.get("randomness") else 0
        if self._last is None or self._last[:2] != (config, member):
            self._last = config, member, self._fit_and_project(config, member, shortcuts)
        return self._last[2]

    def _fit_and_project(self, config: Configuration, member: int, shortcuts: Shortcuts) -> ProjectedFit:
        method = method_of(config)
        bag = member if config.get("bagging") else None
        view = self._view(config, bag, shortcuts) if method.uses_pca(config) else None
        clock = cpu_seconds if config.code.method is None else perf_counter  # theirs may use other threads, or a GPU
        started = clock() - (view.decomposition.coordinates.seconds if view else 0.0)
        fit = method.fit(
            self.training, lambda: (view or self._view(config, None, NO_SHORTCUTS)).decomposition, config, member
        )
        # Coordinates are made for the first fit that reads them, and count for every one.
        fit_seconds = clock() - (view.decomposition.coordinates.seconds if view else 0.0) - started
        if view is None or fit.components is None:
            queries, predict_seconds = self._test_rows.T, 0.0
        else:
            queries, predict_seconds = view.test.take(fit.components)
            if bag is not None or not member:
                fit_seconds += view.decomposition.coordinates.take(fit.components[-1:])[1]
        started = clock()
        if fit.directions is not None:
            queries = fit.directions @ queries
        if fit.transform is not None:
            queries = fit.transform.apply(queries)
        if view is not None and config.get("bagging"):
            fit_seconds += view.decomposition.seconds
        elif member:
            predict_seconds = 0.0  # the first member has counted the shared projection
        matcher = fit.matcher
        if self._enrolled is not None:
            gallery, queries = np.hsplit(queries, [len(self._enrolled.person)])
            matcher = method.enrol(gallery, self._enrolled, config)
        return ProjectedFit(matcher, queries, (fit_seconds, predict_seconds + clock() - started))

    @cached_property
    def _inputs(self) -> tuple[Floats, float]:
        started = cpu_seconds()
        return self.training.table.inputs(self._test_rows), cpu_seconds() - started

    def _view(self, config: Configuration, bag: int | None, shortcuts: Shortcuts) -> _View:
        training, leading = self.training, shortcuts.leading
        without_pca = shortcuts.without_pca and training.regularized[0] is not None
        key = self._key, (config.method, config["shrinkage"]) if without_pca else bag
        view: _View | None = self._cache.get(key)
        if view is not None and view.leading is not None and (leading is None or leading > view.leading):
            view = leading = None  # a search that has outgrown one partial PCA may outgrow the next
        if view is None:
            stand_in = Discriminants.of(training, config) if without_pca else None
            decomposition = stand_in or Decomposition(training, bag, leading)
            view = self._cache[key] = _View(decomposition, training, self._inputs[0], leading)
        return view
