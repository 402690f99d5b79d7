"""The winner of a sweep, with what can honestly be said of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from facecore.evaluation.objectives import ACCURACY, BALANCED_ACCURACY, DEFAULT_FAR, Objective, find_objective
from facecore.text import counted
from tracking.text import describe, interval_text

_BALANCE_GAP = 0.02  # past this, the accuracy alone would mislead


@dataclass
class Summary:
    """The winner. Its scores also go by the objective's name: `accuracy`, `accuracy_std`, `corrected_accuracy`."""

    objective: str
    params: dict[str, Any]
    score: float
    """The mean over the seeds. It is optimistic, since the winner was chosen by it."""
    score_std: float
    corrected: float
    """The figure to report."""
    interval: tuple[float, float]
    """The 95% interval of the corrected figure."""
    compared: int
    """How many configurations are ranked."""
    tried: int
    """How many the correction allows for: also those pruned, and those of earlier specs and earlier code."""
    tied: list[int]
    """The rows that are not significantly worse than the winner, itself included, from the simplest up."""
    simplest: dict[str, Any]
    simplest_score: float
    made_ms: int
    holdout: dict[str, Any] | None = None
    """On the held-out images: the winner's score (by the objective's name), its interval, and their number."""
    importances: dict[str, float] = field(default_factory=dict)
    """How much each axis matters: its share of the variance that the axes explain."""
    model_seconds: list[tuple[int, float]] = field(default_factory=list)
    """For a front over prediction time: the rows whose models were fitted and timed, with their seconds."""
    far: float | None = None
    """The false accept rate, if the objective has one."""
    measures: dict[str, float] = field(default_factory=dict)
    """The winner's means by name: the objective, `accuracy` and `balanced_accuracy`."""
    threshold: dict[str, Any] | None = None
    """The saved model's threshold `value`, and the shares `strangers_named` and `known_rejected`; or its `problem`."""

    def __post_init__(self) -> None:
        self.interval = self.interval[0], self.interval[1]

    @property
    def ranked_by(self) -> Objective:
        """The objective itself."""
        return find_objective(self.objective, self.far or DEFAULT_FAR)

    def named(self) -> dict[str, Any]:
        """The fields, with the scores under the objective's name."""
        name = self.objective
        names = {"score": name, "score_std": f"{name}_std", "corrected": f"corrected_{name}"}
        names["simplest_score"] = f"simplest_{name}"
        shown = {names.get(key, key): value for key, value in vars(self).items() if key not in ("made_ms", "measures")}
        return shown | {name: mean for name, mean in self.measures.items() if name not in shown}

    def __getitem__(self, key: str) -> Any:
        return self.named()[key]

    def __getattr__(self, name: str) -> Any:
        if "objective" in vars(self) and name in (named := self.named()):
            return named[name]
        raise AttributeError(f"The winner has no {name!r}.")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.named()})

    def headline(self) -> str:
        """The one sentence to quote."""
        objective = self.ranked_by
        headline = f"Corrected {objective.title}{':' * objective.reads_far} {objective.text(self.corrected)}"
        headline += f" ({interval_text(self.interval, objective.decimals)})"
        plain, balanced = (self.measures.get(measure.name, 0.0) for measure in (ACCURACY, BALANCED_ACCURACY))
        if abs(plain - balanced) > _BALANCE_GAP and self.objective != BALANCED_ACCURACY.name:
            headline += f"; {BALANCED_ACCURACY.title}, the mean over the people, is {balanced:.1%}"
        return headline

    def facts(self, seeds: int) -> dict[str, str]:
        """What follows the headline, in the terminal and in the report."""
        facts, text = {}, self.ranked_by.text
        if self.holdout:
            where = f"on {self.holdout['images']:,} images that the sweep never saw"
            interval = interval_text(self.holdout["interval"], self.ranked_by.decimals)
            facts["Held out"] = f"{text(self.holdout[self.objective])} {where} ({interval})"
        facts["Winner"] = describe(self.params)
        facts["Its mean"] = text(self.score) + (f" ± {text(self.score_std)} over {seeds:,} seeds" if seeds > 1 else "")
        if self.tried > 1:
            among = f"{self.tried:,}" + (
                f" tried in all, {self.compared:,} ranked" if self.tried > self.compared else ""
            )
            facts["Its mean"] += f". This is optimistic, as the best of {among}; report the corrected figure."
        if self.objective != ACCURACY.name and ACCURACY.name in self.measures:
            facts["Its accuracy"] = f"{self.measures[ACCURACY.name]:.1%}"
        if self.compared > 1:
            others = len(self.tied) - 1
            ties = f"{counted(others, 'other configuration is', 'other configurations are')} not significantly worse."
            facts["Tied"] = ties if others else "Every other configuration is significantly worse."
            if others:
                simplest = f"{describe(self.simplest, unlike=self.params)} ({text(self.simplest_score)})"
                facts["Simplest of them"] = "The winner itself." if self.simplest == self.params else simplest
        if self.threshold:
            facts["Threshold"] = threshold_text(self.threshold)
        return facts


def threshold_text(threshold: Mapping[str, Any]) -> str:
    """What a model's default threshold does, from `Calibration.facts`."""
    if problem := threshold.get("problem"):
        return f"None, so every stranger is taken for a known person: {problem}."
    text = f'The model says "unknown" below a confidence of {threshold["value"]:g}. '
    text += f"About {threshold['strangers_named']:.0%} or fewer of strangers get a name"
    if (rejected := threshold["known_rejected"]) is None:
        return text + "."
    share = f"about {rejected:.0%}" if rejected >= 0.005 else "under 1%"
    return f"{text}, and {share} of known people's new images are rejected."
