"""What a search has asked, in order. With the stored trials it rebuilds the Optuna study."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from facecore.configuration import Configuration
from facecore.evaluation.objectives import ACCURACY, Objective
from facecore.threads import temporary_settings
from tracking.analysis.results import Results
from tracking.store.configurations import decode, encode
from tracking.store.files import read_json, write_json
from tracking.store.trials import DONE, FAILED, IMPOSSIBLE

if TYPE_CHECKING:
    import optuna


class Asked(NamedTuple):
    """One draw of the sampler."""

    round: int
    params: dict[str, Any]  # as Optuna drew them
    config: Configuration | None  # None if it cannot exist


@dataclass
class History:
    """A search's draws, in order, and what it needs to go on from them."""

    identity: dict[str, Any]  # the parts of the spec that a search cannot change midway
    code: dict[str, str]  # the digests of the user's code, whose results steered it
    asked: list[Asked] = field(default_factory=list)
    distributions: dict[str, str] = field(default_factory=dict)  # by axis, in Optuna's JSON
    sampler_state: dict[str, Any] = field(default_factory=dict)
    taken: int = 0  # how many of the possible ones are in the plan
    seconds: float = 0.0
    objective: str = ACCURACY.key  # what steered it
    unfinished: list[int] = field(default_factory=list)  # rows of the plan that the search went on without

    def planned(self) -> list[Configuration]:
        """The configurations that have entered the plan."""
        return [asked.config for asked in self.asked if asked.config is not None][: self.taken]

    def save(self, path: Path) -> None:
        """Write search.json."""
        asked = [(number, params, config is not None) for number, params, config in self.asked]
        configs = encode(config for *_, config in self.asked if config is not None)
        write_json(path, vars(self) | {"asked": asked, "configs": configs})

    @classmethod
    def open(cls, path: Path) -> "History":
        """Read search.json. Raises DamagedError."""
        stored = read_json(path)
        configs = iter(decode(stored.pop("configs")))
        stored["asked"] = [
            Asked(number, params, next(configs) if is_possible else None)
            for number, params, is_possible in stored["asked"]
        ]
        return cls(**stored)

    def frozen_trial(
        self, asked: Asked, state: "optuna.trial.TrialState", values: list[float] | None
    ) -> "optuna.trial.FrozenTrial":
        """A draw as a finished trial of Optuna's."""
        import optuna

        distributions = {
            axis: optuna.distributions.json_to_distribution(self.distributions[axis]) for axis in asked.params
        }
        return optuna.trial.create_trial(state=state, values=values, params=asked.params, distributions=distributions)


def new_study(objective: Objective, second_objective: str | None, **options: Any) -> "optuna.Study":
    """An empty study, made without Optuna's announcement."""
    import optuna

    with temporary_settings():
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            first: Any = "maximize" if objective.greater_is_better else "minimize"
            return optuna.create_study(directions=[first, "minimize"] if second_objective else [first], **options)
        finally:
            optuna.logging.set_verbosity(verbosity)


def finished_study(results: Results, history: History, second_objective: str | None) -> "optuna.Study":
    """A trial for each configuration that was tried, without the impossible and repeated draws."""
    from optuna.trial import TrialState

    trials, pruned = results.trials, set(results.plan.pruned)
    study = new_study(results.objective, second_objective, study_name=results.manifest.name)
    frozen = []
    for asked in history.asked:
        row = trials.ids.get(asked.config) if asked.config is not None else None
        if row is None or (trials.state[row] == IMPOSSIBLE).any():
            continue
        rows = np.array([row])
        if row in pruned or (trials.state[row] == FAILED).any():
            frozen.append(history.frozen_trial(asked, TrialState.PRUNED if row in pruned else TrialState.FAIL, None))
        elif (trials.state[row] == DONE).all():
            costs = results.cost(second_objective, rows).tolist() if second_objective else []
            frozen.append(history.frozen_trial(asked, TrialState.COMPLETE, trials.mean_score(rows).tolist() + costs))
    study.add_trials(frozen)
    return study
