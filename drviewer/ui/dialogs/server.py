"""Join a server, with or without this computer's records."""

from contextlib import closing
from itertools import pairwise

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QSpinBox, QWidget

from drviewer.presentation.server import moved_text
from drviewer.records.address import USUAL_PORT, Address, with_whole_paths
from drviewer.records.errors import RecordsError
from drviewer.records.joining import join, move_to_server
from drviewer.records.place import connect
from drviewer.translation import tr
from drviewer.ui.dialogs.fields import with_chooser
from drviewer.ui.dialogs.sign_in import SignInDialog
from drviewer.ui.session import Session


class JoinDialog(SignInDialog):
    """Its answer is what to tell the user in the window that opens on the server."""

    def __init__(self, parent: QWidget, session: Session, title: str = "") -> None:
        super().__init__(parent, title or tr("Join a server"), Address(), self._work)
        self._database = session.database
        self.explanation.setText(
            tr(
                "This computer will show the server's records in place of its own. To take its own along, use "
                "File → Move the records to a server."
            )
        )
        self.host = QLineEdit(placeholderText=tr("As its certificate names it"))
        self.port = QSpinBox(minimum=1, maximum=65535)
        self.port.setValue(USUAL_PORT)
        self.name = QLineEdit("drviewer")
        self.certificate = QLineEdit(placeholderText=tr("The file that your administrator gave you"))
        self.form.insertRow(1, tr("Server"), self.host)
        self.form.insertRow(2, tr("Port"), self.port)
        self.form.insertRow(3, tr("Database"), self.name)
        self.form.insertRow(4, tr("Its certificate"), with_chooser(self.certificate, folder=False))
        fields = (self.host, self.port, self.name, self.certificate, self.user)
        for first, second in pairwise(fields):
            self.setTabOrder(first, second)
        self.host.setFocus()

    def entered(self) -> Address:
        certificate = self.certificate.text().strip()
        options = with_whole_paths({"sslrootcert": certificate}) if certificate else {}
        return Address(
            self.host.text().strip() or "localhost", self.port.value(), self.name.text().strip(), "", options
        )

    def _work(self, address: Address) -> str:
        connect(self._database.directory, address).close()
        join(self._database.directory, address)
        return ""


class MoveDialog(JoinDialog):
    _progressed = Signal(str)

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, session, tr("Move the records to a server"))
        self.explanation.setText(
            tr(
                "All records and photographs are copied to a database that has no patients yet, and compared with "
                "these. This computer then uses the server. Sign in as the database's owner."
            )
        )
        self.remember.hide()  # the owner may do anything, in anybody's name
        self._told = -1
        self._progressed.connect(self.problem.setText)

    def _work(self, address: Address) -> str:
        with closing(connect(self._database.directory, address)) as server:
            return moved_text(move_to_server(self._database, server, self._tell))

    def _tell(self, done: int, total: int) -> None:
        if self.background.stopping.is_set():
            raise RecordsError(tr("The move was cancelled."))
        if done != self._told:
            self._told = done
            copying = tr("Copying file {:,} of {:,}…").format(done + 1, total)
            self._progressed.emit(copying if done < total else tr("Copying and comparing the records…"))
