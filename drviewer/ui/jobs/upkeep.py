"""Look after the records: take in the photographs of an earlier release, make backups, and check the cameras."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from drviewer.presentation.storage import backup_text
from drviewer.records.backups import Copied, back_up, is_due
from drviewer.records.camera_reviews import check_camera
from drviewer.records.scratch import clear_abandoned
from drviewer.records.sources import keep_earlier_photographs
from drviewer.ui.jobs.workers import Background
from drviewer.ui.session import Session

_CHECK_MILLISECONDS = 30 * 60_000  # also how soon a backup that failed is tried again


class Upkeep(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.background = Background(1)
        self._chores = Background(1, repeats=True)
        self._chores.failed.connect(session.noticed)
        self.background.failed.connect(session.noticed)
        self._timer = QTimer(self, interval=_CHECK_MILLISECONDS)
        self._timer.timeout.connect(self._attend)
        session.restored.connect(self.keep_photographs)

    def start(self) -> None:
        self.background.run(self._session.database.verify, lambda _: self.keep_photographs())
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        self.background.stop()
        self._chores.stop()

    def keep_photographs(self) -> None:
        database = self._session.database
        stopped = self.background.stopping.is_set
        self.background.run(lambda: keep_earlier_photographs(database, stopped), lambda _: self._attend())

    def back_up_if_due(self) -> None:
        if is_due(self._session.workstation) and self._session.may("administer") and not self.background.jobs:
            self.back_up(Path(self._session.workstation.backup_folder), quietly=True)

    def _attend(self) -> None:
        self.back_up_if_due()
        self._chores.run(partial(clear_abandoned, self._session.database))
        for camera in self._session.cameras.leaders:
            self._chores.run(partial(check_camera, self._session.database, camera.id))

    def back_up(self, place: Path, quietly: bool = False) -> None:
        def report(backup: Copied) -> None:
            self._session.poll()
            if backup.lacking or not quietly:
                self._session.noticed.emit(backup_text(backup))

        self.background.run(lambda: back_up(self._session.database, place, self.background.stopping.is_set), report)
