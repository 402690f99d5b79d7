"""A user's code that hangs or is slow. It is quick to import."""

import ctypes
import os
import sys
import threading
import time
from pathlib import Path

from tests.classifiers import Moody


class Stubborn(Moody):
    """Takes `stall` seconds when `n` is 5, over 100 without letting other threads run. `log` notes each trial."""

    def __init__(self, n=1, nap=0.0, stall=0.0, log=""):
        super().__init__(n, nap)
        self.stall, self.log = stall, log

    def fit(self, X, y):
        is_a_trial = "pytest" not in sys.modules or threading.current_thread() is not threading.main_thread()
        if self.log and is_a_trial:  # and not the winner's model
            with Path(self.log).open("a") as stream:
                print(self.n_neighbors, os.getpid(), file=stream)
        if self.n_neighbors == 5:
            ctypes.PyDLL(None).sleep(self.stall) if self.stall > 100 else time.sleep(self.stall)
        return super().fit(X, y)


def stubborn_features(images, stall=0.0):
    time.sleep(stall)
    return images


class Sociable(Stubborn):
    """Slow until `log` shows that so many processes have fitted it, however long they take to come."""

    def __init__(self, company=0, log=""):
        super().__init__(log=log)
        self.company = company

    def fit(self, X, y):
        super().fit(X, y)
        if self.log and len(set(Path(self.log).read_text().splitlines())) < self.company:
            time.sleep(2)
        return self
