"""The `facesweep` command."""

import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from facecore.errors import InputError
from sweeps.cli.parser import parse_arguments


def _stop(number: int, frame: object) -> None:
    # A second signal must not cut short the saving and cleaning up that the first one begins.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    gc.set_threshold(100_000)  # imports and large grids make many objects and hardly any garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no reason to fail
    handlers = {number: signal.signal(number, _stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        # Each command's module is imported only when it is asked for, which keeps the others quick.
        module, function = arguments.handler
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


def _fail(message: str, status: int, error: BaseException | None = None) -> int:
    print("facesweep:", message, *getattr(error, "__notes__", ()), file=sys.stderr)
    return status
