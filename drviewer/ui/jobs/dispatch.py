"""Serve the outbox while the window is open."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from drviewer.network.line import Line
from drviewer.presentation.exchange import sent_text
from drviewer.records import outbox
from drviewer.ui.jobs.workers import Background, Lookups
from drviewer.ui.session import Session

_LOOK_MILLISECONDS = 2000


class Dispatch(QObject):
    changed = Signal(object)  # all that waits
    reported = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._database = session.database
        self._line = Line(session.workstation)
        self.waiting: list[outbox.Sending] = []
        self.background = Background(1, repeats=True)
        self._lookups = Lookups(session.database)
        self.background.failed.connect(session.noticed)
        self._timer = QTimer(self, interval=_LOOK_MILLISECONDS)
        self._timer.timeout.connect(self.look)

    def start(self) -> None:
        self._timer.start()
        self.look()

    def stop(self) -> None:
        self._timer.stop()
        self._line.cut()
        self.background.stop()
        self._lookups.stop()

    def send(self) -> None:
        """The visit on screen."""
        if self._session.visit:
            outbox.queue_sending(self._database, self._session.visit, self._session.reader)
            self.reported.emit("")  # the last visit's success must not pass for this one's
            self.look()

    def look(self) -> None:
        if self._session.may("follow up"):
            self._lookups.ask(partial(outbox.sendings, self._database), self._serve)

    def _serve(self, waiting: list[outbox.Sending]) -> None:
        before, self.waiting = self.waiting, waiting
        if self.waiting != before:
            self.changed.emit(self.waiting)
        if any(map(outbox.is_due, self.waiting)) and not self.background.jobs:
            self._line = Line(self._session.workstation)
            self.background.run(partial(self._send_due, self._line), self._report)

    def _send_due(self, line: Line) -> list[list[str]]:
        from drviewer.network.sending import send_due  # slow to import

        return [sent.without for sent in send_due(self._database, line)]

    def _report(self, withouts: list[list[str]]) -> None:
        if without := sorted({kind for each in withouts for kind in each}):
            self._session.noticed.emit(sent_text(without))
        elif withouts:
            self.reported.emit(sent_text([]))
        self.look()
