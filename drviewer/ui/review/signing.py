"""Agreeing, signing and amending, and who does it."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QInputDialog, QWidget

from drviewer.clinical.signing import Obstacle
from drviewer.records import signatures
from drviewer.records.visit import Visit
from drviewer.translation import tr
from drviewer.ui.dialogs.base import confirm
from drviewer.ui.dialogs.history import HistoryDialog
from drviewer.ui.dialogs.readers import ReaderDialog
from drviewer.ui.session import Session
from drviewer.ui.worklist.worklist import Worklist


class Signing(QObject):
    ended = Signal()  # a reading was signed or left, or the reader changed: there is nothing to undo
    reason_needed = Signal()

    def __init__(self, window: QWidget, session: Session, worklist: Worklist) -> None:
        super().__init__()
        self._window = window
        self._session = session
        self._worklist = worklist

    def go_on(self) -> None:
        """Enter: show what has not been seen, else sign, and open the next patient."""
        session = self._session
        session.leaving.emit()
        seen = session.visit
        review = session.review
        if seen is None or review is None or not session.is_open:
            self._open_next()
        elif obstacle := signatures.obstacle_to_signing(seen, session.reading, session.reader, session.shown):
            self._point_at(seen, obstacle)
        # A reader who has only now said who they are may have a draft of their own, and must see it first.
        elif self.has_reader() and session.review and session.review.corrections == review.corrections:
            with session.reporting():
                signatures.sign(session.database, seen, session.reading, session.reader, session.shown)
                self.ended.emit()
                session.noticed.emit("")
                self._open_next()

    def has_reader(self) -> bool:
        return bool(self._session.reader) or self.choose_reader()

    def choose_reader(self) -> bool:
        session = self._session
        session.leaving.emit()
        dialog = ReaderDialog(self._window, session.database, session.workstation.reader)
        if not dialog.exec():
            return False
        if dialog.reader != session.reader:
            self.ended.emit()
        session.choose_reader(dialog.reader)
        return True

    def amend(self) -> None:
        session = self._session
        if not self.has_reader() or (visit := session.visit) is None:
            return
        reading = session.reading
        reason = ""
        if visit.disputed:
            action = tr("Settle as the third reader") if reading == 3 else tr("Amend my reading")
            if not HistoryDialog(self._window, session, visit, action).exec():
                return
            reason = tr("To settle the readers' disagreement")
        reason, accepted = QInputDialog.getText(self._window, tr("Amend the review"), tr("Reason:"), text=reason)
        if accepted:
            with session.reporting():
                signatures.amend(session.database, visit.id, reading, session.reader, reason)

    def discard_amendment(self) -> None:
        session = self._session
        question = tr("Discard the unsigned changes, and keep the visit as it was signed?")
        if self.has_reader() and (visit := session.visit) and confirm(self._window, question, tr("Discard")):
            signatures.discard_amendment(session.database, visit.id, session.reader)
            self.ended.emit()

    def toggle_second_reading(self) -> None:
        session = self._session
        if session.second_reading or self.has_reader():
            session.open_visit(None)
            session.second_reading = not session.second_reading
            self.ended.emit()
            session.rows_changed.emit()
            session.noticed.emit("")
            self._open_next()
        session.changed.emit()

    def _point_at(self, visit: Visit, obstacle: Obstacle) -> None:
        session = self._session
        elsewhere = session.photo is None or session.photo.id != obstacle.photo
        if obstacle.lack != "analysis":
            session.choose_photo(obstacle.photo)
        # Stepping to the next photograph to look at or to grade needs no words.
        if not (elsewhere and obstacle.lack in ("showing", "grade")):
            session.noticed.emit(signatures.obstacle_text(visit, obstacle))
        if obstacle.lack == "reason":
            self.reason_needed.emit()

    def _open_next(self) -> None:
        session = self._session
        if session.is_locked:
            return
        while row := self._worklist.next_to_read():
            if not session.may("grade") or session.trouble or session.marks.take(row.id):
                session.open_visit(row.id)
                return
        session.noticed.emit(tr("No other visit in this list is waiting to be read."))
