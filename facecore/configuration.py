"""One point of the search space."""

import json
from typing import Any, Literal, NamedTuple


class Configuration(NamedTuple):
    """Every axis but the split seed. An axis that the method ignores is None."""

    method: str
    features: str = "pixels"
    scale: str = "none"
    m_pca: int | Literal["all"] | None = None
    skip: int | None = None
    m_lda: int | None = None
    shrinkage: float | None = None
    blend: float | None = None
    k: int | None = None
    metric: str | None = None
    members: int | None = None
    randomness: float | None = None
    bagging: bool | None = None
    fusion: str | None = None
    confidence: str | None = None
    own: str | None = None  # an outside classifier's parameters, as JSON so that the tuple can be hashed

    @property
    def is_ensemble(self) -> bool:
        return self.fusion is not None

    @property
    def own_params(self) -> dict[str, Any]:
        return json.loads(self.own) if self.own else {}

    def params(self) -> dict[str, Any]:
        """The axes that matter to this configuration, by name."""
        named = {axis: value for axis, value in zip(AXES, self, strict=False) if value is not None}
        return named | self.own_params if self.own else named


AXES = Configuration._fields[:-1]
