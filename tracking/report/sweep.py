"""The sections of a sweep's report."""

from collections import Counter
from functools import partial

import numpy as np
from markupsafe import escape

from facecore.arrays import Array, Integers
from facecore.text import counted
from facecore.user_code import USER_ERRORS
from tracking.analysis.importance import Effect, axis_effects
from tracking.analysis.results import Results
from tracking.analysis.scores import scores_for_curves
from tracking.analysis.tables import Table, configurations_table
from tracking.report import landscape, mistakes
from tracking.report.commands import command
from tracking.report.curves import Scored, curves
from tracking.report.explorer import explorer
from tracking.report.findings import findings
from tracking.report.glossary import Glossary, named_axes
from tracking.report.groups import by_group
from tracking.report.page import Block, Listing, Page, Section, code
from tracking.report.refit import refit
from tracking.store.trials import FAILED
from tracking.text import describe

_LEADERS, _SIMPLEST, _CAUSES, _EXAMPLES = 10, 5, 10, 3


def write_report(results: Results, features: Array | None = None, scored: Scored | None = None) -> None:
    """Write the report, and its copy without faces. Pass the winner's `features` and scores if they are under way."""
    page = _page(results, features, scored) if len(results.ranking) else _page_without_winner(results)
    for with_faces in (True, False):
        results.report_file(with_faces).write(page.html(with_faces))


def lead(
    results: Results, effects: dict[str, Effect], glossary: Glossary, features: Array | None = None
) -> tuple[list[str], dict[str, str]]:
    """The findings and the facts that follow the headline."""
    found, facts, summary = findings(results, effects, glossary, features), {}, results.summary
    named = [*named_axes(summary.params), *named_axes(summary.simplest)]
    for name, text in summary.facts(len(results.trials.seeds)).items():
        facts[name] = text
        if name == "Winner" and (explained := glossary.explain(named)):
            facts["Axes"] = explained
    if failed := int((results.trials.state == FAILED).sum()):
        facts["Failed"] = f"{counted(failed, 'trial')}; the report ends with the causes."
    return found, facts


def sweep_figures(results: Results, effects: dict[str, Effect]) -> list[Section]:
    """The sections on the sweep as a whole."""
    return [
        Section("Along the axes", landscape.along_axes(results, effects)),
        Section("The search", landscape.search_course(results) + _front(results)),
    ]


def configuration_figures(
    results: Results, row: int, features: Array | None = None, scored: Scored | None = None
) -> list[Section]:
    """The sections on one ranked configuration, which in the report is the winner."""
    return [
        Section("By group", by_group(results, row)),
        Section("The winner's errors", _mistakes(results, row, features)),
        Section(
            "The winner's curves", curves(results, row, scored or partial(scores_for_curves, results, row, features))
        ),
    ]


def _page(results: Results, features: Array | None, scored: Scored | None) -> Page:
    effects, glossary = axis_effects(results), Glossary(results)
    found, facts = lead(results, effects, glossary, features)
    others = glossary.explain(results.varying_axes)
    sections = [
        Section("Leaders", [*([f"Other axes. {others}"] if others else []), *_leaders(results)]),
        Section("Every configuration", explorer(results, list(effects))),
        *sweep_figures(results, effects),
        *configuration_figures(results, int(results.ranking[0]), features, scored),
        Section("Not ranked", _unranked(results)),
    ]
    headline = results.summary.headline()
    return Page(results.manifest.name, setting(results), headline, facts, sections, provenance(results), findings=found)


def _page_without_winner(results: Results) -> Page:
    failed, state = int((results.trials.state == FAILED).sum()), results.trials.state
    found = [f"No configuration has a result on every seed. {failed:,} of {counted(state.size, 'trial')} failed."]
    found.append(escape("Fix any cause below, then resume with ") + code(command(results, "run")))
    sections = [Section("Not ranked", _unranked(results)), Section("Every configuration", explorer(results, []))]
    return Page(results.manifest.name, setting(results), "No winner", {}, sections, provenance(results), findings=found)


def setting(results: Results) -> str:
    """The data and the split, in one line."""
    manifest = results.manifest
    return (
        f"{manifest.data_name}: {len(manifest.labels):,} images of {len(manifest.people):,} people; "
        f"{manifest.protocol_text}; {counted(len(manifest.seeds), 'split seed')}"
    )


def provenance(results: Results) -> dict[str, str]:
    """What the trials were computed from."""
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    return {"Data fingerprint": results.manifest.fingerprint, "Versions": versions}


def _leaders(results: Results) -> list[Block]:
    ranking, tied = results.ranking, np.array(results.summary.tied)
    rows = ranking[:_LEADERS]
    caption = f"The best {len(rows)} of {len(ranking):,}" if len(rows) < len(ranking) else "Every ranked configuration"
    table = ranked_table(results, rows) | (
        {"tied": np.where(np.isin(rows, tied), "yes", "no").tolist()} if len(rows) > 1 else {}
    )
    caption += f", by mean {results.objective.title}. model_size counts the numbers in the fitted model"
    caption += "; tied means not significantly worse than the winner." if len(rows) > 1 else "."
    blocks: list[Block] = [Listing("leaders", caption, table)]
    if not np.isin(tied, rows).all():
        caption = "The simplest configurations that are not significantly worse than the winner."
        blocks.append(Listing("simplest", caption, ranked_table(results, tied[:_SIMPLEST])))
    return blocks


def _front(results: Results) -> list[Block]:
    if not (blocks := landscape.pareto(results)):
        return []
    return [*blocks, Listing("front", "The Pareto front, from the cheapest up.", ranked_table(results, results.pareto))]


def ranked_table(results: Results, rows: Integers) -> Table:
    """Some ranked rows, without the columns that are the same throughout the sweep."""
    shown = {
        "method",
        *results.varying_axes,
        results.objective.name,
        "member_accuracy",
        "fit_seconds",
        "predict_seconds",
    }
    shown |= {"model_size", f"{results.objective.name}_std"} if len(results.trials.seeds) > 1 else {"model_size"}
    rank = np.zeros(len(results.trials.configs), int)
    rank[results.ranking] = np.arange(1, len(results.ranking) + 1)
    table = configurations_table(results, rows)
    return {"rank": rank[rows].tolist()} | {name: values for name, values in table.items() if name in shown}


def _mistakes(results: Results, row: int, features: Array | None) -> list[Block]:
    cells = results.trials.confusion(row, mistakes.all_seeds(results))
    blocks = [
        mistakes.matrix(results, cells, "confusion", "The confusion matrix, over all seeds."),
        *mistakes.close_up(results, cells),
        mistakes.confused_pairs(results, cells),
        *mistakes.pair_faces(results, row, cells),
    ]
    try:
        found = refit(results, row, features)
    except USER_ERRORS as error:  # a user's classifier may be gone or broken, and the rest is still worth having
        return [*blocks, f"There is no example, as the winner cannot be fitted again: {error}"]
    return [*blocks, mistakes.examples(results, found, "faces", _EXAMPLES)]


def _unranked(results: Results) -> list[Block]:
    trials, pruned = results.trials, len(results.plan.pruned)
    left_out = Counter(results.manifest.left_out) + results.left_out()
    blocks: list[Block] = [
        f"{counted(count, 'configuration was', 'configurations were')} left out: {rule}."
        for rule, count in left_out.items()
    ]
    if pruned:
        blocks.append(f"{counted(pruned, 'configuration was', 'configurations were')} pruned after falling behind.")
    failed = {cell: problem.cause for cell, problem in trials.problems.items() if trials.state[cell] == FAILED}
    finished = {*results.ranking.tolist(), *results.plan.pruned, *(row for row, _ in trials.problems)}
    if unfinished := len(trials.configs) - len(finished):
        how_many = counted(unfinished, "configuration is", "configurations are")
        blocks.append(f"{how_many} unfinished. Run the sweep again to resume.")
    if causes := dict(Counter(failed.values()).most_common(_CAUSES)):
        example = {cause: row for (row, _), cause in failed.items()}
        such_as = [describe(trials.configs[example[cause]].params()) for cause in causes]
        table: Table = {"trials": list(causes.values()), "example": such_as, "cause": list(causes)}
        blocks.append(Listing("failures", "Failed trials. Running the sweep again retries them.", table))
    return blocks
