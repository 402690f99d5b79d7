"""The sections on ensembles of Fisherface models."""

import numpy as np

from facecore.matching.fusion import FUSIONS
from sweeps.comparison.study import findings
from sweeps.comparison.study.methods import outcome
from sweeps.comparison.study.plan import MEMBERS, Study
from tracking.analysis.results import Results
from tracking.analysis.tables import Table
from tracking.report import mistakes
from tracking.report.figures.charts import Curve, Scale, chart, heat_map
from tracking.report.landscape import COLOUR_NOTE
from tracking.report.page import Block, Listing, Picture
from tracking.report.profiles import profile, rows_where, surface, values_of
from tracking.text import describe


def committees(study: Study, results: Results) -> list[Block]:
    """Accuracy against the number of members, for each kind of ensemble and each fusion rule."""
    kinds, seeds = study.plan.ensembles, mistakes.all_seeds(results)
    single = rows_where(results, bagging=False, randomness=0.0)[:1]
    full = {kind: rows_where(results, members=MEMBERS, fusion="majority", **axes) for kind, axes in kinds.items()}
    if not len(single) or not all(map(len, full.values())):
        return ["Left out. Some training sets have too few components for these models."]
    blocks: list[Block] = [
        findings.ensembles(results, int(single[0]), {kind: int(rows[0]) for kind, rows in full.items()}),
        "The sizes in this section follow from the size of the data, and are not chosen by their results. "
        f"The single model is {describe(results.trials.configs[single[0]].params())}.",
    ]
    for kind, axes in kinds.items():
        rows = np.sort(rows_where(results, fusion="majority", **axes))
        (committee,), scale = profile(results, "members", {"ensemble": rows})
        members = np.array([results.trials.member_accuracy(row, seeds) for row in rows.tolist()])
        alone = np.repeat(results.trials.mean_score(single), len(rows))
        curves = [
            committee,
            Curve("one member", committee.x, members, colour=1),
            Curve("single model", committee.x, alone, kind="dashed", colour=6),
        ]
        drawn = f", {axes['randomness']:.0%} of them drawn at random" if axes["randomness"] else ""
        title = "Bagging and random subspaces together" if kind == "both" else kind.capitalize()
        caption = f"{title}, by majority vote: {axes['m_pca']} components{drawn}."
        blocks.append(Picture(f"size-{kind.replace(' ', '-')}", caption, chart(curves, scale)))
    by_rule = {
        kind: np.concatenate([rows_where(results, members=MEMBERS, fusion=rule, **axes) for rule in FUSIONS])
        for kind, axes in kinds.items()
    }
    rules: Table = {"fusion": list(FUSIONS)}
    rules |= {f"accuracy, {kind}": results.trials.mean_score(rows).tolist() for kind, rows in by_rule.items()}
    by_seed: Table = {"split_seed": results.manifest.seeds}
    for kind, rows in ({"single": single} | full).items():
        by_seed[f"accuracy, {kind}"] = results.trials.score(rows)[0].tolist()
    both = int(full["both"][0])
    before = results.trials.member_confusion(both, seeds)
    return [
        *blocks,
        Picture(
            "fusion",
            f"The fusion rules, which combine the answers of {MEMBERS} members.",
            chart(*profile(results, "fusion", by_rule)),
        ),
        Listing("fusion-rules", "The fusion rules' means.", rules),
        Listing("single-against-ensemble", f"The single model against {MEMBERS} members, seed by seed.", by_seed),
        mistakes.matrix(
            results, before, "members-confusion", "Both kinds together, before the vote: every member's predictions."
        ),
        *sorted(outcome(results, "ensemble", both), key=_shows_faces),  # the two matrices side by side
    ]


def randomness(study: Study, results: Results) -> list[Block]:
    """Accuracy against the size of a member and its share of random components."""
    sizes = sorted(set(values_of(results, results.ranking, "m_pca")))
    best = np.array([rows_where(results, m_pca=size)[0] for size in sizes])
    ratios = values_of(results, best, "randomness")
    drawn = [round(ratio * size) for ratio, size in zip(ratios, sizes, strict=True)]
    table = {
        "m_pca": sizes,
        "best randomness": ratios,
        "fixed": [size - count for size, count in zip(sizes, drawn, strict=True)],
        "drawn": drawn,
        "accuracy": results.trials.mean_score(best).tolist(),
    }
    tied = np.array(results.summary.tied)
    x, y = (np.array(values_of(results, tied, axis)) for axis in ("m_pca", "randomness"))
    curves = [
        Curve("best randomness", np.array(sizes), np.array(ratios)),
        Curve("tied with the winner", x, y, kind="cloud"),
    ]
    members = results.summary.params["members"]
    return [
        findings.randomness(study, results),
        Picture(
            "randomness-surface",
            f"Ensembles of {members}, by the size and the randomness of a member. {COLOUR_NOTE}",
            heat_map(surface(results, results.ranking, "m_pca", "randomness")),
        ),
        Picture(
            "randomness-best",
            "The best randomness for each size, and the settings that are not significantly worse than the winner.",
            chart(curves[::-1], Scale("m_pca", "whole"), Scale("randomness")),
        ),
        Listing("best-randomness", "The best randomness for each size, with its uncorrected mean.", table),
    ]


def _shows_faces(block: Block) -> bool:
    return isinstance(block, Picture) and block.shows_faces
