"""The usual baselines as scikit-learn classifiers. They predict what a sweep predicts."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags

from facecore.methods.base import DIMS, METRIC, K
from facecore.methods.collaborative import RIDGE
from facecore.methods.kernel import BANDWIDTH
from facecore.methods.locality import NEIGHBORS
from facecore.methods.null_space import NoNullSpaceError
from facecore.methods.projection import LDA_SHRINKAGE, SHRINKAGE
from facecore.models.classifier import MethodClassifier, SubspaceClassifier, store_parameters
from facecore.models.estimators import LDA
from facecore.pipeline import SCALE


class Centroid(MethodClassifier):
    """The person whose mean training image is nearest.

    Parameters
    ----------
    metric : {"euclidean", "cosine", "manhattan"}, default="euclidean"
        The distance to a mean.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        How the features are normalised.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The people.
    mean_ : ndarray of shape (n_features,)
        The training mean, which the scaling subtracts.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y, train=5, seed=0)
    >>> model = facecore.Centroid().fit(faces.X[train], faces.y[train])
    >>> model.score(faces.X[test], faces.y[test]) > 0.8
    True
    """

    _method = "centroid"

    def __init__(self, *, metric: str = METRIC.default, scale: str = SCALE.default) -> None:
        store_parameters(self, locals())


class NullLDA(SubspaceClassifier):
    """Nearest neighbours in the null space of the within-class scatter, inside the span of the training images.

    With no more features than n_samples − n_classes there is no null space, and it is ordinary LDA.

    Parameters
    ----------
    m_lda : int, default=None
        How many directions are kept. None keeps all, at most n_classes − 1.
    k : int, default=1
        How many nearest training images vote.
    metric : {"euclidean", "cosine", "manhattan", "mahalanobis"}, default="euclidean"
        The distance in the subspace.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        How the features are normalised.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The people.
    components_ : ndarray of shape (n_components, n_features)
        The directions, in the space of the scaled images.
    mean_ : ndarray of shape (n_features,)
        The training mean, which the scaling subtracts.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y, train=5, seed=0)
    >>> model = facecore.NullLDA(scale="unit").fit(faces.X[train], faces.y[train])
    >>> model.score(faces.X[test], faces.y[test]) > 0.8
    True
    """

    _method = "null_lda"

    def __init__(
        self, m_lda: int | None = None, *, k: int = K.default, metric: str = METRIC.default, scale: str = SCALE.default
    ) -> None:
        store_parameters(self, locals())

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on images as rows, and their people."""
        try:
            return super().fit(X, y)
        except NoNullSpaceError:
            ordinary = LDA(shrinkage=0, **self.get_params()).fit(X, y)
        self.__dict__.update({name: value for name, value in vars(ordinary).items() if name.endswith("_")})
        return self


class KernelFisher(MethodClassifier):
    """Nearest neighbours along Fisher directions in the feature space of the RBF kernel exp(−γ·‖x − y‖²).

    Parameters
    ----------
    m_lda : int, default=None
        How many directions are kept. None keeps all, at most n_classes − 1.
    gamma : float, default=None
        γ, on the scaled images. None takes it from `bandwidth`.
    bandwidth : float, default=1.0
        1/√γ, as a multiple of the root mean square distance between the training images.
    shrinkage : float, default=0.1
        How far the within-class scatter is shrunk towards the identity: above 0, and up to 1.
    k : int, default=1
        How many nearest training images vote.
    metric : {"euclidean", "cosine", "manhattan", "mahalanobis"}, default="euclidean"
        The distance in the subspace.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        How the features are normalised.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The people.
    mean_ : ndarray of shape (n_features,)
        The training mean, which the scaling subtracts.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y, train=5, seed=0)
    >>> model = facecore.KernelFisher(bandwidth=2).fit(faces.X[train], faces.y[train])
    >>> model.score(faces.X[test], faces.y[test]) > 0.8
    True
    """

    _method = "kernel_fisher"

    def __init__(
        self,
        m_lda: int | None = None,
        *,
        gamma: float | None = None,
        bandwidth: float = BANDWIDTH.default,
        shrinkage: float = LDA_SHRINKAGE.default,
        k: int = K.default,
        metric: str = METRIC.default,
        scale: str = SCALE.default,
    ) -> None:
        store_parameters(self, locals())


class LPP(SubspaceClassifier):
    """Nearest neighbours after a locality preserving projection (Laplacianfaces).

    Parameters
    ----------
    m_pca : int or "all", default=None
        How many principal components it is fitted on. None is a third of n_samples, or all with shrinkage.
    dims : int or "all", default="all"
        How many directions are kept.
    neighbors : int or "class", default=5
        How many nearest images each is joined to in the graph. "class" joins the images of each person.
    shrinkage : float, default=0.0
        How far the constraint XDXᵀ is shrunk towards the identity, from 0 to 1.
    k : int, default=1
        How many nearest training images vote.
    metric : {"euclidean", "cosine", "manhattan", "mahalanobis"}, default="euclidean"
        The distance in the subspace.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        How the features are normalised.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The people.
    components_ : ndarray of shape (n_components, n_features)
        The directions, in the space of the scaled images.
    mean_ : ndarray of shape (n_features,)
        The training mean, which the scaling subtracts.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y, train=5, seed=0)
    >>> model = facecore.LPP(dims=39, neighbors="class").fit(faces.X[train], faces.y[train])
    >>> model.score(faces.X[test], faces.y[test]) > 0.8
    True
    """

    _method = "lpp"

    def __init__(
        self,
        m_pca: int | str | None = None,
        dims: int | str = DIMS.default,
        *,
        neighbors: int | str = NEIGHBORS.default,
        shrinkage: float = SHRINKAGE.default,
        k: int = K.default,
        metric: str = METRIC.default,
        scale: str = SCALE.default,
    ) -> None:
        store_parameters(self, locals())


class CRC(MethodClassifier):
    """Collaborative representation: the person whose share of a ridge regression rebuilds the image best.

    Parameters
    ----------
    ridge : float, default=0.01
        The penalty on the coefficients. The images have unit length.
    scale : {"none", "pixel", "image", "unit"}, default="none"
        How the features are normalised.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The people.
    mean_ : ndarray of shape (n_features,)
        The training mean, which the scaling subtracts.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> train, test = facecore.split(faces.y, train=5, seed=0)
    >>> model = facecore.CRC(ridge=0.01).fit(faces.X[train], faces.y[train])
    >>> model.score(faces.X[test], faces.y[test]) > 0.8
    True
    """

    _method = "crc"

    def __init__(self, ridge: float = RIDGE.default, *, scale: str = SCALE.default) -> None:
        store_parameters(self, locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on points in a plane, where any person's images rebuild any other's
        return tags
