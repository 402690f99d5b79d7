"""A sweep's results, ranked and summarised."""

import hashlib
import json
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from facecore.arrays import Array, Floats, Integers
from facecore.configuration import Configuration
from facecore.data import Dataset
from facecore.errors import InputError
from facecore.evaluation.objectives import ACCURACY
from facecore.evaluation.protocol import SplitProtocol
from facecore.features import FeatureKey
from facecore.user_code import UserCode
from tracking.analysis.correction import correct_for_selection
from tracking.analysis.statistics import pareto_front, std_over_seeds
from tracking.analysis.summary import Summary
from tracking.store import format1
from tracking.store.code import load_code
from tracking.store.derived import Derived
from tracking.store.features import FeatureCache
from tracking.store.files import read_json
from tracking.store.manifest import Manifest, Plan
from tracking.store.trials import DONE, FAILED, IMPOSSIBLE, Trials
from tracking.store.workspace import SweepFolder
from tracking.text import parameter_columns


class Results:
    """A row is a configuration's place in the plan. The properties assume that no more trials arrive."""

    def __init__(self, folder: SweepFolder, manifest: Manifest, plan: Plan, trials: Trials) -> None:
        self.folder, self.manifest, self.plan, self.trials = folder, manifest, plan, trials
        self.objective = trials.objective
        self.damaged: list[Path] = []
        self._read: set[Path] = set()
        self._earlier = sorted(folder.earlier.glob("*.json"), reverse=True)

    @classmethod
    def open(cls, folder: SweepFolder) -> "Results":
        """Read what a sweep has stored so far."""
        manifest = Manifest.open(folder.manifest)
        results = cls(folder, manifest, Plan(), Trials(manifest))
        results.catch_up()
        return results

    def catch_up(self) -> None:
        """Read what has been stored since."""
        new = [path for path in self.folder.batch_files() if path not in self._read]
        if not self.plan.configs or self.is_search or self.manifest.spec["search"].get("race"):
            self.plan = Plan.open(self.folder.plan)
            self.trials.extend(self.plan.configs[len(self.trials.configs) :])
        self.damaged += self.trials.read(new)
        self._read.update(new)
        # MLflow's logger asks whether the summary is current both before and after the trials arrive.
        for stale in ("digest", "_is_of_format_1"):
            vars(self).pop(stale, None)

    @property
    def is_search(self) -> bool:
        """Whether a sampler chose the configurations, rather than a grid."""
        return self.manifest.is_search

    @property
    def second_objective(self) -> str | None:
        """The cost that the search also minimised: "predict_seconds" or "model_size"."""
        return self.manifest.spec["search"]["minimize"]  # type: ignore[no-any-return]

    @cached_property
    def faces(self) -> Dataset:
        """The data, from the workspace's copy."""
        return self.manifest.as_read(Dataset.open(self.folder.workspace.dataset(self.manifest.fingerprint)))

    @cached_property
    def protocol(self) -> SplitProtocol:
        """How the images were split."""
        held_out = None if self.manifest.held_out is None else np.array(self.manifest.held_out, np.intp)
        return SplitProtocol.of(self.faces, self.manifest.protocol, held_out)

    @cached_property
    def code(self) -> list[UserCode]:
        """The user's code as the trials ran it. Read this before fitting any of the configurations."""
        return load_code(self.folder, self.trials.configs, self.manifest.module_folders)

    def features(self, config: Configuration) -> Array:
        """A configuration's features for every image. It also makes the configuration's code available."""
        key, _ = FeatureKey.of(config), self.code
        stored = FeatureCache(self.folder.workspace, self.manifest.fingerprint).get(key)
        return key.extract(self.faces.values, self.faces.image_shape) if stored is None else stored.rows

    @property
    def versions(self) -> dict[str, str]:
        """Of the libraries that computed the trials; several, if they were upgraded on the way."""
        found: dict[str, list[str]] = {}
        for library, version in sorted(self.trials.versions or self.manifest.versions.items()):
            found.setdefault(library, []).append(version)
        return {library: " and ".join(versions) for library, versions in found.items()}

    @cached_property
    def by_simplicity(self) -> Integers:
        """The rows that met every seed: the smallest model first, then by fewest components and neighbours."""
        complete = (self.trials.state == DONE).all(axis=1)
        complete[self.plan.pruned] = False
        configs = self.trials.configs
        components = [m_pca if isinstance(m_pca := config.get("m_pca"), int) else 2**31 for config in configs]
        order: Integers = np.lexsort(([config.get("k", 1) for config in configs], components, self.plan.model_sizes))
        return order[np.flatnonzero(complete[order])]

    @cached_property
    def ranking(self) -> Integers:
        """The rows that met every seed, the best mean first. Among equals the simplest leads."""
        rows = self.by_simplicity
        return rows[np.argsort(-self.objective.sign * self.trials.mean_score(rows), kind="stable")]

    @property
    def winner(self) -> Configuration:
        """The first of the ranking. Raises InputError if there is none."""
        if not len(self.ranking):
            raise InputError(
                f"No configuration of {self.folder.name!r} has a result on every seed, so there is no winner. "
                "Run the sweep again to resume."
            )
        return self.trials.configs[int(self.ranking[0])]

    @cached_property
    def listed(self) -> Integers:
        """The ranking, then rows with only some of their trials: pruned, failed or unfinished."""
        state = self.trials.state
        partial = ((state == DONE) | (state == FAILED)).any(axis=1) & ~(state == IMPOSSIBLE).any(axis=1)
        partial[self.ranking] = False
        return np.concatenate([self.ranking, np.flatnonzero(partial)])

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """Each axis's value in every row; None where a row ignores it."""
        return parameter_columns(self.trials.configs)

    @cached_property
    def varying_axes(self) -> list[str]:
        """The axes that take more than one value."""
        present = {axis: [value for value in values if value is not None] for axis, values in self.axes.items()}
        return [axis for axis, values in present.items() if values.count(values[0]) < len(values)]

    def left_out(self) -> Counter[str]:
        """How many configurations each rule excluded once the true rank of a training set was known."""
        causes = {row: error.cause for (row, _), error in self.trials.problems.items() if error.impossible}
        return Counter(causes.values())

    def cost(self, name: str, rows: Integers) -> Floats:
        """The mean "fit_seconds" or "predict_seconds" of these rows, or their "model_size"."""
        if name == "model_size":
            return np.array(self.plan.model_sizes, np.float64)[rows]
        seconds: Array = self.trials.seconds[rows, :, ("fit_seconds", "predict_seconds").index(name)]
        return seconds.sum(axis=1, dtype=np.float64) / (self.trials.state[rows] == DONE).sum(axis=1).clip(min=1)  # type: ignore[no-any-return]

    @cached_property
    def model_seconds(self) -> dict[int, float]:
        """By row: the prediction times of the models that were timed for the front. Empty until the sweep ends."""
        stored = self.stored_summary() if self.second_objective == "predict_seconds" else None
        return dict(stored.model_seconds) if stored else {}

    @property
    def front_candidates(self) -> tuple[Integers, Floats]:
        """The rows that the front is drawn from, the best first, and their costs."""
        if not self.model_seconds:
            return self.ranking, self.cost(self.second_objective or "model_size", self.ranking)
        rows = self.ranking[np.isin(self.ranking, list(self.model_seconds))]
        return rows, np.array([self.model_seconds[row] for row in rows.tolist()])

    @cached_property
    def pareto(self) -> Integers:
        """The rows on the front of the score against the second objective, or model size; the cheapest first."""
        rows, cost = self.front_candidates
        return rows[pareto_front(self.objective.sign * self.trials.mean_score(rows), cost)]

    @cached_property
    def digest(self) -> str:
        """Of the trials, and of all else that the summary and the report are made from."""
        trials, configs = self.trials, self.trials.configs
        layouts = dict.fromkeys((config.axes, config.code) for config in configs)
        plan = zlib.crc32(repr([config.row for config in configs]).encode()), list(layouts), self.plan.pruned
        stored = trials.state, trials.predictions, trials.seconds
        arrays = [zlib.crc32(array.data) for array in stored if array.size]
        history: tuple[object, ...] = len(trials.unplanned), [path.name for path in self._earlier]
        history += (self.manifest.groups,) if self.manifest.groups else ()
        history += (self.manifest.left_out,) if self.manifest.left_out else ()
        history += (self.second_objective,) if self.second_objective else ()
        return self._digest(self.manifest.id, self.manifest.seeds, self.objective.key, plan, arrays, history)

    @property
    def summary_file(self) -> Derived:
        """summary.json. It is written last, so while it is current the sweep is concluded."""
        return Derived(self.folder.summary, self.digest, self._is_of_format_1)

    @property
    def model_file(self) -> Derived:
        """model.npz. It stays current for as long as the winner, its code and the data do."""
        winner = self.winner if len(self.ranking) else None
        digest = self._digest(winner and (winner.axes, winner.row, winner.code))
        return Derived(self.folder.model, digest, self._is_of_format_1)

    def report_file(self, with_faces: bool = True) -> Derived:
        """The report, or its copy without pictures of faces."""
        path = self.folder.report if with_faces else self.folder.faceless_report
        return Derived(path, self.digest, self._is_of_format_1 and not self.trials.unplanned)

    def remove_outdated(self) -> None:
        """Delete what is not current, since people also open these files by their paths."""
        for derived in (self.summary_file, self.model_file, self.report_file(), self.report_file(with_faces=False)):
            if derived.path.exists() and not derived.is_current():
                derived.remove()

    def stored_summary(self) -> Summary | None:
        """The summary that the sweep ended with, unless the results have changed since."""
        if (content := self.summary_file.read()) is None:
            return None
        stored = Summary(**read_json(self.folder.summary, content))
        stored.measures = stored.measures or self._measures()  # format 1 had none
        if stored.tried != (tried := len(self.ranking) + len(self._unranked) + len(self.trials.unplanned)):
            # Format 1 corrected for the latest spec alone.
            stored.corrected, stored.interval = (fresh := self._summarise()).corrected, fresh.interval
            stored.tried = tried
        return stored

    @cached_property
    def summary(self) -> Summary:
        """The winner and its corrected score. Raises InputError if there is none."""
        return self.stored_summary() or self._summarise()

    def _summarise(self) -> Summary:
        params, trials, winner = self.winner.params(), self.trials, int(self.ranking[0])
        unplanned: Sequence[Configuration] = list(trials.unplanned)
        estimate, tied, *_ = correct_for_selection(
            trials, self.by_simplicity, winner, self._unranked, unplanned, self._earlier
        )
        score, simplest_score = trials.mean_score(np.array([winner, tied[0]])).tolist()
        return Summary(
            objective=self.objective.name,
            params=params,
            score=score,
            score_std=float(std_over_seeds(trials.score(self.ranking[:1]))[0]),
            corrected=estimate.value,
            interval=estimate.interval,
            compared=len(self.ranking),
            tried=len(self.ranking) + len(self._unranked) + len(unplanned),
            tied=tied.tolist(),
            simplest=trials.configs[tied[0]].params(),
            simplest_score=simplest_score,
            made_ms=time.time_ns() // 10**6,
            far=self.objective.far if self.objective.reads_far else None,
            measures=self._measures(),
        )

    def _measures(self) -> dict[str, float]:
        return {name: float(means[0]) for name, means in self.trials.measures(self.ranking[:1]).items()}

    @cached_property
    def _unranked(self) -> Integers:
        """The rows with some scores but no rank."""
        return np.setdiff1d(np.flatnonzero((self.trials.state == DONE).any(axis=1)), self.ranking)

    @cached_property
    def _is_of_format_1(self) -> bool:
        is_by_accuracy = self.objective.key == ACCURACY.key
        return is_by_accuracy and format1.concluded(self.folder.path, self.trials.totals, self.trials.state)

    def _digest(self, *parts: object) -> str:
        if provenance := self.manifest.provenance:  # models and reports name the images, and models read their form
            parts += (json.dumps([provenance["sources"], provenance["source_format"]], sort_keys=True),)
        return hashlib.sha256(repr((self.manifest.basis, self.manifest.mathematics, parts)).encode()).hexdigest()[:16]
