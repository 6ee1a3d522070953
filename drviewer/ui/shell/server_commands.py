"""Menu commands for a clinic's server."""

from PySide6.QtWidgets import QWidget

from drviewer.records import joining
from drviewer.records.place import Place, server_of
from drviewer.translation import tr
from drviewer.ui.dialogs.base import confirm
from drviewer.ui.dialogs.people import PasswordDialog, PeopleDialog
from drviewer.ui.dialogs.server import JoinDialog, MoveDialog
from drviewer.ui.session import Session


class ServerCommands:
    def __init__(self, window: QWidget, session: Session) -> None:
        self._window = window
        self._session = session
        self._server = server_of(session.database)
        self.next_place: Place | None = None  # on which a window opens when this one has closed
        self.greeting = ""  # for that window

    def show_people(self) -> None:
        if self._server:
            PeopleDialog(self._window, self._server).exec()

    def change_password(self) -> None:
        if self._server and self._server.person:
            PasswordDialog(self._window, self._server, self._server.person).exec()

    def join(self) -> None:
        self._go_to_server(JoinDialog(self._window, self._session))

    def move(self) -> None:
        self._session.leaving.emit()
        self._go_to_server(MoveDialog(self._window, self._session))

    def leave(self) -> None:
        question = tr("Use this computer's own records again? They lack all that was done on the server.")
        if confirm(self._window, question, tr("Leave the server")):
            joining.leave(self._session.database.directory)
            self._reopen(Place(self._session.database.directory))

    def _go_to_server(self, dialog: JoinDialog) -> None:
        if dialog.exec():
            self.greeting = f"{dialog.answer} {dialog.problem.text()}".strip()
            self._reopen(Place(self._session.database.directory, dialog.address))

    def _reopen(self, place: Place) -> None:
        self.next_place = place
        self._window.close()
