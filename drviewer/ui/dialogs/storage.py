"""The space that the records take, their backups, and the photographs of which they have no copy."""

from pathlib import Path

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QComboBox, QFileDialog, QFormLayout, QListWidget, QPushButton, QWidget

from drviewer.files import printable
from drviewer.presentation.storage import last_backup_text
from drviewer.records.sources import Space, measure_space
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Button, Dialog
from drviewer.ui.jobs.upkeep import Upkeep
from drviewer.ui.jobs.workers import Background
from drviewer.ui.session import Session

_MOST_LISTED = 10_000


class StorageDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, upkeep: Upkeep) -> None:
        super().__init__(parent, tr("Backups and storage"))
        self._session = session
        self._upkeep = upkeep
        self.space = theme.label(tr("Counting…"))
        self.last = theme.label(last_backup_text(session.workstation.last_backup), "muted")
        self.folder = QPushButton(autoDefault=False)
        self.folder.clicked.connect(self._choose_folder)
        self.days = QComboBox()
        for days, title in {1: tr("Every day"), 7: tr("Every week"), 0: tr("Only by hand")}.items():
            self.days.addItem(title, days)
        self.days.setCurrentIndex(self.days.findData(session.workstation.backup_days))
        self.days.activated.connect(lambda: session.configure(backup_days=self.days.currentData()))
        self.now = QPushButton(tr("Back up now"), autoDefault=False)
        self.now.clicked.connect(self._back_up)
        self.lacking_title = theme.label(style="caution")
        self.lacking = QListWidget()
        form = QFormLayout(self)
        form.addRow(tr("Records"), theme.label(printable(session.database.title)))
        form.addRow(tr("Space"), self.space)
        form.addRow(tr("Back up to"), self.folder)
        form.addRow(tr("When"), self.days)
        form.addRow("", self.now)
        form.addRow("", self.last)
        for widget in (self.lacking_title, self.lacking):
            form.addRow(widget)
            widget.hide()
        form.addRow(self.buttons(Button.Close))
        self.setMinimumWidth(560)
        self._show_folder()
        self._counting = Background(1)
        self._counting.failed.connect(self.space.setText)
        self._counting.run(lambda: measure_space(session.database), self._show_space)

    def done(self, result: int) -> None:
        self._counting.stop()
        self._upkeep.back_up_if_due()
        super().done(result)

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Folder for the backups")):
            self._session.configure(backup_folder=folder)
            self._show_folder()

    def _show_folder(self) -> None:
        folder = self._session.workstation.backup_folder
        self.folder.setText(folder.replace("&", "&&") or tr("Choose a folder, best on another drive…"))
        self.now.setEnabled(bool(folder))

    def _back_up(self) -> None:
        self._upkeep.back_up(Path(self._session.workstation.backup_folder))
        self.accept()

    def _show_space(self, space: Space) -> None:
        used = tr("Photographs {}, reviews and findings {}").format(_size(space.photographs), _size(space.database))
        self.space.setText(used if space.free is None else tr("{}; {} free").format(used, _size(space.free)))
        text = tr("The records have no copy of {:,} photographs. Open them from where they are now, to take them in.")
        theme.show_text(self.lacking_title, text.format(len(space.not_kept)) if space.not_kept else "")
        self.lacking.addItems([printable(str(path)) for path in space.not_kept[:_MOST_LISTED]])
        self.lacking.setVisible(bool(space.not_kept))


def _size(size: int) -> str:
    return QLocale().formattedDataSize(size, 1, QLocale.DataSizeFormat.DataSizeSIFormat)
