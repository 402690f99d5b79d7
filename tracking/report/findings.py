"""The sentences that open a report: which figure to quote, which axes matter, and whether to widen a range."""

from contextlib import suppress

from markupsafe import escape

from facecore.arrays import Array
from facecore.user_code import USER_ERRORS
from tracking.analysis.edges import winners_edges
from tracking.analysis.importance import Effect
from tracking.analysis.results import Results
from tracking.report.commands import command
from tracking.report.glossary import Glossary
from tracking.report.page import code
from tracking.text import short_text

_NEGLIGIBLE = 0.005  # of a score
_MOST_NAMED = 3


def findings(results: Results, effects: dict[str, Effect], glossary: Glossary, features: Array | None) -> list[str]:
    """A paragraph for each question that has an answer. Pass the winner's `features` if they are at hand."""
    found = [_to_quote(results), _what_matters(results, effects, glossary)]
    with suppress(*USER_ERRORS):  # the user's code may be gone, and with it the limits of its axes
        dimensions = (results.features(results.winner) if features is None else features).shape[1]
        found.append(_edges(results, dimensions, glossary))
    return [paragraph for paragraph in found if paragraph]


def points(difference: float) -> str:
    """A difference between two scores, such as "3.2 points"."""
    return f"{100 * abs(difference):.1f} points"


def listing(parts: list[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if len(parts) > 1 else parts)


def _to_quote(results: Results) -> str:
    summary, title = results.summary, results.objective.title
    quoted = results.objective.text(summary.corrected)
    if summary.tried == 1:
        return f"Quote {quoted}. Only one configuration was tried, so there is no selection to correct for."
    return (
        f"Quote {quoted}: the {title} to expect on new images of these people, allowing for the fact "
        f"that the winner was picked from {summary.tried:,} configurations on the same test images."
    )


def _what_matters(results: Results, effects: dict[str, Effect], glossary: Glossary) -> str:
    title = results.objective.title
    strong = [axis for axis, effect in effects.items() if effect.span >= _NEGLIGIBLE]
    if not strong:
        return f"No axis changes the {title} by half a point on average." if len(results.ranking) > 1 else ""
    first, *others = strong[:_MOST_NAMED]
    span = f"On average, its best and worst values differ by {points(effects[first].span)}."
    if len(effects) == 1:
        return f"The one axis that varies is {glossary.name(first)}. {span}"
    text = f"The axis that matters most is {glossary.name(first)}, with an importance of "
    text += f"{effects[first].importance:.0%}. {span}"
    if others:
        parts = [f"{glossary.name(axis)} with {effects[axis].importance:.{_digits(effects[axis])}%}" for axis in others]
        text += f" Next {'come' if len(others) > 1 else 'comes'} {listing(parts)}."
    if weak := [glossary.name(axis) for axis in effects if axis not in strong]:
        verb = "each change" if len(weak) > 1 else "changes"
        text += f" On average, {listing(weak)} {verb} the score by under half a point."
    return text


def _digits(effect: Effect) -> int:
    return int(effect.importance < 0.01)


def _edges(results: Results, dimensions: int, glossary: Glossary) -> str:
    checked, params = winners_edges(results, dimensions), results.summary.params
    at_edge = [edge for edge in checked.values() if edge]
    if not at_edge:
        return "The winner lies inside every range that was swept, so none needs widening." if checked else ""
    if all(edge.is_flat for edge in at_edge):
        axes = listing([glossary.name(edge.axis) for edge in at_edge])
        return f"The winner lies at the edge of {axes}, but other values score as well, so no range needs widening."
    at_edge = [edge for edge in at_edge if not edge.is_flat]
    overrides = [edge.override for edge in at_edge if edge.override]
    parts = [
        f"{glossary.name(edge.axis)} = {short_text(params[edge.axis])} is "
        f"{'at' if params[edge.axis] == edge.end else 'near'} the {'top' if edge.is_upper else 'bottom'} of its range"
        for edge in at_edge
        if edge.override or not overrides
    ]
    text = f"The winner lies at an edge: {listing(parts)}."
    if not overrides:
        return f"{text} Nothing beyond is possible, so there is no range to widen."
    renamed = ["--name", f"{results.folder.name}-wider"] if results.is_search else []  # a search's space is fixed
    return escape(f"{text} To look beyond, run ") + code(command(results, "run", *overrides, *renamed))
