"""A user's own classifier, for sweeps that must be slow, fail or crash. It is quick to import."""

import os
import time
from pathlib import Path

import numpy as np


class Moody:
    """Nearest neighbours that nap, and with five neighbours do what the file `mood` says, while that exists."""

    def __init__(self, n_neighbors=1, nap=0.0, mood=""):
        self.n_neighbors, self.nap, self.mood = n_neighbors, nap, mood

    def fit(self, X, y):
        time.sleep(self.nap)
        if self.mood and self.n_neighbors == 5 and Path(self.mood).exists():
            if Path(self.mood).read_text() == "crash":
                os._exit(9)
            raise RuntimeError("not today")
        self.X_, self.y_ = X, y
        return self

    def predict(self, X):
        nearest = np.square(X[:, None] - self.X_).sum(axis=2).argsort(axis=1)[:, : self.n_neighbors]
        return [np.bincount(self.y_[row]).argmax() for row in nearest]
