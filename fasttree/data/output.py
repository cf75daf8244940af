"""Files that appear whole or not at all."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

_DESCRIPTOR_PATHS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


@contextmanager
def atomic_output(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` when the block ends, unless the block raises.

    An earlier file keeps its permissions, and a symbolic link still points to it. A pipe or a device
    cannot be replaced, and is written directly.
    """
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        mode = None
    if os.path.abspath(path).startswith(_DESCRIPTOR_PATHS) or (mode is not None and not stat.S_ISREG(mode)):
        with open(path, "ab") as stream:  # appending keeps what the shell's >> had there
            yield stream
        return

    destination = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(destination), f".fasttree-{os.urandom(8).hex()}.tmp")
    try:
        if mode is not None:
            os.close(os.open(destination, os.O_WRONLY))  # a renaming would ignore write protection
        permissions = 0o666 if mode is None else 0o600
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        descriptor = os.open(draft, flags, permissions)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        if mode is not None:
            os.chmod(draft, stat.S_IMODE(mode))
        os.replace(draft, destination)
    except BaseException:
        with suppress(FileNotFoundError):
            os.unlink(draft)
        raise
