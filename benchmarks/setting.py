"""The data, the workloads, and timing whole commands."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

import facecore
from facecore.threads import usable_cores

CORES = usable_cores()
SCRATCH = Path(tempfile.gettempdir()) / f"facesweep-bench-{os.getpid()}"
FACESWEEP = [sys.executable, "-P", "-m", "sweeps"]


class Row(NamedTuple):
    what: str
    ours: str
    peer: str = ""
    ratio: float | None = None
    target: str = ""


class Timing(NamedTuple):
    seconds: float
    driver_bytes: int  # the peak of the driver, or of its logging process if that is larger
    total_bytes: int  # the peak of all processes together
    workspace: Path


def public_set(name: str) -> Path:
    path = Path(os.environ.get("FACESWEEP_TEST_DATA", "../shared/data"), name).resolve()
    if not path.exists():
        raise SystemExit(f"{path} is missing. Set FACESWEEP_TEST_DATA to the folder of the public face sets.")
    return path


@cache
def generated_set(people: int, images: int, height: int, width: int) -> Path:
    """Smooth pictures that vary by person and by image, plus noise."""
    from scipy.ndimage import gaussian_filter

    generator = np.random.default_rng(0)
    patterns = gaussian_filter(generator.normal(size=(80, height, width)), (0, height / 25, width / 25))
    patterns = (patterns / patterns.std()).astype(np.float32).reshape(80, -1)
    y = np.arange(images) % people
    weights = generator.normal(size=(people, 80))[y] + 1.1 * generator.normal(size=(images, 80))
    pixels = 128 + 3 * weights.astype(np.float32) @ patterns
    pixels += 8 * generator.standard_normal(pixels.shape, np.float32)
    path = SCRATCH / f"generated-{images}x{height}x{width}.npz"
    np.savez(path, images=pixels.clip(0, 255).astype(np.uint8).reshape(images, height, width), labels=y)
    return path


@cache
def faces_of(path: Path) -> facecore.Dataset:
    return facecore.load_dataset(path)


def text(values: Iterable[object]) -> str:
    return ",".join(map(str, values))


def spaces_text(spaces: Iterable[dict[str, object]]) -> str:
    """As TOML."""
    tables = ("".join(f"{axis} = {json.dumps(values)}\n" for axis, values in space.items()) for space in spaces)
    return "".join(f"[[space]]\n{table}" for table in tables)


def command(*arguments: object, workspace: Path | None = None, env: dict[str, str] | None = None) -> Timing:
    """Time `facesweep ...`, in a new workspace unless one is given."""
    workspace = workspace or Path(tempfile.mkdtemp(dir=SCRATCH))
    os.sync()  # or this command would pay for writing out the one before
    words = [*FACESWEEP, *map(str, arguments), "--dir", str(workspace)]
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = psutil.Popen(words, stdout=log, stderr=log, env=os.environ | (env or {}))
        peaks = _Peaks()
        while True:
            try:
                process.wait(0.5)
                break
            except psutil.TimeoutExpired:
                peaks.look_at(process)
        seconds = time.perf_counter() - started
        log.seek(0)
        if process.returncode or "unsent" in (said := log.read()):
            raise SystemExit(f"{' '.join(words)} failed:\n{log.read() if process.returncode else said}")
    return Timing(seconds, peaks.driver, peaks.total, workspace)


class _Peaks:
    """The most memory seen: of the driver or its logging process, and of all processes together."""

    def __init__(self) -> None:
        self.driver = self.total = self._resident = 0

    def look_at(self, process: psutil.Process) -> None:
        with suppress(psutil.Error):
            sizes = {member: member.memory_info().rss for member in (process, *process.children(recursive=True))}
            ours = [member for member in sizes if member == process or "tracking.mlflow.follower" in member.cmdline()]
            self.driver = max(self.driver, *map(sizes.get, ours))
            if (resident := sum(sizes.values())) > self._resident:
                # Counting shared pages once is slow, so it is done only at a new peak, and a large one.
                is_large = resident > 2e9 and psutil.LINUX
                total = sum(member.memory_full_info().pss for member in sizes) if is_large else resident
                self.total, self._resident = max(self.total, total), resident


def median_command(*arguments: object, workspace: Path | None = None, runs: int = 3) -> Timing:
    return sorted(command(*arguments, workspace=workspace) for _ in range(runs))[runs // 2]


def seconds_of(work: Callable[[], object], runs: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))
