"""Bring the other computers' changes to the window, without the window's thread ever waiting for them."""

import threading
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from drviewer.records.errors import RecordsError, UnreachableError
from drviewer.records.place import server_of
from drviewer.records.postgres.people import Presence, presences
from drviewer.records.surroundings import Surroundings, surroundings_of
from drviewer.records.visit import Visit
from drviewer.records.worklist import Changes, changes_since, done_rows
from drviewer.translation import tr
from drviewer.ui.jobs.workers import Background
from drviewer.ui.session import POLL_MILLISECONDS, Session

_PAUSE_SECONDS = POLL_MILLISECONDS / 1000


class _News(NamedTuple):
    since: int
    changes: Changes
    visit: Visit | None  # that was on screen
    surroundings: Surroundings | None  # of that visit, if anything has changed
    presences: list[Presence]


class Feed(QObject):
    _heard = Signal(object)
    _missed = Signal(object)
    _paged = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._database = session.database
        self.background = Background(2)
        self._is_unread = threading.Event()  # the window has not yet taken the last news
        self._timer = QTimer(self, interval=POLL_MILLISECONDS)
        self._timer.timeout.connect(self._check)
        self._heard.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._missed.connect(self._report, Qt.ConnectionType.QueuedConnection)
        self._paged.connect(session.add_done_rows, Qt.ConnectionType.QueuedConnection)
        self.background.failed.connect(session.note_trouble)

    def start(self) -> None:
        """Records on this computer answer at once, so there the window asks for itself."""
        server = server_of(self._database)
        if server is None:
            self._session.timer.start()
            return
        server.link.serve_a_window()
        self.background.run(self._listen)
        self.background.run(self._load_the_rest, lambda _: self._session.note_all_rows())
        self._timer.start()

    def stop(self) -> None:
        self._session.timer.stop()
        self._timer.stop()
        self.background.stop()

    def _listen(self) -> None:
        while not self.background.stopping.wait(_PAUSE_SECONDS):
            try:
                if self._is_unread.is_set():
                    presences(self._database)  # it shows that the server answers, while the window waits its turn
                else:
                    news = self._ask()
                    self._is_unread.set()
                    self._heard.emit(news)
            except RecordsError as error:
                self._missed.emit(error)

    def _ask(self) -> _News:
        since = self._session.revision
        visit = self._session.visit
        changes = changes_since(self._database, since)
        around = surroundings_of(self._database, visit) if visit and changes.revision != since else None
        return _News(since, changes, visit, around, presences(self._database))

    def _load_the_rest(self) -> None:
        below = 2**31 - 1
        while not self.background.stopping.is_set():
            try:
                rows = done_rows(self._database, below)
            except RecordsError:  # the other thread says what is wrong
                self.background.stopping.wait(_PAUSE_SECONDS)
                continue
            self._paged.emit(rows)
            if not rows:
                return
            below = min(row.id for row in rows)

    def _deliver(self, news: _News) -> None:
        session = self._session
        try:
            if not self.background.stopping.is_set():
                if news.since == session.revision:  # or the window has asked for itself meanwhile
                    session.apply(news.changes, news.surroundings if news.visit is session.visit else None)
                session.note_trouble("")
                session.follow_others(news.presences)
        except RecordsError as error:
            self._report(error)
        finally:
            self._is_unread.clear()

    def _report(self, error: RecordsError) -> None:
        self._session.note_trouble(_away_text() if isinstance(error, UnreachableError) else str(error))

    def _check(self) -> None:
        if self._database.is_away and not self._session.trouble:
            self._session.note_trouble(_away_text())


def _away_text() -> str:
    return tr("The server cannot be reached, so nothing can be saved. DR Viewer goes on by itself when it is back.")
