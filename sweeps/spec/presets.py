"""Specs that come with facesweep. Their ranges follow the size of the data."""

from collections.abc import Callable
from typing import Any, NamedTuple

from facecore.features import FEATURES
from facecore.methods import Limits

Spaces = list[dict[str, Any]]


class Preset(NamedTuple):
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


PRESETS = {
    "demo": Preset({"run": {"workers": "all"}}, _demo),
    "auto": Preset({"search": {"race": True}}, _auto),
}
