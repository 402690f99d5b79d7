"""Fisher's discriminant as a c×c eigenproblem.

In principal coordinates the total scatter S_T is diagonal and S_W = S_T − S_B. With shrinkage s,

    S_W′ = (1−s)·S_W + s·(tr S_W / M)·I = T − (1−s)·S_B,   where T = (1−s)·S_T + s·(tr S_W / M)·I

is diagonal too. Whitened by T, the directions are the eigenvectors of S_B = CCᵀ, found from CᵀC.
"""

import numpy as np

from facecore.arrays import Floats
from facecore.subspace.pca import descending_eigh

# The share of the total scatter below which a within-class scatter counts as none.
WITHIN_FLOOR = 1e-9
_BETWEEN_FLOOR = 1e-12


def ridge_of(total_trace: float, between_trace: float, shrinkage: float, dimensions: int) -> float:
    """s · tr S_W / M: what shrinkage adds to the diagonal. `dimensions` is M."""
    return shrinkage * max(total_trace - between_trace, WITHIN_FLOOR * total_trace) / dimensions


def shrunk_total(total: Floats, between: Floats, shrinkage: float, dimensions: int) -> Floats:
    """The diagonal of T, from that of S_T (M,) and C (M, c). `dimensions` is the M of tr S_W / M."""
    if not shrinkage:
        return total
    return (1 - shrinkage) * total + ridge_of(
        total.sum(), np.einsum("ij,ij->", between, between), shrinkage, dimensions
    )


def fisher_directions(total: Floats, between: Floats, shrinkage: float, count: int) -> Floats:
    """The best `count` directions as rows (count, M), scaled so that W S_W′ Wᵀ = I.

    `total` is the diagonal of T. A direction that separates nobody is left at zero.
    """
    whitener = 1 / np.sqrt(total)
    whitened = between * whitener[:, None]
    if between.shape[1] <= len(between):
        return fisher_weights(whitened.T @ whitened, shrinkage, count) @ (whitened.T * whitener)
    return fisher_weights(whitened @ whitened.T, shrinkage, count, of_means=False) * whitener


def fisher_weights(products: Floats, shrinkage: float, count: int, of_means: bool = True) -> Floats:
    """The best directions as weights (count, c) on the columns of T⁻¹C, from CᵀT⁻¹C.

    If not `of_means`, `products` is the whitened S_B, and the weights are on the whitened coordinates.
    """
    values, vectors = descending_eigh(products)
    useful = min(count, np.count_nonzero(values > _BETWEEN_FLOOR * max(values[0], 1)))
    values = values[:useful]
    squared_length = np.maximum(1 - (1 - shrinkage) * values, WITHIN_FLOOR) * (values if of_means else 1)
    weights = np.zeros((count, len(products)))
    weights[:useful] = vectors[:useful] / np.sqrt(squared_length)[:, None]
    return weights


def fisher_basis(total: Floats, between: Floats, shrinkage: float) -> Floats | None:
    """All c − 1 directions up to a rotation, for a caller that reads only lengths and angles.

    Any c − 1 of the whitened class means span them, and a Cholesky factor makes those orthonormal under S_W′ in a
    fifth of the eigenproblem's time. None where that is ill-conditioned.
    """
    from scipy.linalg.lapack import dpotrf, dtrtri

    means = between / total[:, None]
    products = between.T @ means
    factor, failed = dpotrf(products[:-1, :-1] - (1 - shrinkage) * (products[:-1] @ products[:-1].T), lower=True)
    if failed:
        return None
    inverse: Floats = dtrtri(factor, lower=True)[0]
    return inverse @ means[:, :-1].T if np.abs(inverse).max() < 1e3 else None
