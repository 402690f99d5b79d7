"""A search in an Optuna storage, for optuna-dashboard."""

from itertools import count
from typing import TYPE_CHECKING

from sweeps.search.history import new_study
from tracking.analysis.results import Results

if TYPE_CHECKING:
    import optuna

_SWEEP, _DIGEST, _CURRENT = "facesweep.sweep", "facesweep.digest", "facesweep.current"


def export_study(results: Results, study: "optuna.Study", url: str) -> "optuna.Study":
    """Store the sweep's finished `study`. An earlier export stays as history, and another study is left alone."""
    import optuna

    storage = optuna.storages.get_storage(url)
    stored = {each.study_name: each.user_attrs for each in storage.get_all_studies()}
    names = (f"{results.folder.name} ({number})" if number > 1 else results.folder.name for number in count(1))
    ours = [name for name, attributes in stored.items() if attributes.get(_SWEEP) == results.manifest.id]
    name = next((name for name in ours if stored[name].get(_CURRENT)), None) or next(
        name for name in names if name not in stored
    )
    attributes, trials = stored.get(name, {}), study.trials
    if name in stored:
        earlier = optuna.load_study(study_name=name, storage=storage)
        if attributes.get(_DIGEST) == results.digest:
            return earlier
        notes = {repr(sorted(trial.params.items())): trial.user_attrs for trial in earlier.trials}
        for trial in trials:
            trial.user_attrs = notes.get(repr(sorted(trial.params.items())), {})
        if attributes.get(_DIGEST):  # without one, it is an export that was cut short
            history = next(free for number in count(1) if (free := f"{name} (earlier {number})") not in stored)
            optuna.copy_study(from_study_name=name, from_storage=storage, to_storage=storage, to_study_name=history)
            optuna.load_study(study_name=history, storage=storage).set_user_attr(_CURRENT, False)
        optuna.delete_study(study_name=name, storage=storage)
    exported = new_study(results.objective, results.second_objective, study_name=name, storage=storage)
    for key, value in (attributes | {_SWEEP: results.manifest.id, _CURRENT: True, _DIGEST: ""}).items():
        exported.set_user_attr(key, value)
    exported.add_trials(trials)
    exported.set_user_attr(_DIGEST, results.digest)
    return exported
