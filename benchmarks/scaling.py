"""More actors, more trials, larger data, and what one driver can keep busy."""

import resource
import time
from collections.abc import Iterator
from typing import Any

import sweeps
from benchmarks.setting import SCRATCH, Row, command, generated_set, public_set
from benchmarks.workloads import SURFACE_AXES, SURFACE_TRIALS, grid_of, logged_surface, sweep_of
from sweeps.execution.executor import Executor
from sweeps.execution.launcher import local_ray
from sweeps.execution.pool import Pool


def _timed_sweep(name: str, overrides: list[str], workers: int, tracking: bool = False) -> dict[str, float]:
    """Wraps the real executor with clocks, from the first task that an actor takes to the last that ends."""
    marks = {"tasks": 0.0}
    submit, run = Pool.submit, Executor.run

    def counted_submit(*arguments: Any) -> None:
        marks["tasks"] += 1
        marks.setdefault("first", time.perf_counter())
        marks.setdefault("first_cpu", time.thread_time())
        submit(*arguments)

    def timed_run(*arguments: Any) -> Iterator[Any]:
        yield from run(*arguments)
        marks.update(busy=time.perf_counter() - marks["first"], cpu=time.thread_time() - marks["first_cpu"])

    Pool.submit, Executor.run = counted_submit, timed_run
    try:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        options = {"data": public_set("face.mat"), "dir": SCRATCH / name, "workers": workers, "tracking": tracking}
        sweeps.run({}, [*overrides, "run.report=false"], quiet=True, **options)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    finally:
        Pool.submit, Executor.run = submit, run
    return marks | {"children_cpu": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime}


def actors() -> Iterator[Row]:
    surface = grid_of(*SURFACE_AXES)
    with local_ray(2, 2**28):
        one, two = (_timed_sweep(f"actors{count}", surface, count) for count in (1, 2))
        yield Row(
            "2 actors, start-up aside",
            f"{two['busy']:.1f} s",
            f"1 actor {one['busy']:.1f} s",
            one["busy"] / two["busy"],
            "1.8×",
        )
        # Many tasks of one trial each give the cost of a task; the rest of surface's cost is its trials'.
        tiny = _timed_sweep("tiny", ["m_pca=20", "split_seed=0:399"], 2)
        logged = _timed_sweep("logged", surface, 2, tracking=True)
    task = tiny["cpu"] / tiny["tasks"]
    trial = (two["cpu"] - task * two["tasks"]) / SURFACE_TRIALS
    yield Row("driver's cost", f"{1e3 * task:.2f} ms a task, {1e6 * trial:.2f} µs a trial")
    yield Row("cores one driver feeds, surface", f"{one['busy'] / two['cpu']:.0f}", target="256")
    yield Row("  with tasks of 0.5 s and few trials", f"{0.5 / task:.0f}", target="256")
    yield Row("  before logging falls behind, surface", f"{one['busy'] / logged['children_cpu']:.1f}")


def growth() -> Iterator[Row]:
    base = logged_surface().seconds
    shrinkages = "shrinkage=0:0.45:0.05"
    large = command(*sweep_of(*grid_of(*SURFACE_AXES), shrinkages))
    yield Row("10 × surface, logged", f"{large.seconds:.0f} s, {large.seconds / base:.1f} × the time", target="11 ×")
    yield Row("  driver's memory", f"{large.driver_bytes / 1e9:.2f} GB", target="2 GB")
    space = ["m_pca=100,200,400", "m_lda=25,50,100", "k=1,3", "metric=euclidean,cosine", "split_seed=0:1"]
    lfw = command("run", SCRATCH / "bench.toml", "--data", generated_set(1680, 13_233, 62, 47), *space)
    yield Row(
        "13,233 images of 62×47, 72 trials",
        f"{lfw.seconds:.0f} s, {lfw.total_bytes / 1e9:.1f} GB in all",
        target="8 GB",
    )
