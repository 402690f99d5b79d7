"""The study's sweeps. Their ranges follow the size of the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from facecore.data import Dataset
from facecore.evaluation.protocol import SplitProtocol
from facecore.matching.fusion import FUSIONS
from facecore.methods import Limits
from sweeps.spec.presets import Spaces, steps
from tracking.analysis.results import Results

SCALES = ["none", "pixel"]
TRAINING_SHARES = {f"train-{percent}": percent / 100 for percent in (70, 80, 90)}
MEMBERS = 30
_MOST_BLEND_COMPONENTS, _MOST_BLEND_DIRECTIONS = 100, 12  # each direction is an optimisation of its own


@dataclass(frozen=True)
class Plan:
    """The study's spaces, for data with these limits."""

    limits: Limits

    @property
    def most_components(self) -> int:
        """With more, the within-class scatter is singular."""
        return max(1, min(self.limits.rank, self.limits.images - self.limits.people))

    @property
    def single(self) -> dict[str, Any]:
        """The Fisherface model that the ensembles are held against. It is fixed beforehand, not chosen."""
        return {"scale": "pixel", "m_pca": self._components(0.385)}

    @property
    def ensembles(self) -> dict[str, dict[str, Any]]:
        """The axes of each kind of ensemble."""
        wider = self.single | {"m_pca": self._components(0.5)}
        return {
            "bagging": self.single | {"bagging": True, "randomness": 0.0},
            "random subspaces": wider | {"bagging": False, "randomness": 0.45},
            "both": wider | {"bagging": True, "randomness": 0.6},
        }

    def spaces(self) -> dict[str, Spaces]:
        """By the sweep's name."""
        limits, most = self.limits, self.most_components
        directions = min(limits.people - 1, most)
        sizes = sorted({*steps(1, min(20, limits.rank), 11), *steps(1, limits.rank, 40)})
        blend_size = min(self.single["m_pca"], _MOST_BLEND_COMPONENTS)
        blend_directions = min(directions, blend_size, _MOST_BLEND_DIRECTIONS)
        tenths = (np.arange(11) / 10).tolist()
        return {
            "eigenfaces": [
                {"method": "eigenfaces", "scale": SCALES, "m_pca": sizes, "k": steps(1, min(10, limits.images), 10)}
            ],
            "class-subspace": [
                {
                    "method": "class_subspace",
                    "scale": SCALES,
                    "m_pca": steps(1, min(limits.fewest, limits.dimensions) - 1, 15),
                }
            ],
            "lda": [{"method": "lda", "scale": SCALES, "shrinkage": [0.01, 0.03, 0.1, 0.3, 0.6, 0.9]}],
            "fisherfaces": [
                {
                    "scale": SCALES,
                    "m_pca": steps(min(directions + 1, most // 2), most, 27),
                    "m_lda": steps(1, directions, 26),
                }
            ],
            "blend": [
                {"method": "blend", "scale": "pixel", "m_pca": blend_size, "blend": [0.0, 0.2, *tenths[4:]]}
                | {"m_lda": sorted({max(1, blend_directions // part) for part in (3, 1)})}
            ],
            "ensembles": [
                self.single,
                *(
                    kind | {"members": steps(1, MEMBERS, MEMBERS), "fusion": list(FUSIONS)}
                    for kind in self.ensembles.values()
                ),
            ],
            "randomness": [
                {"scale": "pixel", "m_pca": steps(most // 5, most * 2 // 3, 6), "randomness": tenths, "members": 20}
            ],
        }

    def _components(self, share: float) -> int:
        """Never fewer than the directions to be found, where the data allows."""
        return min(self.most_components, max(self.limits.people - 1, round(share * self.most_components)))


@dataclass(frozen=True)
class Study:
    """The study's data and its finished sweeps."""

    faces: Dataset
    protocol: SplitProtocol
    plan: Plan
    sweeps: dict[str, Results]
    skipped: dict[str, str]  # why a sweep is not among them

    @property
    def seeds(self) -> list[int]:
        """The split seeds that all its sweeps share."""
        return self.sweeps["eigenfaces"].manifest.seeds
