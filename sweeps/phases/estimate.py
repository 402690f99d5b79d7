"""How long a sweep will take, for `--dry-run`."""

from collections.abc import Sequence

import numpy as np

from facecore.arrays import Array
from facecore.configuration import Configuration
from facecore.evaluation.objectives import find_objective
from facecore.text import counted
from facecore.threads import usable_cores
from sweeps.console import duration
from sweeps.execution.placement import MOST_WITHOUT_RAY
from sweeps.execution.planner import plan_jobs
from sweeps.execution.rehearsal import rehearse
from sweeps.execution.resources import measure_needs
from sweeps.phases.preparation import Sweep
from sweeps.search.history import History
from tracking.mlflow.uri import TrackingUri
from tracking.store.trials import DONE, IMPOSSIBLE, Trials

# What is not rehearsed, as measured on a 2-core server: seconds for each sweep, each run and each draw.
_CONCLUSION, _REPORT, _RAY, _MLFLOW, _SEARCH = 0.3, 1.5, 2.0, 0.5, 0.7
_RUN_IN_BULK, _RUN_BY_CLIENT, _DRAW = 2e-4, 0.05, 4e-3
_REHEARSAL = 2.0
_SHARE_KEPT = 0.4  # of the configurations, on the later seeds of a race or a pruned search: a guess


def describe_time(sweeps: Sequence[Sweep], uri: TrackingUri | None, seconds_to_prepare: float) -> str:
    """A line on these sweeps together, on this machine. Trials that are stored already are left out."""
    estimates = [_estimate(sweep, uri, 1 / len(sweeps)) for sweep in sweeps]
    seconds, cores, is_lower_bound = zip(*estimates, strict=True)
    total = seconds_to_prepare + sum(seconds)
    line = f"Expected time: {'more than' if any(is_lower_bound) else 'about'} {duration(total)}"
    line += f" on {counted(max(cores), 'core')} of this machine"
    return line + ("; a sample trial took too long to measure" if any(is_lower_bound) else "")


def _estimate(sweep: Sweep, uri: TrackingUri | None, share: float) -> tuple[float, int, bool]:
    """`share` is this sweep's, of what all of them do once."""
    spec, seeds, workers = sweep.spec, np.array(sweep.seeds), sweep.spec.run.workers
    cores = measure_needs(sweep.sweep_data, sweep.features(), is_local=False).local_workers
    cores = max(1, min(workers, usable_cores())) if isinstance(workers, int) else cores
    if sweep.size is None:
        return (spec.search.seconds or 0.0) + _SEARCH + _CONCLUSION + _REPORT * spec.run.report, cores, False
    configs, rounds = _one_round(sweep) if sweep.is_search else (sweep.configs, 1.0)
    missing = _missing(sweep, configs)
    if not missing.any() or not rounds:
        return _CONCLUSION, 1, False
    jobs = plan_jobs(configs, np.arange(len(configs)), missing, seeds, sweep.sweep_data, cores)
    forecast = rehearse(jobs, sweep.sweep_data, sweep.code, _REHEARSAL * share)
    trials = forecast.trials * rounds
    if spec.search.prune or spec.search.race:
        trials *= (1 + _SHARE_KEPT * (len(seeds) - 1)) / len(seeds)
    work = forecast.features + forecast.folds + trials
    tasks = sum(job.task_count * len(job.watchable_parts()) for job in jobs)
    uses_ray = bool(workers) or (work > _RAY and cores > MOST_WITHOUT_RAY)
    seconds = work / min(cores, tasks) + share * (_RAY * uses_ray + forecast.start * bool(sweep.code))
    if sweep.is_search:
        seconds = min(seconds + _SEARCH + _DRAW * rounds * len(configs), spec.search.seconds or np.inf)
    if uri is not None:
        runs = rounds * (missing.sum() if spec.tracking.per == "trial" else missing.any(axis=1).sum())
        is_bulk = uri.scheme in ("sqlite", "postgresql")
        seconds += _MLFLOW + runs * (_RUN_IN_BULK if is_bulk else _RUN_BY_CLIENT)
    seconds += _CONCLUSION + forecast.one_model + spec.run.report * (_REPORT + forecast.one_model)
    return seconds, cores, forecast.is_lower_bound


def _one_round(sweep: Sweep) -> tuple[list[Configuration], float]:
    """Configurations as a search first draws them, and how many times as many it has yet to try."""
    from sweeps.search.sampling import Sampling

    search = sweep.spec.search.model_copy(update={"sampler": "random", "seed": sweep.spec.search.seed + 1})
    asked = Sampling(search, sweep.spaces[0], sweep.sweep_data, History({}, {}), find_objective()).ask_round(0)
    configs = [entry.config for entry in asked if entry.config is not None]
    tried = History.open(sweep.folder.search).taken if sweep.folder.search.exists() else 0
    return configs, max((sweep.size or 0) - tried, 0) / max(len(configs), 1)


def _missing(sweep: Sweep, configs: list[Configuration]) -> Array:
    """(configurations, seeds)"""
    if sweep.is_search or not (files := sweep.folder.batch_files()):
        return np.ones((len(configs), len(sweep.seeds)), bool)
    trials = Trials(sweep.manifest())
    trials.extend(configs)
    trials.read(files)
    return ~np.isin(trials.state, (DONE, IMPOSSIBLE))
