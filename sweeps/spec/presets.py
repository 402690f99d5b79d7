"""Specs that come with facesweep. Their ranges follow the size of the data."""

from collections.abc import Callable
from typing import Any, NamedTuple

from facecore.features import FEATURES
from facecore.methods import Limits

Spaces = list[dict[str, Any]]


class Preset(NamedTuple):
    """A spec whose spaces follow the size of the data."""

    sections: dict[str, Any]
    spaces: Callable[[Limits, bool], Spaces]  # from the pixels' limits, and whether they are images


def steps(low: int, high: int, count: int) -> list[int]:
    """Up to `count` evenly spread whole numbers from low (or high, if that is less) to high."""
    low = max(1, min(low, high))
    return sorted({round(low + (max(high, 1) - low) * place / (count - 1)) for place in range(count)})


def _demo(limits: Limits, has_images: bool) -> Spaces:
    directions = min(limits.people - 1, limits.rank)
    largest = min(limits.rank, (limits.images - limits.people) * 5 // 6) or limits.rank
    return [
        {
            "method": ["fisherfaces", "eigenfaces"],
            "scale": ["none", "pixel"],
            "m_pca": steps(min(directions + 1, largest // 2), largest, 9),
            "m_lda": steps(directions // 8, directions, 6),
            "k": [1, 3],
            "metric": ["euclidean", "cosine"],
        }
    ]


def _auto(limits: Limits, has_images: bool) -> Spaces:
    shared = {"features": list(FEATURES) if has_images else "pixels", "scale": ["none", "pixel"]}
    if limits.images == limits.people:  # no discriminant can be fitted
        return [shared | {"method": "eigenfaces", "metric": ["euclidean", "cosine", "manhattan"]}]
    single = {
        "m_pca": [max(1, limits.rank // 2), "all"],
        "shrinkage": [0.02, 0.1, 0.4],
        "metric": ["euclidean", "cosine"],
    }
    ensemble = {"m_pca": max(1, limits.rank * 2 // 3), "shrinkage": 0.1, "metric": "cosine"}
    return [shared | single, shared | ensemble | {"members": 15, "randomness": 0.7, "fusion": "sum"}]


def _baselines(limits: Limits, has_images: bool) -> Spaces:
    directions, within_rank = min(limits.people - 1, limits.rank), min(limits.rank, limits.images - limits.people)
    metric = ["euclidean", "cosine"]
    m_lda = steps(directions // 4, directions, 4)
    cuts = steps(min(directions, within_rank // 2), max(within_rank * 2 // 3, min(directions, within_rank)), 4)
    blend_cut = min(cuts[-1], max(100, cuts[0]))
    spaces: Spaces = [
        {"method": "centroid", "metric": metric},
        {"method": "eigenfaces", "m_pca": _doubling(limits.rank), "skip": [0, 3], "metric": metric},
        {"method": "class_subspace", "m_pca": steps(1, min(limits.fewest - 1, limits.dimensions // 2, 20), 6)},
        {"method": "fisherfaces", "m_pca": cuts, "m_lda": sorted({*m_lda, min(cuts[0], directions)}), "metric": metric},
        {"method": "lda", "m_lda": m_lda, "shrinkage": [0.01, 0.05, 0.2, 0.6], "metric": metric},
        {"method": "null_lda", "m_lda": m_lda, "metric": metric},
        # Each of its directions is an optimisation of its own.
        {
            "method": "blend",
            "m_pca": blend_cut,
            "m_lda": steps(m_lda[0], min(directions, blend_cut, 40), 4),
            "blend": [0.9, 1.0],
            "metric": metric,
        },
        {"method": "kernel_fisher", "bandwidth": [1, 2, 4], "shrinkage": [0.01, 0.1], "m_lda": m_lda, "metric": metric},
        {
            "method": "lpp",
            "neighbors": [min(3, limits.images - 1), "class"],
            "m_pca": sorted({max(cuts[0], min(directions, limits.rank)), *cuts[-1:]}),
            "dims": m_lda,
            "metric": metric,
        },
        {"method": "crc", "ridge": [0.0001, 0.001, 0.01, 0.1, 1.0]},
    ]
    return [space | {"scale": "unit" if has_images else "pixel"} for space in spaces]


def _doubling(most: int) -> list[int]:
    return sorted({max(1, (most - 3) // 2**halvings) for halvings in range(5)} | {max(1, most)})


PRESETS = {
    "demo": Preset({"run": {"workers": "all"}}, _demo),
    "auto": Preset({"search": {"race": True}}, _auto),
    "baselines": Preset({}, _baselines),
}
