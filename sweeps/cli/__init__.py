"""The `facesweep` command."""

import atexit
import ctypes
import errno
import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from facecore.errors import InputError
from sweeps.cli.parser import parse_arguments


def _stop(number: int, frame: object) -> None:
    # A second signal must not cut short the saving and cleaning up that the first one begins.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if sys.stderr is None:  # closed, as by 2>&-
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        sys.stderr = os.fdopen(2, "w", closefd=False)
    if sys.stdout is None:
        return _fail("Standard output is closed. To discard the results, send it to /dev/null.", 2)
    arguments = parse_arguments(argv)
    gc.set_threshold(100_000)  # imports and large grids make many objects and hardly any garbage
    atexit.register(gc.freeze)  # or the interpreter would search them all for it once more as it ends
    if "numpy" not in sys.modules:  # OpenBLAS's idle threads would spin for 0.1 s after each call, on the logger's core
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    handlers = {number: signal.signal(number, _stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        # Each command's module is imported only when it is asked for, which keeps the others quick.
        module, function = arguments.handler
        with _reserved_standard_output():
            status: int = getattr(import_module(f"sweeps.cli.{module}"), function)(arguments)
            sys.stdout.flush()
        return status
    except InputError as error:
        return _fail(str(error), 2)
    except KeyboardInterrupt as error:
        return _fail("Stopped.", 1, error)
    except BrokenPipeError:  # such as `facesweep results | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except MemoryError as error:
        return _fail("Out of memory. Use fewer --workers, a smaller --size or a larger machine.", 1, error)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return _fail("The disk is full. Make room.", 1, error)
        if error.filename is None:
            raise
        return _fail(f"{error.filename}: {error.strerror}. Check the path and its permissions.", 2)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def _reserved_standard_output() -> Iterator[None]:
    """Keep it for our tables. What compiled code or a child process prints goes to standard error instead."""
    original = sys.__stdout__
    if original is None or original is not sys.stdout:
        yield
        return
    descriptor = original.fileno()
    # A name that the terminal cannot show is no reason to fail.
    sys.stdout = ours = os.fdopen(os.dup(descriptor), "w", encoding=original.encoding, errors="backslashreplace")
    os.dup2(sys.stderr.fileno(), descriptor)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)  # or C's buffer would be emptied into the real one at exit
        original.flush()
        os.dup2(ours.fileno(), descriptor)
        sys.stdout = original
        with suppress(BrokenPipeError):
            ours.close()


def _fail(message: str, status: int, error: BaseException | None = None) -> int:
    print("facesweep:", message, *getattr(error, "__notes__", ()), file=sys.stderr)
    return status
