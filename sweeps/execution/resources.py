"""How many workers this machine can hold."""

from collections.abc import Collection
from typing import NamedTuple

from facecore.data.limits import memory_limit, require_memory
from facecore.features import PIXELS, FeatureKey
from facecore.threads import usable_cores
from sweeps.execution.sweep_data import SweepData

_BASE_BYTES = 150 * 2**20
_CACHE_BYTES = 512 * 2**20


class Needs(NamedTuple):
    """The memory that a sweep takes, and the workers that fit."""

    worker_bytes: int
    cache_bytes: int
    data_bytes: int  # of the features that are held at once
    object_bytes: int  # for Ray's object store
    local_workers: int  # as many as the cores and the memory allow


def measure_needs(sweep_data: SweepData, features: Collection[FeatureKey], is_local: bool) -> Needs:
    """A local sweep that not even one worker could hold is refused."""
    working = max(sweep_data.working_bytes(key) for key in features)
    sizes = [sweep_data.feature_bytes(key) for key in features]
    data = min(sum(sizes), sweep_data.feature_budget + max(sizes)) + sweep_data.faces.values.nbytes * (
        PIXELS not in features
    )
    if is_local:
        require_memory(working + data, f"Fitting {len(sweep_data.faces.y):,} images of {sweep_data.faces.name}")
    room = memory_limit() - 2 * data
    cache = int(min(_CACHE_BYTES, max(2**25, room / (4 * usable_cores())))) if is_local else _CACHE_BYTES
    worker = _BASE_BYTES + max(working, cache + working // 2)
    workers = max(1, min(usable_cores(), int(0.8 * room / worker)))
    return Needs(worker, cache, data, int(1.1 * data) + (workers + 2) * 2**26, workers)
