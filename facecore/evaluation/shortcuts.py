"""Quicker routes to the same predictions, which pay only for some sets of configurations."""

from collections.abc import Sequence
from typing import NamedTuple

from facecore.configuration import Configuration
from facecore.methods import method_of
from facecore.subspace.pca import few_leading

# A PCA of this side takes about as long as this many Cholesky fits.
SMALLEST_SIDE, _FITS_A_PCA = 512, 6


class Shortcuts(NamedTuple):
    """How the fits on one training set are made. By default: one full PCA, and no compiled code."""

    leading: int | None = None  # no fit reads principal components past these
    without_pca: bool = False  # every fit is a regularised LDA on all of them
    compiled: bool = False  # the sweep is large enough to repay loading the compiled search


NO_SHORTCUTS = Shortcuts()


def find_shortcuts(fits: Sequence[Configuration], side: int) -> Shortcuts:
    """For fits that share a training set. `side` is the smaller of its numbers of images and of features."""
    if side < SMALLEST_SIDE:
        return NO_SHORTCUTS
    if len(fits) <= _FITS_A_PCA and all(method_of(fit).is_regularized_lda(fit) for fit in fits):
        return Shortcuts(without_pca=True)
    leading = max(method_of(fit).leading_components(fit) or side for fit in fits)
    return Shortcuts(leading) if few_leading(side, leading) else NO_SHORTCUTS
