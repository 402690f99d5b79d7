"""One configuration, fitted: a path of length one that can be kept."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.evaluation.shortcuts import find_shortcuts
from facecore.matching.class_index import ClassIndex, index_classes
from facecore.matching.fusion import Committee, Rule
from facecore.matching.neighbors import Gallery
from facecore.methods import Limits, method_of
from facecore.methods.base import METRIC, K, Matcher, Transform
from facecore.subspace.scaling import Scaler
from facecore.subspace.training import Decomposition, Discriminants, TrainingSet

_IMAGES_AT_ONCE = 2048


class Member(NamedTuple):
    """Its points are transform(matrix · inputs − offset); an empty matrix passes the inputs through."""

    matrix: Floats
    offset: Floats
    matcher: Matcher
    transform: Transform | None

    def points(self, inputs: Floats) -> Floats:
        """The images (d, n) in this member's space."""
        points = self.matrix @ inputs - self.offset[:, None] if self.matrix.size else inputs
        return points if self.transform is None else self.transform.apply(points)


class Identification(NamedTuple):
    """What a model makes of n images."""

    labels: Integers  # (n,)
    confidence: Floats  # (n,) of that label, from 0 to 1
    runner_up: Floats  # (n,) the highest confidence of any other label
    closest: Integers  # (n,) the training image of that label that lies nearest


@dataclass(frozen=True, eq=False)
class Model:
    """It maps rows of features to labels."""

    config: Configuration
    scaler: Scaler
    basis: Floats  # if not empty, inputs are products with these rows: smaller for a large ensemble
    members: list[Member]
    reference: Gallery  # every training image, in the first member's space
    labels: Integers  # of the class index's people
    images: Integers  # at the class index's places

    def transform(self, X: Array) -> Floats:
        """The rows in the first member's space."""
        return self.members[0].points(self._inputs(X)).T

    def predict(self, X: Array) -> Integers:
        """The label of each row."""
        return self.labels[self._committee(self._inputs(X)).prediction(self._rule)]

    def identify(self, X: Array) -> Identification:
        """The label of each row, with its scores and its nearest training image."""
        inputs = self._inputs(X)
        committee = self._committee(inputs)
        person = committee.prediction(self._rule)
        place = self.reference.closest_image(self.members[0].points(inputs), person, self._metric)
        shares, named = committee.closeness, (person, np.arange(len(person)))
        confidence, shares[named] = shares[named], 0
        return Identification(self.labels[person], confidence, shares.max(axis=0), self.images[place])

    def scores(self, X: Array) -> Floats:
        """(n, people) in the order of `labels`: the verification scores, as a sweep has them."""
        return self._mean_scores(X, [member.matcher for member in self.members], self._metric)

    def cosines(self, X: Array) -> Floats:
        """(n, people) in the order of `labels`: the cosine to each person's nearest image. It has no unit."""
        matchers = [member.matcher for member in self.members]
        return self._mean_scores(X, matchers if isinstance(matchers[0], Gallery) else [self.reference], "cosine")

    def enrolling(self, X: Array, labels: Integers, images: Integers) -> "Model":
        """The same subspace, with the people of the rows `images` in place of those that it was fitted on."""
        class_index, order, people = index_classes(labels[images])
        inputs, method = self._inputs(X[images[order]]), method_of(self.config)
        members = [
            member._replace(matcher=method.enrol(member.points(inputs), class_index, self.config))
            for member in self.members
        ]
        reference = Gallery(members[0].points(inputs), class_index)
        return replace(self, members=members, reference=reference, labels=people, images=images[order])

    def arrays(self) -> dict[str, Array]:
        """What `from_arrays` needs."""
        arrays: dict[str, Array] = {"mean": self.scaler.mean, "weight": self.scaler.weight, "basis": self.basis}
        reference = np.empty(0) if self.reference is self.members[0].matcher else self.reference.points  # stored once
        arrays |= {"reference": reference, "counts": self.reference.class_index.counts}
        arrays |= {"labels": self.labels, "images": self.images}
        for number, member in enumerate(self.members):
            named = {"matrix": member.matrix, "offset": member.offset} | member.matcher.arrays()
            named |= member.transform.arrays() if member.transform else {}
            arrays |= {f"{number}.{name}": array for name, array in named.items()}
        return arrays

    @classmethod
    def from_arrays(cls, config: Configuration, arrays: Mapping[str, Array]) -> "Model":
        """The model that `arrays` were taken from."""
        class_index, method = ClassIndex(arrays["counts"]), method_of(config)
        by_member: dict[str, dict[str, Array]] = {}
        for key, array in arrays.items():
            number, _, name = key.rpartition(".")
            by_member.setdefault(number, {})[name] = array
        members = [
            Member(named["matrix"], named["offset"], fit.matcher, fit.transform)
            for named in (by_member[str(number)] for number in range(config.get("members", 1)))
            for fit in [method.restore(named, class_index)]
        ]
        scaler = Scaler(config.scale, arrays["mean"], arrays["weight"])
        if arrays["reference"].size or not isinstance(reference := members[0].matcher, Gallery):
            reference = Gallery(arrays["reference"], class_index)
        return cls(config, scaler, arrays["basis"], members, reference, arrays["labels"], arrays["images"])

    @property
    def _rule(self) -> Rule:
        return self.config.get("fusion", "majority"), self.config.get("confidence")

    @property
    def _metric(self) -> str:
        return str(self.config.get("metric", METRIC.default))

    def _inputs(self, X: Array) -> Floats:
        scaled = self.scaler.apply(X).T
        return self.basis @ scaled if self.basis.size else scaled

    def _mean_scores(self, X: Array, matchers: list[Matcher], metric: str) -> Floats:
        inputs, total = self._inputs(X), np.zeros((len(X), len(self.labels)))
        for member, matcher in zip(self.members, matchers, strict=True):
            for start in range(0, len(X), _IMAGES_AT_ONCE):
                points = member.points(inputs[:, (block := slice(start, start + _IMAGES_AT_ONCE))])
                total[block] += next(matcher.scores(points, np.array([len(points)]), metric))
        return total / len(matchers)

    def _committee(self, inputs: Floats) -> Committee:
        committee = Committee([self._rule])
        for member in self.members:
            points = member.points(inputs)
            committee.add(
                member.matcher.member_scores(points, len(points), self.config.get("k", K.default), self._metric)
            )
        return committee


def training_limits(training: TrainingSet, rank: int) -> Limits:
    """What this training set can support, given its rank."""
    images, dimensions = training.table.rows.shape
    return Limits(images, len(training.labels), int(training.class_index.counts[-1]), dimensions, rank)


def check_limits(training: TrainingSet, config: Configuration) -> None:
    """Raise ImpossibleError if the configuration was resolved for other images, and these are too few."""
    method, varying = method_of(config), int(training.table.rows.any(axis=0).sum())
    rank = min(len(training.images) - 1, varying)
    defaults = {axis.name: axis.default for axis in method.axes if axis.default is not None}
    method.resolve(defaults | dict(config), training_limits(training, rank))


def fit_model(training: TrainingSet, config: Configuration, shared: Decomposition | None = None) -> Model:
    """`shared` is the training set's own PCA, if the caller has made it."""
    method, table = method_of(config), training.table
    leading, without_pca, _ = find_shortcuts([config], min(table.shape))

    @cache
    def whole() -> Decomposition:
        stand_in = Discriminants.of(training, config) if without_pca and shared is None else shared
        return stand_in or Decomposition(training, None, leading)

    members = []
    for number in range(config.get("members", 1)):
        pca = cache(partial(Decomposition, training, number, leading)) if config.get("bagging") else whole
        fit = method.fit(training, pca, config, number)
        matrix, offset = np.empty((0, 0)), np.empty(0)
        if fit.components is not None:
            components = pca().components
            matrix, offset = components.loadings[fit.components], components.offset[fit.components]
            if fit.directions is not None:
                matrix, offset = fit.directions @ matrix, fit.directions @ offset
            matrix = table.over_inputs(components, matrix)
        members.append(Member(matrix, offset, fit.matcher, fit.transform))
    first = members[0]
    if isinstance(first.matcher, Gallery) and not config.get("bagging"):
        reference = first.matcher
    else:
        by_gram = table.by_gram and method.uses_pca(config)
        reference = Gallery(first.points(table.gram if by_gram else table.rows.T), training.class_index)
    keeps_basis = table.by_gram and len(members) * len(first.matrix) > len(table.rows)
    if method.uses_pca(config) and not keeps_basis:
        members = [member._replace(matrix=table.over_features(member.matrix)) for member in members]
    basis = table.rows if keeps_basis else np.empty((0, 0))
    return Model(config, training.scaler, basis, members, reference, training.labels, training.images)
