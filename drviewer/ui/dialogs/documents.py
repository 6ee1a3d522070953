"""The reports and scans that cameras have sent."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QTabBar, QTreeWidget, QVBoxLayout, QWidget

from drviewer.presentation.exchange import document_kind_name
from drviewer.presentation.wording import patient_title, person_title
from drviewer.records.database import Database
from drviewer.records.documents import Document, delete_document, disown_document, give_document, unclaimed_documents
from drviewer.records.scratch import scratch_folder
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Button, Dialog, action_button, ask_file, confirm, fill_table
from drviewer.ui.dialogs.scan_view import ScanView
from drviewer.ui.jobs.workers import Background
from drviewer.ui.session import Session


class DocumentsDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, has_reader: Callable[[], bool]) -> None:
        super().__init__(parent, tr("Documents and scans"))
        self._session = session
        self._database = session.database
        self._has_reader = has_reader
        self._listed: list[Document] = []
        self._lent: list[TemporaryDirectory[str]] = []  # hold the PDFs that another program is showing
        self.background = Background(1)
        self.tabs = QTabBar(expanding=False)
        self.tabs.addTab(patient_title(session.visit).replace("&", "&&") if session.visit else "")
        self.tabs.addTab(tr("Of no patient on record"))
        self.tabs.setTabVisible(0, session.visit is not None)
        self.table = QTreeWidget()
        self.scan = ScanView(self._database)
        self.status = theme.label(style="caution")
        buttons = self.buttons(Button.Close)
        self.open_pdf = action_button(buttons, tr("Open the PDF"), self._open)
        self.save = action_button(buttons, tr("Save a copy…"), self._save)
        self.refile = action_button(buttons, "", self._refile)
        self.delete = action_button(buttons, tr("Delete…"), self._delete)
        layout = QVBoxLayout(self)
        for widget, share in ((self.tabs, 0), (self.table, 1), (self.scan, 3), (self.status, 0), (buttons, 0)):
            layout.addWidget(widget, share)
        self.resize(self.screen().availableSize() * 0.8)
        self.background.failed.connect(self.status.setText)
        self.tabs.currentChanged.connect(self._fill)
        self.table.currentItemChanged.connect(self._show)
        self.table.activated.connect(self.open_pdf.click)
        self._fill()
        self.table.setFocus()

    def done(self, result: int) -> None:
        self.background.stop()
        self.scan.background.stop()
        for folder in self._lent:
            folder.cleanup()
        super().done(result)

    @property
    def _chosen(self) -> Document | None:
        place = self.table.currentIndex().row()
        return self._listed[place] if 0 <= place < len(self._listed) else None

    def _fill(self) -> None:
        self._listed = []
        listed = unclaimed_documents(self._database) if self.tabs.currentIndex() else self._session.documents
        headings = [tr("Date"), tr("Kind"), tr("Eye"), tr("Title"), tr("Patient, as the camera wrote it")]
        fill_table(self.table, headings, list(map(_cells, listed)))
        self._listed = listed
        self.table.setCurrentIndex(self.table.model().index(0, 0))
        if not listed:
            self._show()

    def _show(self) -> None:
        document = self._chosen
        kind = document.kind if document else None
        self.status.clear()
        self.open_pdf.setEnabled(kind == "pdf")
        self.save.setEnabled(document is not None)
        self.delete.setEnabled(document is not None and self._session.may("administer"))
        visit = self._session.visit
        self.refile.setText(tr("Give to this patient…") if self.tabs.currentIndex() else tr("Not this patient's"))
        self.refile.setEnabled(document is not None and visit is not None and visit.assigned)
        instead = {
            None: tr("There are none."),
            "pdf": tr("A PDF opens in this computer's own PDF program."),
            "data": tr("Only the maker's program can show this. Save a copy, and open it there."),
        }
        self.scan.show_scan(None if kind in instead else document, instead.get(kind, ""))

    def _open(self) -> None:
        if document := self._chosen:
            self._lent.append(folder := scratch_folder(self._database))
            self.background.run(partial(_save, self._database, document, Path(folder.name, "report.pdf")), self._lend)

    def _lend(self, path: Path) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            self.status.setText(tr("This computer has no program for PDFs. Save a copy instead."))

    def _save(self) -> None:
        if document := self._chosen:
            suffix = ".pdf" if document.kind == "pdf" else ".dcm"
            if path := ask_file(self, f"{document_kind_name(document.kind)} {document.date}".strip() + suffix):
                work = partial(_save, self._database, document, path)
                self.background.run(work, lambda _: self.status.setText(tr("Saved to {}").format(path)))

    def _refile(self) -> None:
        session = self._session
        if not (document := self._chosen) or not self._has_reader() or not (visit := session.visit):
            return
        is_unclaimed = bool(self.tabs.currentIndex())
        question = tr("The camera wrote “{}”. Is this document of {}?").format(_written(document), patient_title(visit))
        if not is_unclaimed or confirm(self, question, tr("The same person")):
            with session.reporting():
                (give_document if is_unclaimed else disown_document)(self._database, document, visit, session.reader)
            self._fill()

    def _delete(self) -> None:
        question = tr("Delete this document? This cannot be undone, and the camera may no longer have it.")
        if (document := self._chosen) and self._has_reader() and confirm(self, question, tr("Delete")):
            with self._session.reporting():
                delete_document(self._database, document, self._session.reader)
            self._fill()


def _cells(document: Document) -> list[str]:
    return [document.date, document_kind_name(document.kind), document.eye or "", document.title, _written(document)]


def _written(document: Document) -> str:
    return person_title(document.written_id, document.name)


def _save(database: Database, document: Document, path: Path) -> Path:
    from drviewer.exports.documents import save_document  # slow to import

    return save_document(database, document, path)
