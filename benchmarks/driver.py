"""How many cores one driver can feed: real Ray actors answer `surface`'s tasks with recorded results, at once.

The tasks are cut as for 128 cores. Several actors keep a result waiting for the driver at all times. They share this
machine with it, so the figure errs on the low side.
"""

import json
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import sweeps
from benchmarks.headline import SURFACE, SURFACE_TRIALS
from benchmarks.setting import SCRATCH, Row, public_set
from facecore.matching.distances import SQUARES
from facecore.matching.path_search import load_search
from sweeps.execution import ray_driver
from sweeps.execution.executor import Executor
from sweeps.execution.launcher import local_ray
from sweeps.execution.pool import Pool
from sweeps.execution.scheduler import Scheduler
from sweeps.execution.worker import Worker

_WIDTH, _ACTORS = 128, 4


def driver() -> Iterator[Row]:
    """In a process of its own, which Ray takes over."""
    found = json.loads(subprocess.check_output([sys.executable, "-m", "benchmarks.driver", SCRATCH / "driver"]))
    computing = f"one core computes {SURFACE_TRIALS / found['computing']:,.0f} trials/s"
    for what, target in (("unlogged", "128 cores"), ("logged", "")):
        ours = f"{found['computing'] / found[what]:.1f} cores: {SURFACE_TRIALS / found[what]:,.0f} trials/s"
        yield Row(f"what one driver feeds on `surface`, {what}", ours, computing, target=target)


def _sweep(folder: Path, **options: Any) -> None:
    with patch.object(Executor, "width", lambda _: _WIDTH):
        sweeps.run({}, [*SURFACE, "run.report=false"], data=public_set("face.mat"), dir=folder, quiet=True, **options)


def _record(folder: Path) -> float:
    """Store every task's pickled outcome. Returns the processor seconds that computing them took."""
    outcomes, seconds, run = {}, [], Worker.run

    def recording(worker: Worker, task: Any, *arguments: Any, **options: Any) -> Any:
        started = time.thread_time()
        outcome = run(worker, task, *arguments, **options)
        outcomes[task.fold_key.seed, int(task.paths[0].ids[0])] = pickle.dumps(outcome)
        seconds.append(time.thread_time() - started)
        return outcome

    load_search(5, SQUARES)  # loading it is no part of computing
    with patch.object(Worker, "run", recording):
        _sweep(folder / "recorded", workers=0, tracking=False)
    (folder / "outcomes").write_bytes(pickle.dumps(outcomes))
    return sum(seconds)


def _replay(folder: Path, name: str, tracking: bool) -> float:
    """Seconds from the first task until every trial is on disk, or until every run is logged as well."""

    class Replaying:
        def start(self, shipment: Any) -> None:
            import sweeps.execution.worker  # noqa: F401

            self.outcomes = pickle.loads((folder / "outcomes").read_bytes())

        def run(self, step: str, task: bytes, features: Any) -> bytes:
            asked = pickle.loads(task)
            return self.outcomes[asked.fold_key.seed, int(asked.paths[0].ids[0])]

    marks, hand_out, close = {}, Executor._hand_out, Scheduler.close

    def timed_hand_out(executor: Executor, pool: Pool) -> None:
        if marks or pool.ready == _ACTORS:
            marks.setdefault("first", time.perf_counter())
            hand_out(executor, pool)

    def timed_close(scheduler: Scheduler) -> None:
        close(scheduler)
        marks["stored"] = time.perf_counter()

    with (
        patch.object(ray_driver, "actor_class", lambda: Replaying),
        patch.object(Executor, "_hand_out", timed_hand_out),
        patch.object(Scheduler, "close", timed_close),
    ):
        _sweep(folder / name, workers=_ACTORS, tracking=tracking)
    return (time.perf_counter() if tracking else marks["stored"]) - marks["first"]


def _measure(folder: Path) -> dict[str, float]:
    found = {"computing": _record(folder)}
    with local_ray(_ACTORS, 2**28):
        found["unlogged"] = sorted(_replay(folder, f"unlogged{turn}", False) for turn in range(3))[1]
        return found | {"logged": _replay(folder, "logged", True)}


if __name__ == "__main__":
    print(json.dumps(_measure(Path(sys.argv[1]))))
