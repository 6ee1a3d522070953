"""Sign in to a server before its window opens."""

from functools import partial
from pathlib import Path

from drviewer.records.address import Address
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError, SignInError
from drviewer.records.place import connect, open_server
from drviewer.records.settings import save_settings, workstation_beside
from drviewer.records.workstation import joined_server
from drviewer.translation import tr
from drviewer.ui.dialogs.sign_in import SignInDialog


def enter(directory: Path, address: Address) -> tuple[Database, str] | None:
    """The records, with anything that the user should be told. None if they give up."""
    settings = workstation_beside(directory)
    is_named = address.password or (address.user and not joined_server(directory))
    if not is_named:
        address = address.signed_in(settings.account or address.user)
    problem = ""
    if address.password or not settings.locked:  # starting again must not get round a lock
        try:
            return _entered(open_server(directory, address), address), ""
        except RecordsError as error:
            problem = "" if isinstance(error, SignInError) and not address.password else str(error)
    dialog = SignInDialog(None, tr("Sign in to DR Viewer"), address, partial(connect, directory))
    dialog.problem.setText(problem)
    if settings.locked:
        dialog.remember.hide()
    return (_entered(dialog.answer, dialog.address), dialog.problem.text()) if dialog.exec() else None


def _entered(database: Database, address: Address) -> Database:
    save_settings(database, account=address.user, locked=False)
    return database
