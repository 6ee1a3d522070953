"""Passwords for the server, in the system's keyring. They are written nowhere else."""

from contextlib import suppress

import keyring
from keyring.errors import KeyringError

from drviewer.records.address import Address
from drviewer.records.errors import RecordsError
from drviewer.translation import tr


def remembered_password(address: Address) -> str:
    """Empty if there is none, or no keyring."""
    with suppress(KeyringError):
        return keyring.get_password(_service(address), address.user) or ""
    return ""


def remember_password(address: Address) -> None:
    try:
        keyring.set_password(_service(address), address.user, address.password)
    except KeyringError as error:
        raise RecordsError(
            tr("This computer has no keyring that is open, so the password is not remembered.")
        ) from error


def forget_password(address: Address) -> None:
    with suppress(KeyringError):
        keyring.delete_password(_service(address), address.user)


def _service(address: Address) -> str:
    return f"DR Viewer {address.title}"
