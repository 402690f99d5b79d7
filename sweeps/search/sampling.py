"""Asking Optuna for a round of configurations that are possible and new."""

import json
import warnings
from collections import Counter
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState

from facecore.configuration import Configuration
from facecore.errors import ImpossibleError
from facecore.evaluation.objectives import Objective
from facecore.threads import temporary_settings
from sweeps.execution.sweep_data import SweepData
from sweeps.search.history import Asked, History, new_study
from sweeps.spec.ranges import Range
from sweeps.spec.schema import Search
from sweeps.spec.space import Space, Values, listed

# A sampler that has converged keeps proposing what it has seen. After this many, one point is drawn at random.
_MOST_REJECTIONS = 3
# So many rejections in a row mean that the space is used up.
_EXHAUSTED = 1500


class Sampling:
    """A round depends only on the search seed, its number and the results before it, never on timing."""

    def __init__(
        self, search: Search, space: Space, sweep_data: SweepData, history: History, objective: Objective
    ) -> None:
        self._search, self._space, self._sweep_data, self._history = search, space, sweep_data, history
        self._storage = optuna.storages.InMemoryStorage()
        self._study = new_study(objective, search.minimize, storage=self._storage)
        self._study_id = self._storage.get_study_id_from_name(self._study.study_name)
        for key, value in history.sampler_state.items():
            self._storage.set_study_system_attr(self._study_id, key, value)
        self._seen: set[Configuration | None] = {asked.config for asked in history.asked}
        self._live: dict[int, optuna.Trial] = {}  # by place in the history
        self.left_out: Counter[str] = Counter()

    def ask_round(self, number: int) -> list[Asked]:
        """Append a round to the history and return it. It is short, or empty, once the space is used up."""
        history, first = self._history, len(self._history.asked)
        seed = int(np.random.SeedSequence([self._search.seed, number]).generate_state(1)[0])
        asked: list[Asked] = []
        found = rejections = 0
        with temporary_settings():
            warnings.simplefilter("ignore")  # Optuna calls QMC experimental
            chosen, fallback = self._sampler(seed), optuna.samplers.RandomSampler(seed + 1)
            while found < self._search.batch and rejections < _EXHAUSTED:
                is_stuck = rejections >= _MOST_REJECTIONS and self._search.sampler == "tpe"
                self._study.sampler = fallback if is_stuck else chosen
                trial = self._study.ask()
                config = self._draw(trial)
                is_new = config is not None and config not in self._seen
                if is_new or (config is None and rejections < _MOST_REJECTIONS):
                    self._live[first + len(asked)] = trial
                    asked.append(Asked(number, trial.params, config))
                    self._seen.add(config)
                    for axis, distribution in trial.distributions.items():
                        history.distributions[axis] = optuna.distributions.distribution_to_json(distribution)
                else:
                    self._study.tell(trial, state=TrialState.FAIL)
                found, rejections = found + is_new, 0 if is_new else rejections + 1
        if found:
            history.sampler_state = self._storage.get_study_system_attrs(self._study_id).copy()
            history.asked += asked
        return asked if found else []

    def tell(self, place: int, values: list[float] | None) -> None:
        """Without values the trial counts as pruned, which teaches the sampler to stay away."""
        state = TrialState.PRUNED if values is None else TrialState.COMPLETE
        if place in self._live:
            self._study.tell(self._live.pop(place), values, state)
        else:
            self._study.add_trial(self._history.frozen_trial(self._history.asked[place], state, values))

    def _sampler(self, seed: int) -> optuna.samplers.BaseSampler:
        if self._search.sampler == "tpe":
            return optuna.samplers.TPESampler(seed=seed)
        independent = optuna.samplers.RandomSampler(seed)
        if self._search.sampler == "random":
            return independent
        return optuna.samplers.QMCSampler(
            scramble=True, seed=self._search.seed, independent_sampler=independent, warn_independent_sampling=False
        )

    def _draw(self, trial: optuna.Trial) -> Configuration | None:
        method = _suggest(trial, "method", self._space.methods)
        features = _suggest(trial, "features", self._space.features)
        read = self._space.axes_of(method, features)
        # A quasi-random sequence needs the same axes every time.
        axes = self._space.axes if self._search.sampler == "qmc" else read
        drawn = {name: _suggest(trial, name, axis) for name, axis in axes.items() if name != "features"}
        try:
            return self._space.resolve(method, features, drawn, self._sweep_data.limits)
        except ImpossibleError as error:
            self.left_out[error.rule] += 1
            return None


def _suggest(trial: optuna.Trial, name: str, axis: Values) -> Any:
    if isinstance(axis, Range) and axis.count is None and axis.min < axis.max:
        if axis.is_whole:
            return trial.suggest_int(name, int(axis.min), int(axis.max), step=int(axis.step or 1), log=axis.log)
        return float(f"{trial.suggest_float(name, axis.min, axis.max, step=axis.step, log=axis.log):.12g}")
    values = [axis.min] if isinstance(axis, Range) and axis.min == axis.max else listed(axis)
    if len(values) == 1:
        return values[0]
    if any(isinstance(value, list | tuple | dict) for value in values):  # Optuna stores only plain choices
        return json.loads(trial.suggest_categorical(name, [json.dumps(value) for value in values]))
    return trial.suggest_categorical(name, values)
