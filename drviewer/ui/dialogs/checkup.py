"""`drviewer doctor` in the Help menu."""

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QVBoxLayout, QWidget

from drviewer.diagnostics import examine
from drviewer.records.place import Place, server_of
from drviewer.translation import tr
from drviewer.ui.dialogs.base import Button, Dialog
from drviewer.ui.jobs.workers import Background
from drviewer.ui.session import Session


class CheckupDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, tr("Check the installation"))
        self.results = QPlainTextEdit(tr("Checking…"), readOnly=True)
        self.results.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        layout = QVBoxLayout(self)
        layout.addWidget(self.results)
        layout.addWidget(self.buttons(Button.Close))
        self.resize(820, 280)
        self.background = Background(1)
        server = server_of(session.database)
        place = Place(session.database.directory, server.address if server else None)
        self.background.run(lambda: "\n".join(map(str, examine(place))), self.results.setPlainText)
        self.finished.connect(self.background.stop)
