"""Waiting for a server that asks for a pause."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_LONGEST_SECONDS = 600.0
_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 15.0


def wait_when_throttled(on_waiting: Callable[[], None]) -> None:
    """Repeat a request that got 429, or 503 with Retry-After, and no other. Only for the logging process.

    Such a request was not carried out, so it is safe to repeat. MLflow's own retries would also repeat one whose reply
    was lost, and no setting parts the two.
    """
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    increment = Retry.increment

    def patiently(self: Retry, *arguments: Any, **options: Any) -> Retry:
        response, waited, asked = options.get("response"), getattr(self, "waited", 0.0), None
        if response is not None and response.status in (429, 503):
            with suppress(InvalidHeader):
                asked = self.get_retry_after(response)
        if response is None or not (response.status == 429 or asked is not None):
            return increment(self, *arguments, **options)
        pause = min(max(waited, _FIRST_PAUSE), _LONGEST_PAUSE) if asked is None else max(asked, 0.2)
        if waited + pause > _LONGEST_SECONDS:
            return increment(self, *arguments, **options)
        end = time.monotonic() + pause
        while (left := end - time.monotonic()) > 0:
            on_waiting()
            time.sleep(min(left, 1.0))
        following = self.new(respect_retry_after_header=False)
        vars(following)["waited"] = waited + pause
        return following

    Retry.increment = patiently  # type: ignore[method-assign,assignment]
