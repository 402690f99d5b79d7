"""Computed features, kept on disk under their identity so that every sweep on the data can use them."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facecore.arrays import Array
from facecore.features import FeatureKey
from facecore.pipeline import MATHEMATICS_VERSION
from tracking.store.files import replacing
from tracking.store.privacy import mode_of
from tracking.store.workspace import Workspace

MAX_BYTES = 2 * 10**9
"""For a whole workspace. Past it, the features that were used longest ago are deleted."""


@dataclass(frozen=True, eq=False)
class Features:
    """The features of every image of a data set."""

    rows: Array
    seconds: float  # to compute those of one image


class FeatureCache:
    """It is only a shortcut: whatever cannot be read or written is computed again."""

    def __init__(self, workspace: Workspace, fingerprint: str) -> None:
        self._folder, self._fingerprint = workspace.features, fingerprint
        self._dataset = workspace.dataset(fingerprint)

    def get(self, key: FeatureKey) -> Features | None:
        """The stored features, if any."""
        path = self._path(key)
        with suppress(Exception), np.load(path) as stored:  # a damaged archive raises many kinds
            features = Features(stored["rows"], float(stored["seconds"]))
            if features.rows.shape == tuple(stored["shape"]):  # NumPy checks no checksum if a shape has shrunk
                with suppress(OSError):
                    os.utime(path)
                return features
        return None

    def measure(self, key: FeatureKey) -> int | None:
        """How many values each image has, without reading them."""
        with suppress(Exception), np.load(self._path(key)) as stored:
            return int(stored["shape"][1])
        return None

    def put(self, key: FeatureKey, features: Features) -> None:
        """Store them, unless they alone would pass the bound."""
        if features.rows.nbytes > MAX_BYTES:
            return
        with suppress(OSError):
            self._make_room(MAX_BYTES - features.rows.nbytes)
            with replacing(self._path(key), mode_of(self._dataset)) as stream:
                np.savez(stream, rows=features.rows, seconds=features.seconds, shape=features.rows.shape)

    def _path(self, key: FeatureKey) -> Path:
        identity = hashlib.sha256(json.dumps([*key, MATHEMATICS_VERSION]).encode()).hexdigest()[:24]
        return self._folder / f"{self._fingerprint}-{identity}.npz"

    def _make_room(self, allowed: int) -> None:
        files = [(path.stat(), path) for path in self._folder.glob("*.npz")]
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            allowed -= status.st_size
            if allowed < 0:
                path.unlink(missing_ok=True)
