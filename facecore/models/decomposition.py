"""PCA and scatter ranks as tools for looking at any numeric table."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from facecore.arrays import Floats
from facecore.axes import Choice
from facecore.methods.base import M_PCA, count_components
from facecore.subspace.pca import ROUTES, DataMatrix, is_nonzero, with_fixed_signs
from facecore.subspace.scaling import fit_scaler
from facecore.subspace.training import Decomposition, TrainingSet


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Principal component analysis, from the Gram matrix or the covariance matrix.

    Parameters
    ----------
    m_pca : int, default=None
        How many components are kept. None keeps all that are not zero.
    route : {"auto", "gram", "covariance"}, default="auto"
        Which matrix is decomposed: n_samples or n_features on a side. "auto" takes the smaller.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The mean of the training samples.
    components_ : ndarray of shape (m_pca, n_features)
        The principal axes: for faces, the eigenfaces.
    eigenvalues_ : ndarray of shape (m_pca,)
        Of the scatter matrix, which is not divided by n_samples − 1.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (m_pca,)
        As in scikit-learn.
    rank_ : int
        How many eigenvalues are not zero.
    spectrum_ : ndarray
        Every eigenvalue that the route found, rounding noise included.

    Examples
    --------
    >>> import facecore
    >>> faces = facecore.load_dataset()
    >>> facecore.PCA(m_pca=20).fit_transform(faces.X).shape
    (400, 20)
    """

    def __init__(self, m_pca: int | None = None, *, route: str = "auto") -> None:
        self.m_pca = m_pca
        self.route = route

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit on samples X (n_samples, n_features). y is ignored."""
        scaler, rows = fit_scaler(validate_data(self, X, ensure_min_samples=2), "none")
        table = DataMatrix(rows, Choice(ROUTES).clean("route", self.route))
        components = table.pca()
        count = _count(self.m_pca, components.rank)
        self.mean_, self.spectrum_, self.rank_ = scaler.mean, components.spectrum, components.rank
        self.components_ = with_fixed_signs(table.over_features(components.loadings[:count]))
        self.eigenvalues_ = components.eigenvalues[:count]
        self.explained_variance_ = self.eigenvalues_ / (len(rows) - 1)
        self.explained_variance_ratio_ = self.eigenvalues_ / components.eigenvalues.sum()
        self._n_features_out = count
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The coordinates of the samples, of shape (n_samples, m_pca)."""
        check_is_fitted(self)
        coordinates: Floats = (validate_data(self, X, reset=False) - self.mean_) @ self.components_.T
        return coordinates

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The samples that have these coordinates."""
        check_is_fitted(self)
        rows: Floats = check_array(X) @ self.components_ + self.mean_
        return rows

    def reconstruct(self, X: ArrayLike, m_pca: int | None = None, *, smallest: bool = False) -> Floats:
        """Rebuild rows, seen or unseen, from the `m_pca` largest or smallest of the kept components."""
        coordinates = np.array(self.transform(X))
        dropped = len(self.components_) - _count(m_pca, len(self.components_))
        coordinates[:, slice(dropped) if smallest else slice(len(self.components_) - dropped, None)] = 0
        return self.inverse_transform(coordinates)


def scatter_ranks(X: ArrayLike, y: ArrayLike, m_pca: int | None = None) -> tuple[int, int]:
    """The ranks of S_B and S_W, among the first `m_pca` principal components or all of them."""
    rows, names = check_X_y(X, y)
    training = TrainingSet(rows, np.unique(names, return_inverse=True)[1], np.arange(len(rows)), "none", seed=0)
    decomposition = Decomposition(training)
    chosen = np.arange(_count(m_pca, decomposition.components.rank))
    # Whitened, S_T = I and S_W = I − S_B, so both ranks follow from the eigenvalues of S_B.
    whitened = decomposition.between.take(chosen)[0] / np.sqrt(decomposition.components.eigenvalues[chosen, None])
    values = np.linalg.svd(whitened, compute_uv=False) ** 2
    noise_scale = decomposition.components.eigenvalues[0] / decomposition.components.eigenvalues[chosen[-1]]
    collapsed = ~is_nonzero(1 - values, min(noise_scale, 1e6), len(rows))
    return int(is_nonzero(values, 1.0, len(rows)).sum()), len(chosen) - int(collapsed.sum())


def _count(m_pca: int | None, available: int) -> int:
    return count_components("all" if m_pca is None else M_PCA.clean(m_pca), 0, available)
