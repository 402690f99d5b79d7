"""The methods as scikit-learn classifiers. A parameter left at None takes the same default as in a sweep."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from facecore.arrays import Array, Floats
from facecore.errors import InputError
from facecore.methods.base import METRIC, SKIP, K
from facecore.methods.projection import BAGGING, BLEND, CONFIDENCE, FUSION, LDA_SHRINKAGE, SHRINKAGE
from facecore.models.model import fit_model, training_limits
from facecore.pipeline import SCALE, Pipeline
from facecore.subspace.pca import with_fixed_signs
from facecore.subspace.training import Decomposition, TrainingSet


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    _method: ClassVar[str] = "fisherfaces"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, names = validate_data(self, X, y)
        check_classification_targets(names)
        self.classes_, labels = np.unique(names, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class. Recognition needs at least two people.")
        params = self.get_params()
        seed = params.pop("random_state", 0)
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        pipeline = Pipeline(self._method)
        point = {axis: pipeline.axes[axis].clean(value) for axis, value in params.items() if value is not None}
        training = TrainingSet(rows, labels, np.arange(len(rows)), point.get("scale", SCALE.default), int(seed))
        bound = training_limits(training, min(len(rows) - 1, rows.shape[1]))
        config, shared = pipeline.resolve(point, lambda _: bound), None
        if pipeline.method.uses_pca(config) and not config.get("bagging"):
            shared = Decomposition(training)
            config = pipeline.resolve(point, lambda _: bound._replace(rank=shared.components.rank))
        self.model_ = fit_model(training, config, shared)
        self.mean_ = training.scaler.mean
        return self

    def predict(self, X: ArrayLike) -> Array:
        rows = self._checked(X)
        predicted: Array = self.classes_[self.model_.predict(rows)]
        return predicted

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "model_")
        rows: Array = validate_data(self, X, reset=False)
        return rows


class _Subspace(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Classifier):  # type: ignore[misc]
    """A classifier that also gives its subspace."""

    def transform(self, X: ArrayLike) -> Floats:
        rows = self._checked(X)
        signs = np.sign(np.einsum("ij,ij->i", self.components_, self.model_.members[0].matrix))
        coordinates: Floats = self.model_.transform(rows) * signs
        return coordinates

    @property
    def components_(self) -> Floats:
        """The directions as rows (m, d), in the space of the scaled images."""
        return with_fixed_signs(self.model_.members[0].matrix)

    @property
    def _n_features_out(self) -> int:
        return len(self.model_.members[0].matrix)


class Eigenfaces(_Subspace):
    """Nearest neighbours among the `m_pca` principal components that follow the first `skip`."""

    _method = "eigenfaces"

    def __init__(
        self,
        m_pca: int | str | None = None,
        *,
        k: int = K.default,
        metric: str = METRIC.default,
        scale: str = SCALE.default,
        skip: int = SKIP.default,
    ) -> None:
        _store(self, locals())


class Fisherfaces(_Subspace):
    """Nearest neighbours along `m_lda` Fisher directions, found among `m_pca` principal components."""

    def __init__(
        self,
        m_pca: int | str | None = None,
        m_lda: int | None = None,
        *,
        k: int = K.default,
        metric: str = METRIC.default,
        scale: str = SCALE.default,
        skip: int = SKIP.default,
        shrinkage: float = SHRINKAGE.default,
    ) -> None:
        _store(self, locals())


class LDA(_Subspace):
    """Fisher directions among all the features, with the singular S_W shrunk towards the identity."""

    _method = "lda"

    def __init__(
        self,
        m_lda: int | None = None,
        *,
        shrinkage: float = LDA_SHRINKAGE.default,
        k: int = K.default,
        metric: str = METRIC.default,
        scale: str = SCALE.default,
    ) -> None:
        _store(self, locals())


class Blend(_Subspace):
    """Orthogonal directions between PCA (`blend` = 0) and LDA (`blend` = 1)."""

    _method = "blend"

    def __init__(
        self,
        m_pca: int | str | None = None,
        m_lda: int | None = None,
        *,
        blend: float = BLEND.default,
        k: int = K.default,
        metric: str = METRIC.default,
        scale: str = SCALE.default,
        skip: int = SKIP.default,
        shrinkage: float = SHRINKAGE.default,
    ) -> None:
        _store(self, locals())


class ClassSubspace(_Classifier):
    """`m_pca` components for each person. The smallest reconstruction error wins."""

    _method = "class_subspace"

    def __init__(self, m_pca: int | str | None = None, *, scale: str = SCALE.default) -> None:
        _store(self, locals())


class FisherEnsemble(_Classifier):
    """A committee of Fisherfaces on random subspaces, on bags, or both.

    With `random_state` set to a split seed, its members are those of a sweep on that seed.
    """

    def __init__(
        self,
        m_pca: int | str | None = None,
        m_lda: int | None = None,
        *,
        members: int = 30,
        randomness: float = 0.5,
        bagging: bool = BAGGING.default,
        fusion: str = FUSION.default,
        confidence: str = CONFIDENCE.default,
        k: int = K.default,
        metric: str = METRIC.default,
        scale: str = SCALE.default,
        skip: int = SKIP.default,
        shrinkage: float = SHRINKAGE.default,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        _store(self, locals())


def _store(estimator: _Classifier, arguments: dict[str, Any]) -> None:
    """scikit-learn reads each constructor argument back from the attribute of its name."""
    for name in estimator._get_param_names():
        setattr(estimator, name, arguments[name])
