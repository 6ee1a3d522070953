"""The photographs' thumbnails. Those of a server come a moment later, as painting must not wait for it."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QPixmap, QPixmapCache

from drviewer.records.visits import thumbnails
from drviewer.ui.jobs.workers import Lookups
from drviewer.ui.session import Session


class Thumbnails(QObject):
    loaded = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._database = session.database
        self.lookups = Lookups(session.database)
        self._wanted: set[int] = set()
        self._asked: set[int] = set()  # since the records last changed; some have none yet
        self._after_painting = QTimer(self, singleShot=True, interval=0)
        self._after_painting.timeout.connect(self._ask)
        for signal in (session.rows_changed, session.rows_replaced, session.reconnected):
            signal.connect(self._ask_afresh)
        session.restored.connect(QPixmapCache.clear)

    def get(self, photo: int) -> QPixmap:
        pixmap = QPixmap()
        if QPixmapCache.find(self._key(photo), pixmap) or photo in self._asked:
            return pixmap
        self._wanted.add(photo)
        if self._database.is_shared:
            self._after_painting.start()
        else:
            self._ask()
            QPixmapCache.find(self._key(photo), pixmap)
        return pixmap

    def _ask(self) -> None:
        wanted, self._wanted = self._wanted, set()
        self._asked |= wanted
        self.lookups.ask(partial(thumbnails, self._database, wanted), self._keep)

    def _keep(self, found: dict[int, bytes]) -> None:
        for photo, content in found.items():
            pixmap = QPixmap()
            if pixmap.loadFromData(content) and QPixmapCache.insert(self._key(photo), pixmap):
                self._asked.discard(photo)  # the cache may drop it again
        if found and self._database.is_shared:
            self.loaded.emit()

    def _ask_afresh(self, *_: object) -> None:
        self._asked.clear()

    def _key(self, photo: int) -> str:
        return f"{self._database.title} {photo}"
