"""The sections of a sweep's report."""

from collections import Counter

import numpy as np

from facecore.arrays import Array, Integers
from facecore.text import counted
from facecore.user_code import USER_ERRORS
from tracking.analysis.results import Results
from tracking.analysis.tables import Table, configurations_table
from tracking.report import landscape, mistakes
from tracking.report.page import Block, Listing, Page, Section
from tracking.report.refit import refit
from tracking.store.trials import FAILED
from tracking.text import describe

_LEADERS, _SIMPLEST, _CAUSES, _EXAMPLES = 50, 5, 10, 3


def write_report(results: Results, features: Array | None = None) -> None:
    """Write the report, and its copy without faces. Pass the winner's `features` if they are already computed."""
    page = Page(
        results.manifest.name,
        setting(results),
        results.summary.headline(),
        _facts(results),
        [
            Section("Leaders", _leaders(results)),
            Section("Along the axes", landscape.along_axes(results)),
            Section("The search", landscape.search_course(results) + _front(results)),
            Section("The winner's mistakes", _mistakes(results, features)),
            Section("Without a rank", _unranked(results)),
        ],
        provenance(results),
    )
    for with_faces in (True, False):
        results.report_file(with_faces).write(page.html(with_faces))


def setting(results: Results) -> str:
    manifest = results.manifest
    return (
        f"{manifest.data_name}: {len(manifest.labels):,} images of {len(manifest.people):,} people; "
        f"{manifest.protocol_text}; {counted(len(manifest.seeds), 'split seed')}"
    )


def provenance(results: Results) -> dict[str, str]:
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    return {"Data fingerprint": results.manifest.fingerprint, "Versions": versions}


def _facts(results: Results) -> dict[str, str]:
    facts = results.summary.facts(len(results.trials.seeds))
    if failed := int((results.trials.state == FAILED).sum()):
        facts["Failed"] = f"{counted(failed, 'trial')}; the causes are at the end."
    return facts


def _leaders(results: Results) -> list[Block]:
    ranking, tied = results.ranking, np.array(results.summary.tied)
    rows = ranking[:_LEADERS]
    caption = f"The best {len(rows)} of {len(ranking):,}" if len(rows) < len(ranking) else "Every ranked configuration"
    table = _table(results, rows) | (
        {"tied": np.where(np.isin(rows, tied), "yes", "no").tolist()} if len(rows) > 1 else {}
    )
    blocks: list[Block] = [Listing("leaders", f"{caption}. Click a heading to sort.", table)]
    if not np.isin(tied, rows).all():
        caption = "The simplest configurations that are not significantly worse than the winner."
        blocks.append(Listing("simplest", caption, _table(results, tied[:_SIMPLEST])))
    return blocks


def _front(results: Results) -> list[Block]:
    if not (blocks := landscape.pareto(results)):
        return []
    return [*blocks, Listing("front", "The Pareto front, from the cheapest up.", _table(results, results.pareto))]


def _table(results: Results, rows: Integers) -> Table:
    """Without the columns that are the same throughout the sweep."""
    shown = {"method", *results.varying_axes, "accuracy", "member_accuracy", "fit_seconds", "predict_seconds"}
    shown |= {"model_size", "accuracy_std"} if len(results.trials.seeds) > 1 else {"model_size"}
    rank = np.zeros(len(results.trials.configs), int)
    rank[results.ranking] = np.arange(1, len(results.ranking) + 1)
    table = configurations_table(results, rows)
    return {"rank": rank[rows].tolist()} | {name: values for name, values in table.items() if name in shown}


def _mistakes(results: Results, features: Array | None) -> list[Block]:
    winner = int(results.ranking[0])
    cells = results.trials.confusion(winner, mistakes.all_seeds(results))
    blocks = [
        mistakes.matrix(results, cells, "confusion", "The confusion matrix, over all seeds."),
        *mistakes.close_up(results, cells),
        mistakes.confused_pairs(results, cells),
    ]
    try:
        found = refit(results, winner, features)
    except USER_ERRORS as error:  # a user's classifier may be gone or broken, and the rest is still worth having
        return [*blocks, f"There is no rank-n curve and no example, as the winner cannot be fitted again: {error}"]
    if results.trials.configs[winner].code.method is not None and (found.confidence == 1).all():
        blocks.append("There is no rank-n curve, as this classifier names no second choice.")
    else:
        blocks.append(mistakes.match_curve(results, found))
    return [*blocks, mistakes.examples(results, found, "faces", _EXAMPLES)]


def _unranked(results: Results) -> list[Block]:
    trials, pruned = results.trials, len(results.plan.pruned)
    blocks: list[Block] = [
        f"{counted(count, 'configuration')} cannot exist: {rule}." for rule, count in results.left_out().items()
    ]
    if pruned:
        blocks.append(f"{counted(pruned, 'configuration')} fell behind on the first seeds, and met no more.")
    failed = {cell: problem.cause for cell, problem in trials.problems.items() if trials.state[cell] == FAILED}
    settled = {*results.ranking.tolist(), *results.plan.pruned, *(row for row, _ in trials.problems)}
    if unfinished := len(trials.configs) - len(settled):
        blocks.append(f"{counted(unfinished, 'configuration')} still lack trials. Run the sweep again to go on.")
    if causes := dict(Counter(failed.values()).most_common(_CAUSES)):
        example = {cause: row for (row, _), cause in failed.items()}
        such_as = [describe(trials.configs[example[cause]].params()) for cause in causes]
        table: Table = {"trials": list(causes.values()), "such as": such_as, "cause": list(causes)}
        blocks.append(Listing("failures", "Failed trials. Running the sweep again retries them.", table))
    return blocks
