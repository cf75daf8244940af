"""The `fasttree` command: arguments and printing, and nothing else."""

from __future__ import annotations

import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fasttree.cli.arguments import build_parser
from fasttree.cli.terminal import drop_unwritten, tell

BAD_INPUT = 2


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    _fill_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        with _warnings_as_notes(), _unwinding_when_terminated():
            # Importing only the chosen command keeps Arrow out of --help.
            importlib.import_module(f"fasttree.cli.commands.{arguments.command}").run(arguments)
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has all that it wants
        drop_unwritten(sys.stdout)
    except KeyboardInterrupt:
        tell("interrupted")
        return 128 + signal.SIGINT
    except MemoryError:
        tell("error: Out of memory. Use fewer rows, leave columns out with --ignore, or set --max-depth.")
        return BAD_INPUT
    except ValueError as error:
        tell(f"error: {error}")
        return BAD_INPUT
    except OSError as error:
        place = error.filename or getattr(arguments, "output", None) or "the output"
        tell(f"error: Cannot write {place}: {error.strerror or error}. Choose another place for it.")
        drop_unwritten(sys.stdout)
        return BAD_INPUT
    return 0


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: tell(f"note: {message}")
        yield


@contextmanager
def _unwinding_when_terminated() -> Iterator[None]:
    """Let `kill` remove half-written and temporary files, as Ctrl-C does."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _fill_closed_streams() -> None:
    """Open the null device in their place, so that no file of ours gets a standard stream's number."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
