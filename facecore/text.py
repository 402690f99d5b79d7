"""Phrases that messages in every package share."""


def counted(count: int, one: str, many: str = "") -> str:
    """Such as "1 seed" or "1,200 trials"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"
