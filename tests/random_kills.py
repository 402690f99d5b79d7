"""Kill a sweep's driver at random moments, and check that nothing is lost or doubled.

python -m tests.random_kills 50
"""

import os
import random
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.commands import SAMPLERS, assert_logged_once, facesweep, finish, predictions, start, write_slow_spec
from tracking.mlflow import keep_mlflow_quiet
from tracking.store.batch import open_batch


def is_writing(workspace):
    return any(workspace.glob("sweeps/*/trials/.*.partial"))


def is_logging(workspace):
    return (workspace / "mlflow.db-journal").exists()


def kill_once(arguments, workspace, generator, turn):
    """Returns whether the sweep was still running. Every other kill takes the logging process with it."""
    process = start(*arguments)
    moment = (None, is_writing, is_logging)[turn % 3]
    deadline = time.monotonic() + (generator.uniform(0.2, 4.0) if moment is None else 60)
    earliest = time.monotonic() + generator.uniform(0.5, 3.0)
    while process.poll() is None and time.monotonic() < deadline:
        if moment and time.monotonic() > earliest and moment(workspace):
            break
        time.sleep(0.0002)
    if process.poll() is not None:
        finish(process)
        return False
    with suppress(psutil.NoSuchProcess):
        children = psutil.Process(process.pid).children() if turn % 2 else []
        os.kill(process.pid, signal.SIGKILL)
        for child in children:
            child.kill()
    process.communicate()
    return True


def survive(arguments, workspace, expected, kills, generator):
    """Kill one sweep up to `kills` times, then let it end. Returns how many kills there were."""
    done = 0
    while done < kills and kill_once(arguments, workspace, generator, generator.randrange(6)):
        done += 1
    facesweep(*arguments)
    assert predictions(workspace) == expected
    assert_logged_once(workspace, "slow")
    batches = [open_batch(path) for path in workspace.glob("sweeps/slow/trials/*.npz")]
    stored = [
        (stored.configs[row], seed)
        for stored in batches
        for row, seed in zip(stored.batch.config, stored.batch.seed, strict=True)
    ]
    assert len(stored) == len(set(stored)) == 4 * len(expected)
    return done


def main(kills):
    keep_mlflow_quiet()
    generator, done, sweeps = random.Random(0), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        spec = write_slow_spec(folder, nap=0.1)
        for sampler, overrides in SAMPLERS.items():
            facesweep("run", spec, *overrides, "--workers", 0, "--dir", folder / sampler)
        while done < kills:
            sampler, workspace = list(SAMPLERS)[sweeps % 2], folder / str(sweeps)
            arguments = ["run", spec, *SAMPLERS[sampler], "--workers", sweeps // 2 % 2 * 2, "--dir", workspace]
            done += survive(arguments, workspace, predictions(folder / sampler), kills - done, generator)
            sweeps += 1
            print(f"{done} kills over {sweeps} sweeps: nothing lost or doubled", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
