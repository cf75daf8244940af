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

    An earlier file keeps its owner and permissions, and a symbolic link still points to it. A pipe or a
    device cannot be replaced, and is written directly.
    """
    try:
        earlier = os.stat(path)
    except FileNotFoundError:
        earlier = None
    if os.path.abspath(path).startswith(_DESCRIPTOR_PATHS) or (earlier and not stat.S_ISREG(earlier.st_mode)):
        with open(path, "ab") as stream:  # appending keeps what the shell's >> had there
            yield stream
        return

    destination = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(destination), f".fasttree-{os.urandom(8).hex()}.tmp")
    try:
        if earlier:
            os.close(os.open(destination, os.O_WRONLY))  # a renaming would ignore write protection
        permissions = 0o600 if earlier else 0o666
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        descriptor = os.open(draft, flags, permissions)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            if earlier and os.name == "posix":
                _copy_access(earlier, descriptor)
            os.fsync(descriptor)
        os.replace(draft, destination)
    except BaseException:
        with suppress(FileNotFoundError):
            os.unlink(draft)
        raise


def _copy_access(earlier: os.stat_result, descriptor: int) -> None:
    # One at a time: any member may give a file to a group, but only root to another user.
    for owner, group in (-1, earlier.st_gid), (earlier.st_uid, -1):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    os.fchmod(descriptor, stat.S_IMODE(earlier.st_mode))
