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
from facecore.evaluation.shortcuts import find_shortcuts
from facecore.methods.base import METRIC, SKIP, K
from facecore.methods.projection import BAGGING, BLEND, CONFIDENCE, FUSION, LDA_SHRINKAGE, SHRINKAGE
from facecore.models.model import fit_model, training_limits
from facecore.pipeline import SCALE, Pipeline
from facecore.subspace.pca import with_fixed_signs
from facecore.subspace.training import Decomposition, TrainingSet


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    _method: ClassVar[str] = "fisherfaces"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on samples X (n_samples, n_features) with labels y (n_samples,)."""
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
        leading, without_pca, _ = find_shortcuts([config], min(rows.shape))
        has_full_rank = without_pca and training.regularized[0] is not None
        if pipeline.method.uses_pca(config) and not config.get("bagging") and not has_full_rank:
            shared = Decomposition(training, None, leading)
            if shared.components.rank != leading:  # then it is the true rank, which the defaults follow
                config = pipeline.resolve(point, lambda _: bound._replace(rank=shared.components.rank))
        self.model_ = fit_model(training, config, shared)
        self.mean_ = training.scaler.mean
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The label of each sample."""
        rows = self._checked(X)
        predicted: Array = self.classes_[self.model_.predict(rows)]
        return predicted

    def decision_function(self, X: ArrayLike) -> Floats:
        """Scores (n_samples, n_classes): minus the distance to each class, or the cosine; an ensemble's mean.

        Where a vote overrules the nearest class, the predicted one's score is raised just above it. With two classes
        the shape is (n_samples,): the second's score less the first's.
        """
        rows = self._checked(X)
        scores = self.model_.scores(rows)[:, np.argsort(self.model_.labels)]
        overruled = np.flatnonzero((predicted := self.model_.predict(rows)) != scores.argmax(axis=1))
        scores[overruled, predicted[overruled]] = np.nextafter(scores[overruled].max(axis=1), np.inf)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "model_")
        rows: Array = validate_data(self, X, reset=False)
        return rows


class _Subspace(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Classifier):  # type: ignore[misc]
    """A classifier that also gives its subspace."""

    def transform(self, X: ArrayLike) -> Floats:
        """The samples in the subspace, of shape (n_samples, n_directions)."""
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
    """Nearest neighbours among the principal components.

    Parameters
    ----------
    m_pca : int or "all", default=None
        How many principal components are kept. None keeps all.
    k : int, default=1
        How many neighbours vote. A tie goes to the closest.
    metric : {"euclidean", "cosine", "manhattan", "mahalanobis"}, default="euclidean"
        The distance in the subspace.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        Besides centring: standardise each feature, standardise each sample, or give each sample unit length.
    skip : int, default=0
        How many leading components are dropped first.

    Attributes
    ----------
    components_ : ndarray of shape (n_directions, n_features)
        The directions of the subspace.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    mean_ : ndarray of shape (n_features,)
        The mean of the training samples.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y)
    >>> model = facecore.Eigenfaces(m_pca=40).fit(faces.X[train], faces.y[train])
    >>> round(model.score(faces.X[test], faces.y[test]), 2)
    0.99
    """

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
    """Nearest neighbours along LDA's directions, found among the principal components.

    Parameters
    ----------
    m_pca : int or "all", default=None
        How many principal components are kept. None keeps about (n_samples − n_classes) / 3, or all with shrinkage.
    m_lda : int, default=None
        How many discriminant directions are kept. None keeps n_classes − 1.
    k : int, default=1
        How many neighbours vote. A tie goes to the closest.
    metric : {"euclidean", "cosine", "manhattan", "mahalanobis"}, default="euclidean"
        The distance in the subspace.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        Besides centring: standardise each feature, standardise each sample, or give each sample unit length.
    skip : int, default=0
        How many leading components are dropped first.
    shrinkage : float, default=0.0
        From 0 to 1: how far the within-class scatter is shrunk towards the identity.

    Attributes
    ----------
    components_ : ndarray of shape (n_directions, n_features)
        The directions of the subspace.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    mean_ : ndarray of shape (n_features,)
        The mean of the training samples.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y)
    >>> model = facecore.Fisherfaces(m_pca=80, metric="cosine").fit(faces.X[train], faces.y[train])
    >>> round(model.score(faces.X[test], faces.y[test]), 2)
    0.97
    """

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
    """Regularised LDA on all the features, followed by nearest neighbours.

    Parameters
    ----------
    m_lda : int, default=None
        How many discriminant directions are kept. None keeps n_classes − 1.
    shrinkage : float, default=0.1
        From 0 to 1: how far the within-class scatter is shrunk towards the identity.
    k : int, default=1
        How many neighbours vote. A tie goes to the closest.
    metric : {"euclidean", "cosine", "manhattan", "mahalanobis"}, default="euclidean"
        The distance in the subspace.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        Besides centring: standardise each feature, standardise each sample, or give each sample unit length.

    Attributes
    ----------
    components_ : ndarray of shape (n_directions, n_features)
        The directions of the subspace.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    mean_ : ndarray of shape (n_features,)
        The mean of the training samples.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y)
    >>> model = facecore.LDA(shrinkage=0.3).fit(faces.X[train], faces.y[train])
    >>> round(model.score(faces.X[test], faces.y[test]), 2)
    0.97
    """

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
    """Orthogonal directions between PCA's and LDA's, followed by nearest neighbours.

    Parameters
    ----------
    m_pca : int or "all", default=None
        How many principal components are kept. None keeps about (n_samples − n_classes) / 3, or all with shrinkage.
    m_lda : int, default=None
        How many discriminant directions are kept. None keeps n_classes − 1.
    blend : float, default=0.5
        From 0 (variance, as in PCA) to 1 (class separation, as in LDA).
    k : int, default=1
        How many neighbours vote. A tie goes to the closest.
    metric : {"euclidean", "cosine", "manhattan", "mahalanobis"}, default="euclidean"
        The distance in the subspace.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        Besides centring: standardise each feature, standardise each sample, or give each sample unit length.
    skip : int, default=0
        How many leading components are dropped first.
    shrinkage : float, default=0.0
        From 0 to 1: how far the within-class scatter is shrunk towards the identity.

    Attributes
    ----------
    components_ : ndarray of shape (n_directions, n_features)
        The directions of the subspace.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    mean_ : ndarray of shape (n_features,)
        The mean of the training samples.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y)
    >>> model = facecore.Blend(m_pca=30, m_lda=8, blend=0.8).fit(faces.X[train], faces.y[train])
    >>> round(model.score(faces.X[test], faces.y[test]), 2)
    0.94
    """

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
    """A PCA for each class. The smallest reconstruction error wins.

    Parameters
    ----------
    m_pca : int or "all", default=None
        How many components each class has. None takes the most that the smallest class allows, up to 10.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        Besides centring: standardise each feature, standardise each sample, or give each sample unit length.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    mean_ : ndarray of shape (n_features,)
        The mean of the training samples.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y)
    >>> model = facecore.ClassSubspace(m_pca=4).fit(faces.X[train], faces.y[train])
    >>> round(model.score(faces.X[test], faces.y[test]), 2)
    0.97
    """

    _method = "class_subspace"

    def __init__(self, m_pca: int | str | None = None, *, scale: str = SCALE.default) -> None:
        _store(self, locals())


class FisherEnsemble(_Classifier):
    """An ensemble of Fisherfaces on random subspaces, on bootstrap samples, or both.

    Parameters
    ----------
    m_pca : int or "all", default=None
        How many principal components are kept. None keeps about (n_samples − n_classes) / 3, or all with shrinkage.
    m_lda : int, default=None
        How many discriminant directions are kept. None keeps n_classes − 1.
    members : int, default=30
        How many models are fitted.
    randomness : float, default=0.5
        The share of a member's components that is drawn at random.
    bagging : bool, default=False
        Whether each member is fitted on a bootstrap sample of each class.
    fusion : {"majority", "sum", "max", "product"}, default="majority"
        How the members are combined.
    confidence : {"distance", "votes"}, default="distance"
        What a member's scores come from, unless the fusion is by majority.
    k : int, default=1
        How many neighbours vote. A tie goes to the closest.
    metric : {"euclidean", "cosine", "manhattan", "mahalanobis"}, default="euclidean"
        The distance in the subspace.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        Besides centring: standardise each feature, standardise each sample, or give each sample unit length.
    skip : int, default=0
        How many leading components are dropped first.
    shrinkage : float, default=0.0
        From 0 to 1: how far the within-class scatter is shrunk towards the identity.
    random_state : int, RandomState or None, default=0
        Set to a split seed, it gives the members of a sweep on that seed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    mean_ : ndarray of shape (n_features,)
        The mean of the training samples.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y)
    >>> model = facecore.FisherEnsemble(m_pca=100, members=10).fit(faces.X[train], faces.y[train])
    >>> round(model.score(faces.X[test], faces.y[test]), 2)
    0.98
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
