"""Each label's best setting in one sweep, with its score corrected for the choice within the label."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from facecore.arrays import Integers
from facecore.configuration import Configuration
from tracking.analysis.correction import correct_for_selection
from tracking.analysis.outcomes import tested_images
from tracking.analysis.paired import Evidence
from tracking.analysis.results import Results
from tracking.analysis.statistics import Estimate, std_over_seeds
from tracking.store.earlier import EarlierRanking
from tracking.store.labels import Label, by_method, earlier_label_rankings, open_labels
from tracking.store.trials import DONE, FAILED, IMPOSSIBLE, Trials


@dataclass(frozen=True, eq=False)
class LabelScore:
    """A label that has a best setting."""

    results: Results
    ranking: Integers  # its rows that met every seed, the best first
    tried: int  # how many settings the correction allows for
    estimate: Estimate
    evidence: Evidence

    @property
    def winner(self) -> Configuration:
        """Its best setting."""
        return self.results.trials.configs[int(self.ranking[0])]

    @cached_property
    def mean(self) -> float:
        """Of the best setting over the seeds. It is optimistic, since the setting was chosen by it."""
        return float(self.results.trials.mean_score(self.ranking[:1])[0])

    @cached_property
    def std(self) -> float | None:
        """Over the seeds; None for a single one."""
        by_seed = self.evidence.by_seed
        return float(std_over_seeds(by_seed[None])[0]) if len(by_seed) > 1 else None


def labels_of(results: Results) -> dict[str, Label]:
    """In the order of the spec."""
    configs = results.trials.configs
    if not results.is_search:
        return open_labels(results.folder, configs)
    name = results.manifest.spec["space"][0].get("label")
    return {name: Label(set(configs), dropped=set(results.trials.unplanned))} if name else by_method(configs)


def score_labels(results: Results) -> dict[str, LabelScore | str]:
    """Each label's score, or why it has none."""
    labels, trials = labels_of(results), results.trials
    claimed = {config for label in labels.values() for config in label.planned | label.dropped}
    unclaimed = [config for config in trials.unplanned if config not in claimed]
    earlier = list(_earlier_rankings(results))
    scores: dict[str, LabelScore | str] = {}
    for name, label in labels.items():
        # What was tried under a label that has gone counts for every label with its method.
        methods = {config.method for config in label.planned}
        tried = label.planned | label.dropped | {config for config in unclaimed if config.method in methods}
        scores[name] = _score(results, label, tried, [path for path, configs in earlier if configs <= tried])
    return scores


def _earlier_rankings(results: Results) -> Iterator[tuple[Path, set[Configuration]]]:
    """The latest first. That of the whole sweep serves where it had one label."""
    paths = [*results.folder.earlier.glob("*.json"), *earlier_label_rankings(results.folder).glob("*.json")]
    for path in sorted(paths, key=lambda path: path.name, reverse=True):
        if (ranking := EarlierRanking.open(path)) is not None:
            yield path, ranking.configs


def _score(results: Results, label: Label, tried: set[Configuration], earlier: list[Path]) -> LabelScore | str:
    trials = results.trials
    rows = rows_of(trials, label.planned)
    ranking = results.ranking[np.isin(results.ranking, rows)]
    if not len(ranking):
        return label.reason or _why_unranked(results, rows)
    candidates = results.by_simplicity[np.isin(results.by_simplicity, rows)]
    others = np.setdiff1d(rows_of(trials, tried), ranking)
    others = others[(trials.state[others] == DONE).any(axis=1)]
    unplanned = [config for config in trials.unplanned if config in tried]
    correction = correct_for_selection(trials, candidates, int(ranking[0]), others, unplanned, earlier)
    low, high = sorted([correction.estimate.value, correction.among_candidates])
    evidence = Evidence((low, high), correction.draws, trials.score(ranking[:1])[0], len(tested_images(trials)))
    return LabelScore(results, ranking, len(ranking) + len(others) + len(unplanned), correction.estimate, evidence)


def rows_of(trials: Trials, configs: set[Configuration]) -> Integers:
    """Of those that are planned, ascending."""
    ids = trials.ids
    return np.array(sorted(ids[config] for config in configs if config in ids), np.intp)


def _why_unranked(results: Results, rows: Integers) -> str:
    trials, wanted = results.trials, set(rows.tolist())
    problems = [(trials.state[cell], problem.cause) for cell, problem in trials.problems.items() if cell[0] in wanted]
    if failures := [cause for state, cause in problems if state == FAILED]:
        return f"its trials failed ({failures[0]})"
    if problems and (trials.state[rows] == IMPOSSIBLE).any(axis=1).all():
        return problems[0][1]
    if wanted & set(results.plan.pruned):
        return "it fell behind on the first seeds, and was pruned"
    return "it has not finished; run it again to resume"
