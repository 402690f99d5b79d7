"""Computing one kind of features, in ranges of images, for the jobs that wait for them."""

from collections.abc import Sequence

import numpy as np

from facecore.features import FeatureKey
from facecore.features.extraction import chunk_size
from sweeps.execution.job import Job
from sweeps.execution.sweep_data import SweepData
from sweeps.execution.worker import FeatureTask, Task
from tracking.store.batch import Batch
from tracking.store.features import Features

_TASK_SECONDS = 0.5


class FeatureJob:
    """Its tasks read the pixels."""

    def __init__(self, key: FeatureKey, waiting: Sequence[Job], sweep_data: SweepData, workers: int) -> None:
        self.key, self.waiting, self.features = key, waiting, sweep_data.pixels
        (images, pixels), seconds = sweep_data.faces.values.shape, sweep_data.feature_seconds(key)
        chunk = chunk_size(pixels)
        step = chunk * max(1, -(-images // chunk) // max(workers, int(seconds / _TASK_SECONDS)))
        shape = sweep_data.faces.image_shape
        self._tasks = [FeatureTask(key, range(at, min(at + step, images)), shape) for at in range(0, images, step)]
        self.seconds = seconds / len(self._tasks)  # expected, of one task
        self._parts: dict[int, Features] = {}
        self.ids, self.seed = [row for job in waiting for row in job.ids], waiting[0].seed  # of the trials that wait
        self.spent = 0.0  # seconds, by its finished tasks
        self.crashes = 0
        self.is_withdrawn = False

    @property
    def runs_user_code(self) -> bool:
        """Whether its tasks could crash or hang through no fault of ours."""
        return self.key.digest is not None

    def tasks(self) -> list[FeatureTask]:
        """One for each range of images."""
        return self._tasks

    def accept(self, task: FeatureTask, part: Features) -> Features | None:
        """All the features, once this was the last part. Raises ValueError if the parts differ in width."""
        self._parts[task.images.start] = part
        if len(self._parts) < len(self._tasks):
            return None
        self.is_withdrawn, parts = True, [self._parts.pop(start) for start in sorted(self._parts)]
        if len({part.rows.shape[1] for part in parts}) > 1:
            raise ValueError(f"{self.key.name} must give every image the same number of values")
        seconds = np.average([part.seconds for part in parts], weights=[len(part.rows) for part in parts])
        return Features(np.concatenate([part.rows for part in parts]), float(seconds))

    def failure(self, cause: str, traceback: str = "") -> Batch:
        """Every trial that waits for these features fails with them."""
        return Batch.join([job.failure(cause, traceback) for job in self.waiting])


AnyJob = Job | FeatureJob
AnyTask = Task | FeatureTask
