"""The model file: versioned JSON with a checksum."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from typing import TypeVar

from fasttree.data.limits import MAX_MODEL_BYTES
from fasttree.data.output import atomic_output
from fasttree.model.json_values import Record
from fasttree.model.migrations import MIGRATIONS

VERSION = 2
Result = TypeVar("Result")
# What reading JSON of the wrong shape can raise.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def write_model_file(path: str | os.PathLike[str], content: Record) -> None:
    text = _canonical(content)
    opening = f'{{"format":"fasttree","version":{VERSION},"sha256":"{_checksum(text)}","content":'.encode()
    if len(opening) + len(text) + 2 > MAX_MODEL_BYTES:
        raise ValueError(
            f"The model's file would pass the limit of {MAX_MODEL_BYTES:,} bytes. Prune the tree."
        )
    with atomic_output(path) as file:
        file.writelines([opening, text, b"}\n"])


def read_model_file(path: str | os.PathLike[str], decode: Callable[[Record], Result]) -> Result:
    """What `decode` makes of the file's content. Any fault in it is a ValueError that names the file."""
    name = os.fspath(path)
    text = _read_bytes(name)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{name} is cut short or is not a model file ({error}). Use a file that `save` wrote."
        ) from None
    if not isinstance(document, dict) or document.get("format") != "fasttree":
        raise ValueError(f"{name} is not a fasttree model. Use a file that `save` wrote.")
    version = document.get("version")
    if type(version) is not int or not 1 <= version <= VERSION:
        raise ValueError(
            f"{name} is in version {version!r:.20} of the model format, and this fasttree reads versions "
            f"1 to {VERSION}. Upgrade fasttree, or fit the model again."
        )
    try:
        if _checksum(_canonical(document["content"])) != document["sha256"]:
            raise ValueError("its content does not match its checksum")
        for older in range(version, VERSION):
            MIGRATIONS[older](document["content"])
        return decode(document["content"])
    except MALFORMED as error:
        cause = f"{error} is absent or unknown" if isinstance(error, KeyError) else str(error)
        raise ValueError(f"{name} is damaged or was edited: {cause:.200}. Fit the model again.") from None


def _read_bytes(name: str) -> bytes:
    try:
        with open(name, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            parts = [file.read(1 << 16)]
            # A large file of another kind is refused by its opening, without being read.
            is_json = parts[0].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
            while is_json and parts[-1] and size <= MAX_MODEL_BYTES:
                parts.append(file.read(1 << 22))
                size = max(size, sum(map(len, parts)))
    except OSError as error:
        raise ValueError(f"Cannot read the model file {name}: {error.strerror}. Check the path.") from None
    if size > MAX_MODEL_BYTES:
        raise ValueError(f"{name} passes the limit of {MAX_MODEL_BYTES:,} bytes on a model file.")
    return b"".join(parts)


def _canonical(content: Record) -> bytes:
    return json.dumps(content, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def _checksum(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()
