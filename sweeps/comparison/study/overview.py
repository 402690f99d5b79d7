"""The study's page: the methods side by side, then a section for each."""

import os
from collections.abc import Callable
from functools import partial

import numpy as np
from markupsafe import Markup

from sweeps.comparison.study import components, ensembles, findings, methods
from sweeps.comparison.study.plan import TRAINING_SHARES, Study
from tracking.analysis.results import Results
from tracking.analysis.tables import Table
from tracking.report.figures.charts import Curve, Scale, chart
from tracking.report.glossary import Glossary, named_axes
from tracking.report.page import Block, Listing, Page, Picture, Section, link
from tracking.report.sweep import provenance, setting
from tracking.text import describe, interval_text

# What a reader needs to know before each section's finding.
_ABOUT = {
    "components": "PCA finds the directions along which the training images vary most. With N images of D pixels, they "
    "can be computed from the D×D covariance matrix or from the N×N Gram matrix.",
    "reconstructions": "An eigenface is a principal component, shown as an image. Any face can be approximated by the "
    "mean face plus a weighted sum of eigenfaces.",
    "eigenfaces": "Each image is projected on m_pca eigenfaces and classified by its k nearest neighbours. With "
    "scale = pixel, every pixel is first standardised; with scale = none it is not.",
    "shares": "More training images leave fewer to test on. Each method keeps its default size here.",
    "class-subspace": "Each person gets a PCA of their own, and an image goes to the person whose subspace "
    "reconstructs it best.",
    "lda": "Linear discriminant analysis (LDA) finds the directions that best separate people. On raw pixels it needs "
    "shrinkage, which makes the within-class scatter matrix invertible.",
    "fisherfaces": "Fisherfaces are LDA after PCA: m_pca principal components are reduced to m_lda discriminant "
    "directions.",
    "space": "The between-class scatter S_B measures how far people's means lie apart, and the within-class scatter "
    "S_W how much each person's images vary. LDA maximises their ratio.",
    "blend": "The blend's directions maximise a mix of PCA's objective (t = 0) and LDA's (t = 1).",
    "ensembles": "An ensemble lets several Fisherface models, its members, vote. With bagging, each member is fitted "
    "on resampled images; with random subspaces, on partly random principal components.",
    "randomness": "A member keeps some leading principal components and draws the rest at random from the later ones. "
    "The share drawn is its randomness.",
    "times": "The time to fit a model and classify one test set.",
}
_Build = Callable[[Study, Results], list[Block]]


def study_page(study: Study, name: str) -> Page:
    """Each section explains its terms, states its finding, and links to the sweeps behind it."""

    def report_link(part: str, text: str) -> str:
        folder = study.sweeps[part].folder
        target = os.path.relpath(folder.report, folder.workspace.root / "studies" / name).replace(os.sep, "/")
        return link(text, target) if folder.report.exists() else text

    def section(title: str, about: str, blocks: list[Block], *parts: str) -> Section:
        links = [report_link(part, study.sweeps[part].folder.name) for part in parts if part in study.sweeps]
        reports = [Markup("Every configuration is in the report of {}.").format(Markup(", ").join(links))]
        finding, *rest = blocks
        return Section(title, [_ABOUT[about], Markup("<b>{}</b>").format(finding), *(reports if links else []), *rest])

    def of_sweep(title: str, part: str, build: _Build, about: str | None = None) -> Section:
        if part not in study.sweeps:
            return Section(title, [f"Left out. {study.skipped[part]}"])
        return section(title, about or part, build(study, study.sweeps[part]), part)

    routes = components.fit_routes(study)
    pca = next(iter(routes.values())).pca
    compared = {part: results for part, results in study.sweeps.items() if part not in TRAINING_SHARES}
    leader, results = max(compared.items(), key=lambda item: item[1].summary.corrected)
    summary = results.summary
    trials = sum(found.trials.state.size for found in study.sweeps.values())
    glossary = Glossary(*compared.values())
    facts = {
        "Its winner": describe(summary.params),
        "Axes": glossary.explain(named_axes(summary.params)),
        "Corrected": "Each method's figure allows for choosing among its configurations, but not for choosing among "
        "the methods. Quote these figures.",
        "Elsewhere": "The other sections show uncorrected means over the split seeds, with one standard deviation to "
        "each side.",
        "Size": f"{trials:,} trials in {len(study.sweeps)} sweeps.",
    }
    others = glossary.explain(axis for found in compared.values() for axis in named_axes(found.summary.params))
    reports = Markup(", ").join(report_link(part, part) for part in compared)
    overview = [*_accuracies(compared), *([others] if others else []), Markup("Their reports: {}.").format(reports)]
    sections = [
        Section("The methods compared", [Markup("<b>{}</b>").format(findings.ranking(compared)), *overview]),
        section("Principal components", "components", components.spectrum(study, routes)),
        section("Eigenfaces and reconstructions", "reconstructions", components.faces(study, pca)),
        of_sweep("Recognition by eigenfaces", "eigenfaces", methods.eigenfaces),
        section("The training share", "shares", methods.training_shares(study), *TRAINING_SHARES),
        of_sweep("Class subspaces", "class-subspace", methods.class_subspace),
        of_sweep("LDA", "lda", methods.lda),
        of_sweep("Fisherfaces", "fisherfaces", methods.fisherfaces),
        of_sweep("The discriminant space", "fisherfaces", partial(methods.discriminant_space, pca=pca), "space"),
        of_sweep("Between PCA and LDA", "blend", methods.blend),
        of_sweep("Ensembles", "ensembles", ensembles.committees),
        of_sweep("How much randomness", "randomness", ensembles.randomness),
        section("Times", "times", _times(compared, routes)),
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
            "corrected, with 95% interval",
            places,
            corrected,
            np.array([corrected - low, high - corrected]),
            "points",
        ),
        Curve(
            "the winner's mean, uncorrected",
            places + 0.12,
            np.array(table["uncorrected_accuracy"]),
            kind="points",
            colour=1,
        ),
    ]
    figure = chart(curves, Scale("sweep", names=list(compared)))
    caption = "Each sweep's accuracy."
    if blend := compared.get("blend"):
        most = max(config["m_lda"] for config in blend.trials.configs)
        if most < blend.trials.people - 1:
            caption += f" The blend is slow, so it stops at m_lda = {most}."
    return [Picture("methods", caption, figure), Listing("winners", "The winner of each sweep.", table)]


def _times(compared: dict[str, Results], routes: dict[str, components.Route]) -> list[Block]:
    seconds = {part: found.trials.seconds[found.ranking[0]].sum(axis=1).tolist() for part, found in compared.items()}
    quickest, slowest = (pick(seconds, key=lambda part: float(np.mean(seconds[part]))) for pick in (min, max))
    finding = f"The quickest winner is that of {quickest}, at {1000 * np.mean(seconds[quickest]):,.0f} ms."
    if slowest != quickest:
        finding += f" The slowest is that of {slowest}, at {1000 * np.mean(seconds[slowest]):,.0f} ms."
    seconds |= {f"PCA alone, by the {name} matrix": [route.seconds] for name, route in routes.items()}
    table: Table = {"method": list(seconds), "timings": [len(found) for found in seconds.values()]}
    for column, statistic in (("best", np.min), ("worst", np.max), ("mean", np.mean)):
        table[f"{column}_seconds"] = [round(float(statistic(found)), 7) for found in seconds.values()]
    caption = "On one core: each sweep's winner, fitted and tested on every seed, and one PCA from each matrix."
    return [finding, Listing("times", caption, table)]
