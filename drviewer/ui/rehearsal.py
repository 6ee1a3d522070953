"""`drviewer doctor --window`: one review from start to end, in a real window."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer

from drviewer.exports.files import write_report
from drviewer.records.database import Database
from drviewer.records.readers import add_reader
from drviewer.records.settings import save_settings
from drviewer.ui.application import make_application
from drviewer.ui.window import MainWindow

_PATIENCE_SECONDS = 120


def review_the_sample() -> str:
    application = make_application()
    with tempfile.TemporaryDirectory() as scratch, closing(Database(Path(scratch))) as database:
        save_settings(database, reader=add_reader(database, "Check"))
        window = MainWindow(database)
        try:
            window.show()
            window.open_sample()
            visit = _wait_for_findings(window)
            report = write_report(database, visit, Path(scratch))
            size = report.stat().st_size // 1000
        finally:
            window.close()
    return f"the sample was shown ({application.platformName()}), and its report took {size} kB"


def _wait_for_findings(window: MainWindow) -> int:
    session, loop, deadline = window.session, QEventLoop(), time.monotonic() + _PATIENCE_SECONDS
    while not (session.visit and session.photo and session.photo.findings and window.viewer.pane.picture):
        if time.monotonic() > deadline:
            raise TimeoutError("the sample did not appear")
        QTimer.singleShot(50, loop.quit)
        loop.exec()
    if session.photo.findings.status != "analysed":
        raise RuntimeError(session.photo.findings.message)
    return session.visit.id
