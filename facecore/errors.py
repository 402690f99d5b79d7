"""The errors that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file or key, the cause and the remedy."""


class ImpossibleError(InputError):
    """A configuration that cannot exist on these training images.

    `rule` leaves out the offending value, so that a sweep can count what one limit excludes.
    """

    def __init__(self, value: str, rule: str) -> None:
        super().__init__(value, rule)
        self.rule, self.axis = rule, value.partition(" = ")[0]

    def __str__(self) -> str:
        return "{}: {}".format(*self.args)


def nearest_name(wrong: object, names: Iterable[str]) -> str:
    """The sentence that follows a misspelling: the likeliest right name, or all of them."""
    by_lower_case = {name.lower(): name for name in names}
    if close := get_close_matches(str(wrong).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[close[0]]}?"
    return f"Choose from {', '.join(by_lower_case.values())}."
