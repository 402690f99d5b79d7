"""Stop where the data has several readings. Each option is tried before it is printed, so it works as printed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from facecore.data.choice.evidence import LookAlikes
from facecore.data.dataset import Dataset
from facecore.data.options import Options
from facecore.errors import InputError
from facecore.text import counted

Choice = dict[str, Any]
"""Values for `data.*` options."""

_MOST_CHOICES = 8
_MOST_NESTED = 4


class Question(InputError):
    """What is unclear, and the choices that could settle it, the likeliest first."""

    def __init__(self, cause: str, choices: Iterable[Choice], otherwise: str = "") -> None:
        super().__init__(cause)
        self.choices, self.otherwise = list(choices), otherwise


def spelled(choice: Choice) -> str:
    """As overrides for a shell. Each is also a line of a spec."""

    def text(key: str, value: Any) -> str:
        if isinstance(value, int):
            return str(value)
        joined = value if isinstance(value, str) else ("x" if key == "size" else ",").join(map(str, value))
        return "'" + joined.replace("'", "'\\''") + "'"

    return " ".join(f"data.{key}={text(key, value)}" for key, value in choice.items())


def load_or_ask(load: Callable[[Options], Dataset], options: Options) -> Dataset:
    """The data set, or an error that lists the choices under which it loads."""
    failures: list[str] = []

    def working(choices: list[Choice], earlier: Choice, depth: int) -> Iterator[str]:
        for choice in (earlier | choice for choice in choices[:_MOST_CHOICES]):
            try:
                yield f"  {spelled(choice)}\n      {_outcome(load(replace(options, **choice)))}"
            except InputError as error:
                if isinstance(error, Question) and error.choices and depth < _MOST_NESTED:
                    yield from islice(working(error.choices, choice, depth + 1), 3)
                else:
                    failures.append(str(error))

    try:
        return load(options)
    except Question as question:
        options = replace(options, progress=None)
        if lines := list(islice(working(question.choices, {}, 0), _MOST_CHOICES)):
            lines.insert(0, f"{question} Add {'one of these' if lines[1:] else 'this'} to the command or the spec:")
        else:
            lines = [str(question), *failures[:1]]
        raise InputError("\n".join([*lines, question.otherwise]).strip()) from None


def _outcome(data: Dataset) -> str:
    tested = "" if data.is_test is None else f", {data.is_test.sum():,} of them to test"
    agreement = LookAlikes(data).agreement(data.y)
    return (
        f"{counted(len(data.people), 'person', 'people')}, {counted(len(data.y), 'image')}{tested}; "
        f"{data.sources[-1]} is {data.y[-1]}; an image's look-alike is the same person "
        f"{agreement.observed:.0%} of the time (chance: {agreement.chance:.0%})"
    )
