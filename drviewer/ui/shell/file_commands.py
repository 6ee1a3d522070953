"""Menu commands that move data in and out."""

from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QPagedPaintDevice
from PySide6.QtWidgets import QFileDialog, QWidget

from drviewer.exports import files
from drviewer.exports.paper import draw
from drviewer.exports.report import Report
from drviewer.exports.research import export_for_research
from drviewer.exports.visit_table import write_visit_table
from drviewer.files import unused_name, written_whole
from drviewer.intake.files import EXTENSIONS
from drviewer.presentation.wording import patient_title
from drviewer.records import backups
from drviewer.records.errors import RecordsError
from drviewer.records.patients import delete_patient, photographs_of
from drviewer.records.worklist import Row
from drviewer.resources import SAMPLE
from drviewer.translation import tr
from drviewer.ui.dialogs.base import ask_file, confirm
from drviewer.ui.jobs.workers import Background
from drviewer.ui.session import Session
from drviewer.ui.worklist.worklist import Worklist


class FileCommands(QObject):
    reported = Signal(str)
    opened = Signal(object)  # paths
    restore_began = Signal()
    restore_ended = Signal()

    def __init__(self, window: QWidget, session: Session, worklist: Worklist) -> None:
        super().__init__()
        self._window = window
        self._session = session
        self._worklist = worklist
        self._database = session.database
        self.background = Background(1)
        self.background.failed.connect(session.noticed)
        self.cancelled = False

    def ask_for_folder(self) -> None:
        if folder := self.ask_folder(tr("Open a folder")):
            self.opened.emit([folder])

    def ask_for_files(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in EXTENSIONS)
        kinds = tr("Photographs ({});;All files (*)").format(patterns)
        if names := QFileDialog.getOpenFileNames(self._window, tr("Open photographs"), filter=kinds)[0]:
            self.opened.emit([Path(name) for name in names])

    def open_sample(self) -> None:
        self.opened.emit([SAMPLE])

    def listed_rows(self) -> list[Row]:
        return self._worklist.model.rows

    def revealed_rows(self) -> list[Row]:
        """The listed visits, but for those whose results a blind reader may not see."""
        return [row for row in self._worklist.model.rows if not self._session.listing.hides(row)]

    def save_report(self) -> None:
        if (visit := self._session.visit) and (path := self.ask_file(files.report_name(visit))):
            self.save(lambda: files.write_report(self._database, visit.id, path), path)

    def save_reports(self) -> None:
        rows = self._worklist.model.rows
        visits = [None if self._session.listing.withholds(row) else row.id for row in rows]
        if folder := self.ask_folder(tr("Folder for the listed visits' reports")):
            steps = (bool(visit and files.write_report(self._database, visit, folder)) for visit in visits)
            hidden = " " + tr("The others are not yet graded and signed.") if None in visits else ""
            self.run_steps(steps, tr("Saved {} of {} reports.") + hidden)

    def print_report(self) -> None:
        if (printer := self.ask_printer(self._window)) and self._session.visit:
            draw(printer, [Report(self._session.visit, self._session.clinic)])

    def save_image(self) -> None:
        visit = self._session.visit
        photo = self._session.photo
        if visit and photo and (path := self.ask_file(f"{photo.path.stem} annotated.png")):
            self.save(lambda: files.write_annotated_image(self._database, visit, photo.id, path), path)

    def save_worklist(self) -> None:
        rows = self._worklist.model.rows
        if path := self.ask_file("worklist.csv"):
            self.save(lambda: write_visit_table(self._database, rows, path, lambda visit: visit.is_withheld), path)

    def save_for_research(self) -> None:
        visits = [row.id for row in self._worklist.model.rows]
        if folder := self.ask_folder(tr("Folder for the export without identity")):
            steps = export_for_research(self._database, visits, unused_name(folder / "fundus-export"))
            self.run_steps(steps, tr("Exported {} of {} photographs: those that are signed and have a visible rim."))

    def save_dicom(self) -> None:
        visit = self._session.visit
        settings = self._session.clinic
        if visit and (folder := self.ask_folder(tr("Folder for the DICOM results"))):

            def write() -> None:
                from drviewer.exports.dicom_results import dicom_results

                for result in dicom_results(self._database, visit, settings):
                    with written_whole(folder / f"{result.SOPInstanceUID}.dcm") as partial:
                        result.save_as(partial, enforce_file_format=True)

            self.save(write, folder)

    def restore(self) -> None:
        start = self._session.workstation.backup_folder
        name, _ = QFileDialog.getOpenFileName(self._window, tr("Restore the records"), start, "*.sqlite")
        if not name or not confirm(
            self._window, tr("Replace all records with those of {}?").format(name), tr("Restore")
        ):
            return

        def work() -> str:
            try:
                restored = backups.restore(self._database, Path(name))
            except RecordsError as error:
                return str(error)
            lacking = (
                tr(" The backup lacks {} of their photographs.").format(restored.lacking) if restored.lacking else ""
            )
            return tr("Restored. The records as they were are kept in {}.").format(restored.records) + lacking

        self._session.open_visit(None)
        self._window.setEnabled(False)  # what was entered meanwhile would be lost
        self.restore_began.emit()
        self.reported.emit(tr("Restoring…"))
        self.background.run(work, self._session.noticed.emit)
        self.background.run(lambda: None, self._after_restore)

    def _after_restore(self, _: None) -> None:
        self._window.setEnabled(True)
        self._window.setFocus()
        self.reported.emit("")
        self._session.poll()
        self.restore_ended.emit()

    def delete_patient(self) -> None:
        question = tr(
            "Delete {} with all visits, photographs, reviews and signatures? This cannot be undone. Source files stay."
        )
        if not (visit := self._session.visit):
            return
        seen = photographs_of(self._database, visit.patient_id)
        if confirm(self._window, question.format(patient_title(visit)), tr("Delete")):
            with self._session.reporting():
                if left := delete_patient(self._database, visit.patient_id, self._session.reader, seen):
                    notice = tr("Documents with this ID that stay, as they may be somebody else's: {}.")
                    self._session.noticed.emit(notice.format(left))

    def save(self, work: Callable[[], object], path: Path) -> None:
        self.background.run(work, lambda _: self.reported.emit(tr("Saved to {}").format(path)))

    def run_steps(self, steps: Iterator[bool], summary: str) -> None:
        def work() -> str:
            done = tried = 0
            for succeeded in steps:
                done = done + succeeded
                tried = tried + 1
                self.reported.emit(tr("Exporting: {} done").format(done))
                if self.cancelled or self.background.stopping.is_set():
                    return tr("The export was cancelled after {}.").format(done)
            return summary.format(done, tried)

        self.cancelled = False
        self.background.run(work, self.reported.emit)

    def ask_file(self, suggestion: str) -> Path | None:
        self._session.leaving.emit()
        return ask_file(self._window, suggestion)

    def ask_printer(self, parent: QWidget) -> QPagedPaintDevice | None:
        from PySide6.QtPrintSupport import QPrintDialog, QPrinter

        printer = QPrinter(QPrinter.PrinterMode.HighResolution)
        return printer if QPrintDialog(printer, parent).exec() else None

    def ask_folder(self, title: str) -> Path | None:
        self._session.leaving.emit()
        name = QFileDialog.getExistingDirectory(self._window, title)
        return Path(name) if name else None
