"""A user's code that hangs or is slow. It is quick to import."""

import os
import time
from pathlib import Path

from tests.classifiers import Moody


class Stubborn(Moody):
    """Takes `stall` seconds when `n` is 5, in one call that Python cannot interrupt. It notes each fit in `log`."""

    def __init__(self, n=1, nap=0.0, stall=0.0, log=""):
        super().__init__(n, nap)
        self.stall, self.log = stall, log

    def fit(self, X, y):
        if self.log:
            with Path(self.log).open("a") as stream:
                print(self.n_neighbors, os.getpid(), file=stream)
        time.sleep(self.stall * (self.n_neighbors == 5))
        return super().fit(X, y)


def stubborn_features(images, stall=0.0):
    time.sleep(stall)
    return images
