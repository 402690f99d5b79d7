"""Any scikit-learn classifier, named as package.module:Class, on the shared PCA projection."""

import importlib
import inspect
import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from types import ModuleType
from typing import Any

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.errors import InputError, nearest_name
from facecore.matching.class_index import ClassIndex
from facecore.matching.fusion import MemberScores
from facecore.methods.base import Fit, Limits, Matcher, Method, Point, choose_components, count_components
from facecore.subspace.training import Decomposition, TrainingSet

_SHARED_AXES = ("method", "split_seed", "features", "scale", "m_pca", "skip")


@dataclass(frozen=True, eq=False)
class FittedClassifier:
    classifier: Any
    people: int

    def predict_path(self, queries: Floats, sizes: Integers, ks: Integers, metric: str) -> tuple[Integers, Floats]:
        started = perf_counter()
        return self._predict(queries)[None, None], np.array([perf_counter() - started])

    def member_scores(self, queries: Floats, size: int, k: int, metric: str) -> MemberScores:
        from scipy.special import softmax

        choice = self._predict(queries)
        confidence = np.eye(self.people)[choice]
        if hasattr(self.classifier, "predict_proba"):
            confidence = self.classifier.predict_proba(queries.T)
        elif hasattr(self.classifier, "decision_function"):
            margins = self.classifier.decision_function(queries.T)
            margins = np.c_[-margins, margins] if margins.ndim == 1 else margins
            if margins.shape == confidence.shape:  # one-against-one margins are not per person
                confidence = softmax(margins, axis=1)
        return MemberScores(choice, choice[None], confidence.T)

    def arrays(self) -> dict[str, Array]:
        import skops.io

        return {"classifier": np.frombuffer(skops.io.dumps(self.classifier), np.uint8)}

    def _predict(self, queries: Floats) -> Integers:
        choice = np.asarray(self.classifier.predict(queries.T.copy()))
        if choice.shape != (queries.shape[1],) or not np.isin(choice, np.arange(self.people)).all():
            raise ValueError(f"{type(self.classifier).__name__}.predict must give a training label for each row")
        return choice.astype(np.intp)


def home_folder(module: ModuleType) -> str | None:
    """The folder that a top-level module was imported from, unless it is an installed one."""
    place = next(iter(vars(module).get("__path__", ())), None) or vars(module).get("__file__")
    return (
        str(Path(place).parent) if place and not {"site-packages", "dist-packages"} & set(Path(place).parts) else None
    )


class UserClassifier(Method):
    def __init__(self, name: str) -> None:
        self.module, _, class_name = name.partition(":")
        try:
            module = importlib.import_module(self.module)
        except Exception as error:
            raise InputError(
                f"method = {name!r}: importing {self.module} failed ({type(error).__name__}: {error}). "
                "Install it, or put its file beside the spec."
            ) from error
        if not hasattr(module, class_name):
            classes = [key for key, value in vars(module).items() if isinstance(value, type)]
            raise InputError(f"method = {name!r}: there is no such class. {nearest_name(class_name, classes)}")
        self._class = getattr(module, class_name)
        self.folder = home_folder(sys.modules[self.module.partition(".")[0]])
        if not all(hasattr(self._class, part) for part in ("fit", "predict")):
            raise InputError(f"method = {name!r} is no classifier. Name a class with fit and predict.")
        arguments = inspect.signature(self._class).parameters.values()
        self._parameters = [own.name for own in arguments if own.kind not in (own.VAR_KEYWORD, own.VAR_POSITIONAL)]
        self.own_axes = tuple(axis for axis in self._parameters if axis not in _SHARED_AXES)
        self.axes = ("m_pca", "skip", *self.own_axes)

    def resolve(self, point: Point, limits: Limits) -> Configuration:
        m_pca, skip = point.get("m_pca", "all"), point.get("skip", 0)
        count_components(m_pca, skip, limits.rank)
        own = json.dumps({axis: point[axis] for axis in self.own_axes if axis in point}, sort_keys=True)
        features, scale = point.get("features", "pixels"), point.get("scale", "none")
        return Configuration(point["method"], features, scale, m_pca, skip, own=own)

    def fit(self, training: TrainingSet, pca: Callable[[], Decomposition], config: Configuration, member: int) -> Fit:
        chosen = choose_components(training, pca().components.rank, config, member)
        seeded = {"random_state": training.seed} if "random_state" in self._parameters else {}
        classifier = self._class(**(seeded | config.own_params))
        # A copy, because the coordinates are shared and a classifier may write to its input.
        classifier.fit(pca().coordinates.take(chosen)[0].T.copy(), training.class_index.person.astype(np.intp))
        return Fit(FittedClassifier(classifier, len(training.class_index.counts)), chosen)

    def restore(self, arrays: Mapping[str, Array], class_index: ClassIndex) -> Matcher:
        import skops.io

        stored = arrays["classifier"].tobytes()
        packages = {"sklearn", "numpy", "scipy", self.module.partition(".")[0]}
        types = skops.io.get_untrusted_types(data=stored)
        if foreign := [name for name in types if name.partition(".")[0] not in packages]:
            raise InputError(f"The saved classifier holds {', '.join(foreign)}, from outside {self.module}.")
        return FittedClassifier(skops.io.loads(stored, trusted=types), len(class_index.counts))

    def operations(self, config: Configuration, limits: Limits) -> float:
        return 4e8 + 20.0 * limits.images**2 * self.size(config, limits)
