"""The winner of a sweep, with what can honestly be said of it."""

from dataclasses import dataclass, field
from typing import Any

from facecore.evaluation.objectives import OBJECTIVES
from facecore.text import counted
from tracking.text import describe, interval_text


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
    """The winner's accuracy on the held-out images, its interval, and their number."""
    importances: dict[str, float] = field(default_factory=dict)
    """How much each axis of a search matters."""

    def __post_init__(self) -> None:
        self.interval = self.interval[0], self.interval[1]

    def named(self) -> dict[str, Any]:
        """The fields, with the scores under the objective's name."""
        name = self.objective
        names = {"score": name, "score_std": f"{name}_std", "corrected": f"corrected_{name}"}
        names["simplest_score"] = f"simplest_{name}"
        return {names.get(key, key): value for key, value in vars(self).items() if key != "made_ms"}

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
        return f"Corrected {OBJECTIVES[self.objective].title} {self.corrected:.1%} ({interval_text(self.interval)})"

    def facts(self, seeds: int) -> dict[str, str]:
        """What follows the headline, in the terminal and in the report."""
        facts = {}
        if self.holdout:
            where = f"on {self.holdout['images']:,} images that the sweep never saw"
            facts["Held out"] = f"{self.holdout['accuracy']:.1%} {where} ({interval_text(self.holdout['interval'])})"
        facts["Winner"] = describe(self.params)
        facts["Its mean"] = f"{self.score:.1%}" + (f" ± {self.score_std:.1%} over {seeds:,} seeds" if seeds > 1 else "")
        if self.tried > 1:
            among = f"{self.tried:,}" + (
                f" tried in all, {self.compared:,} ranked" if self.tried > self.compared else ""
            )
            facts["Its mean"] += f". This is optimistic, as the best of {among}; report the corrected figure."
        if self.compared > 1:
            others = len(self.tied) - 1
            ties = f"{counted(others, 'other configuration is', 'other configurations are')} not significantly worse."
            facts["Tied"] = ties if others else "Every other configuration is significantly worse."
            if others:
                simplest = f"{describe(self.simplest, unlike=self.params)} ({self.simplest_score:.1%})"
                facts["Simplest of them"] = "The winner itself." if self.simplest == self.params else simplest
        return facts
