"""The stages of a trial, and their axes together: features → scale → PCA → projection → classifier."""

from collections.abc import Callable, Iterator
from functools import cache

from facecore.axes import Axis, Choice
from facecore.configuration import BUILT_IN, FEATURES_PREFIX, CodeDigests, Configuration
from facecore.features import FEATURES, FeatureKey, feature_axes
from facecore.methods import METHODS, Limits, Point, find_method
from facecore.subspace.scaling import SCALES
from facecore.user_code import UserCode, registered

MATHEMATICS_VERSION = 1
"""Raise it whenever a built-in stage's predictions change. Stored trials and features are then computed again."""

METHOD = Axis("method", Choice(METHODS), "fisherfaces", "the recognition method", always_named=True)
FEATURE = Axis("features", Choice(FEATURES), "pixels", "the features that are computed from each image")
SCALE = Axis("scale", Choice(SCALES), "none", "how the features are normalised")


class Pipeline:
    """One feature function and one method. `axes` are what they can be given, by name."""

    def __init__(self, method: str, features: str = FEATURE.default, code: CodeDigests = BUILT_IN) -> None:
        self.method, self.code = find_method(method, code.method), code
        self.names = {"method": method, "features": features}
        self._feature_axes = feature_axes(features, code.features)
        self.axes = {axis.name: axis for axis in (SCALE, *self.method.axes, *self._feature_axes)}
        self._defaults = {name: axis.default for name, axis in self.axes.items() if axis.default is not None}
        self._fixed_features = None if self._feature_axes else FeatureKey(features, code.features)

    def resolve(self, point: Point, limits: Callable[[FeatureKey], Limits]) -> Configuration:
        """The configuration with these clean values, and defaults for the rest. Raises ImpossibleError."""
        return self._ordered(self.method.resolve({**self._defaults, **point}, limits(self.feature_key(point))))

    def feature_key(self, point: Point) -> FeatureKey:
        """The feature step with these values."""
        return self._fixed_features or FeatureKey.of(self._ordered({**self._defaults, **point}))

    def _ordered(self, values: Point) -> Configuration:
        return Configuration.of(self.names | {name: values[name] for name in self.axes if name in values}, self.code)


@cache
def built_in_axes() -> tuple[Axis, ...]:
    """Those of every built-in method, then of every built-in feature function."""
    of_methods = [axis for name in METHODS for axis in find_method(name).axes]
    return (METHOD, FEATURE, SCALE, *of_methods, *(axis for name in FEATURES for axis in feature_axes(name)))


def declared_axes(method: str, features: str) -> Iterator[Axis]:
    """The axes of those stages that are built in. It runs none of the user's code."""
    yield from (METHOD, FEATURE, SCALE)
    yield from find_method(method).axes if method in METHODS else ()
    yield from feature_axes(features) if features in FEATURES else ()


def with_new_axes(config: Configuration) -> Configuration:
    """A stored configuration, with the defaults of the axes that its stages have gained since."""
    declared = list(declared_axes(config.method, config.features))
    defaults = {axis.name: axis.default for axis in declared if axis.default is not None and not axis.conditional}
    values = defaults | dict(config)
    of_method = [axis.name for axis in declared if not axis.name.startswith(FEATURES_PREFIX)]
    rest = [name for name in values if name not in of_method]
    order = [*of_method, *(name for name in rest if not name.startswith(FEATURES_PREFIX))]
    order += sorted(name for name in rest if name.startswith(FEATURES_PREFIX))
    return Configuration.of({name: values[name] for name in order if name in values}, config.code)


def code_of(config: Configuration) -> list[UserCode]:
    """The pieces of the user's code that a configuration runs."""
    stages = zip((config.method, config.features), config.code, strict=True)
    return [registered(name, digest) for name, digest in stages if digest is not None]
