"""Keeping track of what has been tried under each label, so that narrowing a label never raises its figure."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from tracking.analysis.labels import score_labels
from tracking.analysis.results import Results
from tracking.store.earlier import EarlierRanking
from tracking.store.files import DamagedError
from tracking.store.labels import Label, labels_file, open_labels, save_labels
from tracking.store.manifest import Manifest, Plan
from tracking.store.workspace import SweepFolder


def record_labels(folder: SweepFolder, manifest: Manifest, labels: Mapping[str, Label]) -> None:
    """Store a grid's labels. Call it before the new plan replaces the old one."""
    are_methods = all(
        label.planned and all(config.method == name for config in label.planned) for name, label in labels.items()
    )
    needs_file = not are_methods or labels_file(folder).exists()
    if not needs_file and len(labels) == 1 and not folder.plan.exists():
        return
    before: dict[str, Label] = {}
    with suppress(DamagedError):
        stored, before = Manifest.open(folder.manifest), open_labels(folder, Plan.open(folder.plan).configs)
        planned = {config for label in labels.values() for config in label.planned}
        is_kept = stored.seeds == manifest.seeds and all(label.planned <= planned for label in before.values())
        if len(before) > 1 and not is_kept and stored.mathematics == manifest.mathematics:
            _remember_rankings(folder)
    if needs_file:
        save_labels(folder, {name: _with_history(name, label, before) for name, label in labels.items()})


def _with_history(name: str, label: Label, before: Mapping[str, Label]) -> Label:
    """A new name answers for the labels that its settings were picked from."""
    tried = {earlier: old.planned | old.dropped for earlier, old in before.items()}
    inherited = [tried[name]] if name in tried else [configs for configs in tried.values() if configs & label.planned]
    return replace(label, dropped=set().union(*inherited) - label.planned)


def _remember_rankings(folder: SweepFolder) -> None:
    results = Results.open(folder)
    for score in score_labels(results).values():
        if not isinstance(score, str):
            configs = {results.trials.configs[row] for row in score.ranking.tolist()}
            EarlierRanking(configs, results.objective.key, *score.estimate).save(folder, of_a_label=True)
