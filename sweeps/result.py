"""What `sweeps.run` and `sweeps.load` return."""

import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from facecore.errors import InputError
from sweeps.console import Console
from sweeps.search.history import finished_study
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
    """`computed` counts the trials that this call ran, and `unsent` the runs that MLflow may still lack."""

    def __init__(self, results: Results, computed: int = 0, unsent: int = 0) -> None:
        self.results, self.name = results, results.folder.name
        self.computed, self.unsent = computed, unsent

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
        return self.results.summary

    @property
    def failed(self) -> int:
        """How many trials raised an error. `trials` has their causes."""
        return int((self.results.trials.state == FAILED).sum())

    @cached_property
    def model(self) -> "Recognizer":
        """The winner, refitted on all the images."""
        return open_model(self.results.folder.model)

    @cached_property
    def study(self) -> "optuna.Study":
        return self.save_study(None)

    def save_study(self, storage: str | None) -> "optuna.Study":
        """Write the search to an Optuna storage, such as sqlite:///optuna.db for optuna-dashboard."""
        if not self.results.is_search:
            raise InputError(f"{self.name!r} is a grid, so it has no Optuna study. Set search.sampler for a search.")
        return finished_study(self.results, self.results.second_objective, storage)


def load(name: str | None = None, dir: Path | str = DEFAULT_WORKSPACE) -> SweepResult:
    """Reopen a sweep; without a name, the one that was run last."""
    results = Results.open(Workspace(dir).find(name))
    find_modules_in(results.manifest.module_folders)
    if results.damaged:
        Console().warn(f"{results.damaged[0]} is damaged, so trials are missing. Run the sweep again to compute them.")
    return SweepResult(results)


def find_modules_in(folders: Iterable[str]) -> None:
    """A user's own classifier may lie in these folders. They hide no installed package."""
    sys.path += [folder for folder in dict.fromkeys(folders) if folder not in sys.path]


def open_model(path: Path) -> "Recognizer":
    from facecore.models.recognizer import Recognizer

    if not path.exists():
        raise InputError(f"The sweep {path.parent.name!r} has saved no model. Run it again, to its end.")
    return Recognizer.open(path)


def _frame(table: Table) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(table)
