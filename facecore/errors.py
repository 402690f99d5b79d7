"""The errors that a user can mend."""


class InputError(ValueError):
    """Bad input. The message names the file or key, the cause and the remedy."""


class ImpossibleError(InputError):
    """A configuration that cannot exist on these training images."""
