"""The methods as scikit-learn classifiers. A parameter left at None takes the same default as in a sweep."""

import numpy as np

from facecore.methods.base import METRIC, SKIP, K
from facecore.methods.projection import BAGGING, BLEND, CONFIDENCE, FUSION, LDA_SHRINKAGE, SHRINKAGE
from facecore.models.classifier import MethodClassifier, SubspaceClassifier, store_parameters
from facecore.pipeline import SCALE


class Eigenfaces(SubspaceClassifier):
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
        store_parameters(self, locals())


class Fisherfaces(SubspaceClassifier):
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
        store_parameters(self, locals())


class LDA(SubspaceClassifier):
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
        store_parameters(self, locals())


class Blend(SubspaceClassifier):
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
        store_parameters(self, locals())


class ClassSubspace(MethodClassifier):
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
        store_parameters(self, locals())


class FisherEnsemble(MethodClassifier):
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
        store_parameters(self, locals())
