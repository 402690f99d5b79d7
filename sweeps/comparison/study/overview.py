"""The study's page: the methods side by side, then a section for each."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sweeps.comparison.study import components, ensembles, methods
from sweeps.comparison.study.plan import TRAINING_SHARES, Study
from tracking.analysis.results import Results
from tracking.analysis.tables import Table
from tracking.report.figures.charts import Curve, Scale, chart
from tracking.report.page import Block, Listing, Page, Picture, Section
from tracking.report.sweep import provenance, setting
from tracking.text import describe, interval_text


def study_page(study: Study, name: str) -> Page:
    def section(title: str, part: str, build: Callable[[Study, Results], list[Block]]) -> Section:
        is_there = part in study.sweeps
        return Section(title, build(study, study.sweeps[part]) if is_there else [f"Left out. {study.skipped[part]}"])

    routes = components.fit_routes(study)
    pca = next(iter(routes.values())).pca
    compared = {part: results for part, results in study.sweeps.items() if part not in TRAINING_SHARES}
    leader, results = max(compared.items(), key=lambda item: item[1].summary.corrected)
    summary = results.summary
    trials = sum(found.trials.state.size for found in study.sweeps.values())
    facts = {
        "Its winner": describe(summary.params),
        "Corrected": "Each method's figure allows for choosing among its configurations, but not for choosing among "
        "the methods. Where intervals overlap, the order may be chance.",
        "Curves": "They show uncorrected means, with one standard deviation over the seeds to each side.",
        "Size": f"{trials:,} trials in {len(study.sweeps)} sweeps, each with a report of its own.",
    }
    sections = [
        Section("The methods compared", _accuracies(compared)),
        Section("Principal components", components.spectrum(study, routes)),
        Section("Eigenfaces and reconstructions", components.faces(study, pca)),
        section("Recognition by eigenfaces", "eigenfaces", methods.eigenfaces),
        Section("The training share", methods.training_shares(study)),
        section("Class subspaces", "class-subspace", methods.class_subspace),
        section("LDA", "lda", methods.lda),
        section("Fisherfaces", "fisherfaces", methods.fisherfaces),
        section("The discriminant space", "fisherfaces", partial(methods.discriminant_space, pca=pca)),
        section("Between PCA and LDA", "blend", methods.blend),
        section("Ensembles", "ensembles", ensembles.committees),
        section("How much randomness", "randomness", ensembles.randomness),
        Section("Times", _times(compared, routes)),
    ]
    headline = f"{leader}: corrected accuracy {summary.corrected:.1%} ({interval_text(summary.interval)})"
    return Page(name, setting(results), f"Best is {headline}", facts, sections, provenance(results), has_files=True)


def _accuracies(compared: dict[str, Results]) -> list[Block]:
    summaries = [results.summary for results in compared.values()]
    corrected = np.array([summary.corrected for summary in summaries])
    low, high = np.array([summary.interval for summary in summaries]).T
    table: Table = {
        "sweep": list(compared),
        "corrected_accuracy": corrected.tolist(),
        "interval_low": low.tolist(),
        "interval_high": high.tolist(),
        "uncorrected_accuracy": [summary.score for summary in summaries],
    }
    if held_out := [summary.holdout["accuracy"] for summary in summaries if summary.holdout]:
        table["holdout_accuracy"] = held_out
    table["configurations"] = [summary.compared for summary in summaries]
    table["winner"] = [describe(summary.params) for summary in summaries]
    places = np.arange(len(summaries))
    curves = [
        Curve(
            "corrected, with its 95% interval",
            places,
            corrected,
            np.array([corrected - low, high - corrected]),
            "points",
        ),
        Curve("the winner's own mean", places + 0.12, np.array(table["uncorrected_accuracy"]), kind="points", colour=1),
    ]
    figure = chart(curves, Scale("sweep", names=list(compared)), size=(8.5, 3.2))
    caption = "Each sweep's accuracy."
    if blend := compared.get("blend"):
        most = max(config["m_lda"] for config in blend.trials.configs)
        if most < blend.trials.people - 1:
            caption += f" The blend is slow, so it stops at m_lda = {most}."
    return [Picture("methods", caption, figure), Listing("winners", "The winner of each sweep.", table)]


def _times(compared: dict[str, Results], routes: dict[str, components.Route]) -> list[Block]:
    seconds = {part: found.trials.seconds[found.ranking[0]].sum(axis=1).tolist() for part, found in compared.items()}
    seconds |= {f"PCA alone, by the {name} matrix": [route.seconds] for name, route in routes.items()}
    table: Table = {"method": list(seconds), "timings": [len(found) for found in seconds.values()]}
    for column, statistic in (("best", np.min), ("worst", np.max), ("mean", np.mean)):
        table[f"{column}_seconds"] = [round(float(statistic(found)), 7) for found in seconds.values()]
    caption = "On one core: each sweep's winner, fitted and tested on every seed, and one PCA by each route."
    return [Listing("times", caption, table)]
