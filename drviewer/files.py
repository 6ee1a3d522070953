"""Write a file whole or not at all, and wait for one that another program holds."""

import hashlib
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

# Windows neither moves nor removes a file that is open, and virus scanners open each new one.
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0) if sys.platform == "win32" else ()


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Gives a hidden file to write. It takes the place of `path` once it is on the disk."""
    partial = path.with_name(f".{secrets.token_hex(4)}.part{path.suffix}")
    try:
        yield partial
        patiently(lambda: _flush(partial))
        patiently(lambda: partial.replace(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        remove(partial)


def remove(path: Path) -> None:
    patiently(lambda: path.unlink(missing_ok=True))


def patiently(change: Callable[[], Result]) -> Result:
    for pause in _PAUSES:
        with suppress(PermissionError):
            return change()
        time.sleep(pause)
    return change()


def real_path(path: str | Path) -> Path:
    """With its links followed, if the system can: Windows fails on some virtual drives."""
    try:
        return Path(path).resolve()
    except (OSError, RuntimeError):  # the latter for a link that leads to itself
        return Path(os.path.abspath(path))


def unused_name(path: Path) -> Path:
    candidate = path
    number = 1
    while candidate.exists():
        number += 1
        candidate = path.with_stem(f"{path.stem} ({number})")
    return candidate


def content_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str:
    """Its SHA-256; empty if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def printable(name: str) -> str:
    """A file's name may hold bytes that are no text."""
    return name.encode(errors="replace").decode()


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
