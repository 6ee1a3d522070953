"""What a computer keeps for itself while its records are on a server: that server's address, and its own settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from drviewer.files import patiently, remove, written_whole
from drviewer.records.address import Address, read_address
from drviewer.records.errors import RecordsError, explained
from drviewer.translation import tr

ADDRESS_FILE = "server.txt"
SETTINGS_FILE = "workstation.msgpack"


def joined_server(directory: Path) -> Address | None:
    with explained(tr("{} cannot be opened").format(directory / ADDRESS_FILE)):
        content = _read(directory / ADDRESS_FILE)
    return None if content is None else read_address(content.decode(errors="replace").strip())


def note_server(directory: Path, address: Address | None) -> None:
    """With None, the folder's own records are used again."""
    with explained(tr("The change was not saved")):
        if address is None:
            remove(directory / ADDRESS_FILE)
        else:
            _write(directory / ADDRESS_FILE, f"{address}\n".encode())


def own_settings(directory: Path) -> dict[str, Any]:
    path = directory / SETTINGS_FILE
    with explained(tr("The settings cannot be read")):
        content = _read(path)
    try:
        return {} if content is None else msgspec.msgpack.decode(content, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise RecordsError(
            tr("{} is damaged. Delete it, and enter this computer's settings again.").format(path)
        ) from error


def change_own_settings(directory: Path, changes: Mapping[str, object]) -> None:
    with explained(tr("The change was not saved")), FileLock(directory / "settings.lock", mode=0o600):
        _write(directory / SETTINGS_FILE, msgspec.msgpack.encode({**own_settings(directory), **changes}))


def _read(path: Path) -> bytes | None:
    try:
        return patiently(path.read_bytes)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with written_whole(path) as partial:
        partial.touch(mode=0o600)
        partial.write_bytes(content)
