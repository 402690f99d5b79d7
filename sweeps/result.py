"""What `sweeps.run` and `sweeps.load` return."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facecore.errors import InputError
from facecore.text import counted
from sweeps.console import Console
from sweeps.search.export import export_study
from sweeps.search.history import History, finished_study
from tracking import DEFAULT_WORKSPACE
from tracking.analysis.results import Results
from tracking.analysis.selection import Use, find_row
from tracking.analysis.summary import Summary
from tracking.store.trials import FAILED
from tracking.store.workspace import Workspace
from tracking.text import describe

if TYPE_CHECKING:
    import optuna
    import pandas as pd
    from matplotlib.figure import Figure

    from facecore.models.recognizer import Recognizer


@dataclass(repr=False)
class Best(Summary):
    """The winner of a sweep: `params`, its scores by the objective's name, `interval`, `tied` and `simplest`."""

    tied: list[dict[str, Any]]  # type: ignore[assignment]
    """The configurations that are not significantly worse than the winner, itself included, from the simplest up."""

    def __repr__(self) -> str:
        return f"<{describe(self.params)}: {self.headline()}>"


class SweepResult:
    """A sweep as it stood when it was run or loaded, whatever is run under its name later.

    `computed` counts the trials that this call ran, and `unsent` the runs that MLflow may still lack.

    `confusion`, `predictions`, `scores`, `figures` and `fit` take one configuration: "best", "simplest", a rank from 1,
    or values such as `method="eigenfaces", k=3`, which stand for the best configuration that has them.
    """

    def __init__(self, results: Results, computed: int = 0, unsent: int = 0) -> None:
        self.results, self.name = results, results.folder.name
        self.computed, self.unsent = computed, unsent
        # Read now: running the name again replaces these files.
        if (stored := results.stored_summary()) is not None:
            results.summary = stored
        self._history = History.open(results.folder.search) if results.is_search else None

    def __repr__(self) -> str:
        headline = f". {self.best.headline()}" if len(self.results.ranking) else ""
        return f"<SweepResult {self.name!r}: {counted(len(self.results.listed), 'configuration')}{headline}>"

    def _repr_html_(self) -> str:
        from tracking.report.notebook import summary_html

        return summary_html(self.results)

    @cached_property
    def configurations(self) -> "pd.DataFrame":
        """A row for each configuration, the best first. An axis that a method ignores is NA, and "all" is infinity."""
        from tracking.analysis.frames import configurations_frame

        return configurations_frame(self.results, self.results.listed)

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """A row for each configuration on each seed."""
        from tracking.analysis.frames import trials_frame

        return trials_frame(self.results)

    @cached_property
    def pareto(self) -> "pd.DataFrame":
        """The configurations that no other beats on both score and cost, the cheapest first."""
        from tracking.analysis.frames import configurations_frame

        return configurations_frame(self.results, self.results.pareto)

    @cached_property
    def best(self) -> Best:
        """The winner, with its corrected score."""
        summary, configs = self.results.summary, self.results.trials.configs
        fields: dict[str, Any] = vars(summary) | {"tied": [configs[row].params() for row in summary.tied]}
        return Best(**fields)

    def confusion(self, use: Use = "best", **values: Any) -> "pd.DataFrame":
        """A configuration's confusion matrix over all seeds: true people down, predicted people across."""
        from tracking.analysis.frames import confusion_frame

        return confusion_frame(self.results, self._row(use, values))

    def predictions(self, use: Use = "best", **values: Any) -> "pd.DataFrame":
        """A row for each test image on each seed: `split_seed`, `image`, `source`, `true`, `predicted`, `correct`."""
        from tracking.analysis.frames import predictions_frame

        return predictions_frame(self.results, self._row(use, values))

    def figures(self, use: Use = "best", **values: Any) -> dict[str, "Figure"]:
        """The report's figures by name, with this configuration's errors in place of the winner's."""
        from tracking.report.notebook import figures

        if (row := self._row(use, values)) not in self.results.ranking:
            name = describe(self.results.trials.configs[row].params())
            raise InputError(f"{name} lacks a result on some seeds, so it has no figures. Choose a ranked one.")
        return figures(self.results, row)

    def scores(self, use: Use = "best", **values: Any) -> "pd.DataFrame":
        """A row for each test image and enrolled person on each seed, as `facesweep scores` writes them."""
        from tracking.analysis.frames import scores_frame

        return scores_frame(self.results, self._row(use, values))

    def fit(
        self, use: Use = "best", data: Any = None, overrides: Iterable[str] | str = (), **values: Any
    ) -> "Recognizer":
        """A configuration as a calibrated model, fitted on all the sweep's images or on all of `data`.

        `data` is as in `sweeps.run`. `overrides` change its axes or how `data` is read, such as "m_lda=30".
        """
        from sweeps.refitting import refit

        overrides = [overrides] if isinstance(overrides, str) else overrides
        return refit(self.results, self._row(use, values), data, overrides, Console(quiet=True))

    @property
    def failed(self) -> int:
        """How many trials raised an error. `trials` has their causes."""
        return int((self.results.trials.state == FAILED).sum())

    @cached_property
    def model(self) -> "Recognizer":
        """The winner, refitted on all the images."""
        from tracking.analysis.winner import winner_model

        return winner_model(self.results)

    @cached_property
    def study(self) -> "optuna.Study":
        """A search as an Optuna study, in memory."""
        return self.save_study(None)

    def save_study(self, storage: str | None) -> "optuna.Study":
        """Write the search to an Optuna storage, such as sqlite:///optuna.db for optuna-dashboard."""
        if self._history is None:
            raise InputError(f"{self.name!r} is a grid, so it has no Optuna study. Set search.sampler for a search.")
        study = finished_study(self.results, self._history, self.results.second_objective)
        return study if storage is None else export_study(self.results, study, storage)

    def _row(self, use: Use, values: dict[str, Any]) -> int:
        if values and use != "best":
            raise InputError(f"Give either {use!r} or values of axes, not both.")
        return find_row(self.results, values or use)


def load(name: str | None = None, dir: Path | str = DEFAULT_WORKSPACE) -> SweepResult:
    """Reopen a sweep; without a name, the one that was run last."""
    results = Results.open(Workspace(dir).find(name))
    if results.damaged:
        Console().warn(f"{results.damaged[0]} is damaged, so trials are missing. Run the sweep again to compute them.")
    return SweepResult(results)
