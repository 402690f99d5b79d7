"""What `sweeps.run` and `sweeps.load` return."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from facecore.errors import InputError
from sweeps.console import Console
from sweeps.search.history import History, finished_study
from tracking import DEFAULT_WORKSPACE
from tracking.analysis.results import Results
from tracking.analysis.summary import Summary
from tracking.analysis.tables import Table, configurations_table, trials_table
from tracking.store.trials import FAILED
from tracking.store.workspace import Workspace

if TYPE_CHECKING:
    import optuna
    import pandas as pd

    from facecore.models.recognizer import Recognizer


class SweepResult:
    """A sweep as it stood when it was run or loaded, whatever is run under its name later.

    `computed` counts the trials that this call ran, and `unsent` the runs that MLflow may still lack.
    """

    def __init__(self, results: Results, computed: int = 0, unsent: int = 0) -> None:
        self.results, self.name = results, results.folder.name
        self.computed, self.unsent = computed, unsent
        # Read now: running the name again replaces these files.
        self._best = results.stored_summary()
        self._history = History.open(results.folder.search) if results.is_search else None

    def __repr__(self) -> str:
        return f"<SweepResult {self.name!r}: {len(self.results.listed):,} configurations>"

    @cached_property
    def configurations(self) -> "pd.DataFrame":
        """A row for each configuration, the best first."""
        return _frame(configurations_table(self.results, self.results.listed))

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """A row for each configuration on each seed."""
        return _frame(trials_table(self.results))

    @cached_property
    def pareto(self) -> "pd.DataFrame":
        """The configurations that no other beats on both accuracy and cost, the cheapest first."""
        return _frame(configurations_table(self.results, self.results.pareto))

    @property
    def best(self) -> Summary:
        """The winner, with its corrected accuracy."""
        return self._best or self.results.summary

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
        return finished_study(self.results, self._history, self.results.second_objective, storage)


def load(name: str | None = None, dir: Path | str = DEFAULT_WORKSPACE) -> SweepResult:
    """Reopen a sweep; without a name, the one that was run last."""
    results = Results.open(Workspace(dir).find(name))
    if results.damaged:
        Console().warn(f"{results.damaged[0]} is damaged, so trials are missing. Run the sweep again to compute them.")
    return SweepResult(results)


def _frame(table: Table) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(table)
