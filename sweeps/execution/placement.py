"""Where work is done soonest: on the caller's thread, on several threads, in plain processes, or on Ray."""

import time
from collections.abc import Sequence

from facecore.evaluation.paths import EnsemblePath
from sweeps.execution.job import Job
from sweeps.execution.resources import Needs

# What more cores must save before Ray is used unasked: to start it, and to use one that an earlier sweep has left.
_RAY_START_SECONDS, _RAY_REUSE_SECONDS = 3.0, 0.3
MOST_WITHOUT_RAY = 4
# Threads start at once, but share the interpreter's lock, which some of our work holds.
_THREAD_SECONDS, _TELLING_SECONDS, _THREAD_EFFICIENCY = 0.1, 0.3, 0.8
# Fits this short are hundreds of brief array calls, for which threads would only trade that lock.
_TINY_MEMBER_SECONDS, _TINY_FIT_SECONDS = 0.003, 0.0006
# What processes must save: they start, make their folds anew, and may load the compiled search. Each copies the data.
_PROCESS_START_SECONDS, _COMPILED_START_SECONDS = 0.5, 2.5
_MOST_COPIED_BYTES = 2**27


class Placement:
    """Decides from the estimated seconds of the work that is left, corrected by how long tasks have really taken."""

    def __init__(self, needs: Needs, has_user_code: bool) -> None:
        self.cores = 1  # that may be used without Ray
        self._ray_cores, self._may_copy_data = needs.local_workers, needs.data_bytes < _MOST_COPIED_BYTES
        self._suits_threads, self._compiles = not has_user_code, False
        self._expected = self._measured = 0.3  # it starts from trust in the estimates
        self._cpu_seconds = self._wall_seconds = 0.0  # of this process, since threads began
        self._clocks = time.process_time(), time.monotonic()

    def allow(self, cores: int) -> None:
        """Let up to so many cores work without Ray."""
        self.cores = min(cores, MOST_WITHOUT_RAY)

    def note_jobs(self, jobs: Sequence[Job]) -> None:
        """These are about to run."""
        tiny = sum(job.seconds for job in jobs if _has_tiny_fits(job))
        self._suits_threads &= 2 * tiny <= sum(job.seconds for job in jobs)
        self._compiles |= any(path.shortcuts.compiled for job in jobs for path in job.paths)

    def note_time(self, expected: float, measured: float) -> None:
        """Of a task that ran without Ray."""
        self._expected, self._measured = self._expected + expected, self._measured + measured

    def note_threads(self) -> None:
        """They begin now."""
        self._clocks = time.process_time(), time.monotonic()

    def note_thread_time(self, expected: float, measured: float) -> None:
        """Of a task that ran on a thread. It counts by processor time: Ray is no remedy for a machine that is busy."""
        before, self._cpu_seconds = self._cpu_seconds, time.process_time() - self._clocks[0]
        self._wall_seconds = time.monotonic() - self._clocks[1]
        self.note_time(expected, min(measured, self._cpu_seconds - before))

    def repays_threads(self, seconds: float) -> bool:
        """Whether several threads beat one."""
        return self._suits_threads and self.cores > 1 and seconds > _THREAD_SECONDS

    def repays_processes(self, seconds: float) -> bool:
        """Whether a process for each core beats that, going by how many cores the threads have kept busy."""
        if self._suits_threads and self._wall_seconds < _TELLING_SECONDS:
            return False
        busy = self._cpu_seconds / self._wall_seconds if self._suits_threads else 1
        saved = self._corrected(seconds) * (1 / max(busy, 1) - 1 / self.cores)
        loads = self._compiles and self._suits_threads
        return self._may_copy_data and saved > (_COMPILED_START_SECONDS if loads else _PROCESS_START_SECONDS)

    def repays_ray(self, seconds: float, is_up: bool) -> bool:
        """Whether an actor for each core beats them all."""
        width = self.cores if self._suits_threads or self._may_copy_data else 1
        on_ray = (1 if self._may_copy_data or width == 1 else _THREAD_EFFICIENCY) / self._ray_cores
        return self._corrected(seconds) * (1 / width - on_ray) > (_RAY_REUSE_SECONDS if is_up else _RAY_START_SECONDS)

    def _corrected(self, seconds: float) -> float:
        return seconds * self._measured / self._expected


def _has_tiny_fits(job: Job) -> bool:
    return job.seconds < sum(
        _TINY_MEMBER_SECONDS * max(path.members) if isinstance(path, EnsemblePath) else _TINY_FIT_SECONDS
        for path in job.paths
    )
