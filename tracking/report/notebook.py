"""A sweep inside a notebook: its lead as HTML, and the report's figures as matplotlib objects."""

from functools import partial

from matplotlib.figure import Figure

from tracking.analysis.importance import axis_effects
from tracking.analysis.results import Results
from tracking.report.figures.canvas import save
from tracking.report.glossary import Glossary
from tracking.report.page import Picture, template
from tracking.report.sweep import configuration_figures, lead, ranked_table, setting, sweep_figures

_ROWS = 5


def summary_html(results: Results) -> str:
    """The report's lead and the first rows. It has no style or script that could reach the rest of the notebook."""
    shown: dict[str, object] = {"headline": "No configuration has a result on every seed", "findings": [], "facts": {}}
    if len(results.ranking):
        findings, facts = lead(results, axis_effects(results), Glossary(results))
        shown = {"headline": results.summary.headline(), "findings": findings, "facts": facts}
    table = ranked_table(results, results.ranking[:_ROWS]) if len(results.ranking) else {}
    return template("notebook.html").render(name=results.folder.name, setting=setting(results), table=table, **shown)


def figures(results: Results, row: int) -> dict[str, Figure]:
    """By name: those of the whole sweep, then those of one ranked configuration."""
    sections = [*sweep_figures(results, axis_effects(results)), *configuration_figures(results, row)]
    found = {block.name: block.figure for _, blocks in sections for block in blocks if isinstance(block, Picture)}
    for figure in found.values():
        # IPython shows a figure by itself only once pyplot has been used.
        figure._repr_png_ = partial(save, figure, "png")  # type: ignore[attr-defined]
    return found
