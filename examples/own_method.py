"""A feature function and a projection of one's own. own_method.toml sweeps them."""

import numpy as np


def gradients(images, cell=4, bins=8):
    """Histograms of gradient directions in squares of `cell` pixels. Its keyword parameters are axes."""
    down, across = np.gradient(images, axis=(1, 2))
    direction = (np.arctan2(down, across) % np.pi / np.pi * bins).astype(int) % bins
    votes = np.hypot(down, across)[..., None] * (direction[..., None] == np.arange(bins))
    count, rows, columns = len(images), images.shape[1] // cell, images.shape[2] // cell
    cells = votes[:, : rows * cell, : columns * cell].reshape(count, rows, cell, columns, cell, bins).sum(axis=(2, 4))
    return np.sqrt(cells / (cells.sum(axis=3, keepdims=True) + 1e-9))


class MaximumMargin:
    """The maximum margin criterion (Li, Jiang and Zhang 2006): the leading eigenvectors of S_B − weight · S_W.

    It has `transform` and no `predict`, so facesweep follows it with nearest neighbours. The best direction comes
    first, since `dims` keeps the first columns.
    """

    def __init__(self, weight=1.0):
        self.weight = weight

    def fit(self, X, y):
        means = np.array([X[y == person].mean(axis=0) for person in range(y.max() + 1)])[y]
        between, within = means - X.mean(axis=0), X - means
        _, vectors = np.linalg.eigh(between.T @ between - self.weight * within.T @ within)
        self.components_ = vectors[:, ::-1].T
        return self

    def transform(self, X):
        return X @ self.components_.T
