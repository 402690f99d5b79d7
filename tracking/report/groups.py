"""A report's breakdown by `data.group`."""

from tracking.analysis.groups import scores_by_group
from tracking.analysis.results import Results
from tracking.analysis.tables import Table
from tracking.report.page import Block, Listing


def by_group(results: Results, row: int) -> list[Block]:
    """One configuration's score on each group. Nothing without groups."""
    if not (scores := scores_by_group(results, row)):
        return []
    objective = results.objective
    worst, *_, best = sorted([*scores, *scores], key=lambda group: objective.sign * scores[group].score)
    table: Table = {"group": list(scores), "test images": [found.images for found in scores.values()]}
    table[objective.name] = [found.score for found in scores.values()]
    finding = (
        f"The {objective.title} runs from {scores[worst].score:.1%} on group {worst} "
        f"to {scores[best].score:.1%} on group {best}."
    )
    caption = "Plain means over the seeds, without the correction for choosing the winner."
    return [*[finding] * (best != worst), Listing("groups", caption, table)]
