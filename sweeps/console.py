"""Messages and progress, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LINE_SECONDS = 2.0

Update = Callable[[int, int | None], None]  # done, and the total if it is known


class Console:
    """When `quiet`, it shows only warnings."""

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet

    def say(self, message: str) -> None:
        """Shown unless quiet."""
        if not self.quiet:
            self.warn(message)

    def warn(self, message: str) -> None:
        """Shown even when quiet."""
        print(message, file=sys.stderr, flush=True)

    @contextmanager
    def progress(self, label: str, unit: str) -> Iterator[Update]:
        """A bar on a terminal; elsewhere a plain line every few seconds. The rate counts from the first update."""
        meter = _Meter(unit)
        if self.quiet or not (sys.stderr and sys.stderr.isatty()):
            yield lambda done, total: self._print_line(label, meter, done, total)
            return
        from rich import console, progress

        columns = (
            progress.TextColumn(label, markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.description}"),
        )
        with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=None, visible=False)
            yield lambda done, total: bar.update(
                task, completed=done, total=total, description=meter.text(done, total), visible=True
            )

    def _print_line(self, label: str, meter: "_Meter", done: int, total: int | None) -> None:
        text = meter.text(done, total)
        is_due = time.monotonic() - meter.printed >= max(_LINE_SECONDS, (meter.printed - meter.started) / 10)
        if is_due and done != meter.printed_done:  # nothing is said twice
            meter.printed, meter.printed_done = time.monotonic(), done
            self.say(f"{label}: {text}")


class _Meter:
    def __init__(self, unit: str) -> None:
        self._unit = unit
        self.started = self.printed = time.monotonic()
        self.printed_done = -1
        self._first: int | None = None

    def text(self, done: int, total: int | None) -> str:
        self._first = done if self._first is None else self._first
        rate = (done - self._first) / max(time.monotonic() - self.started, 1e-3)
        text = f"{done:,}" + (f" of {total:,}" if total else "") + f" {self._unit}"
        if rate:
            text += f", {rate:,.0f}/s" if rate >= 10 else f", {rate:.2g}/s"
        return text + (f", {duration(max(total - done, 0) / rate)} left" if rate and total else "")


def duration(seconds: float) -> str:
    """Such as "4.2 s" or "12 min"."""
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
