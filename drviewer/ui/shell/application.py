"""Start the window."""

import gc
import sys
from functools import partial
from pathlib import Path

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QLibraryInfo, QLocale, Qt, QTranslator
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QWidget

from drviewer.error_log import start_logging
from drviewer.handover import Handover
from drviewer.records.address import Address
from drviewer.records.backups import set_aside
from drviewer.records.database import Database
from drviewer.records.errors import DamagedRecordsError, RecordsError
from drviewer.records.place import Place
from drviewer.records.settings import load_workstation, workstation_beside
from drviewer.resources import ICON
from drviewer.translation import install_language, language, tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import confirm
from drviewer.ui.jobs.workers import join_workers
from drviewer.ui.shell.entering import enter
from drviewer.ui.shell.error_handler import ErrorHandler
from drviewer.ui.shell.outside_files import OutsideFiles
from drviewer.ui.shell.window import MainWindow
from drviewer.ui.theme import apply_theme


def run(paths: list[Path], place: Place, handover: Handover) -> int:
    application = make_application()
    outside_files = OutsideFiles(handover)
    if sys.platform == "darwin":  # only there, as every event would pass through it
        application.installEventFilter(outside_files)
    errors = ErrorHandler(place.directory)
    errors.install()
    greeting = ""
    while True:  # joining or leaving a server ends one window, and opens another
        try:
            window = open_window(place.directory, place.address)
        except Exception as error:  # with no console, the program would only vanish
            errors.report(error)
            application.processEvents()
            return 1
        if window is None:
            return 1
        favour_the_window()
        window.show()
        if greeting:
            window.notice.say(greeting)
        outside_files.open_in(window, paths)
        status = application.exec()
        if window.server.next_place is None:
            handover.close()  # the workers may take a while to end
        join_workers()
        window.session.database.close()
        if window.server.next_place is None:
            return status
        place, greeting, paths = window.server.next_place, window.server.greeting, []


def make_application() -> QApplication:
    application = QApplication(["drviewer"])
    application.setApplicationName("DR Viewer")
    application.setDesktopFileName("drviewer")
    application.setWindowIcon(QIcon(str(ICON)))
    speak("")
    apply_theme(application)
    # Left to itself, Python collects in whichever thread is running, and Qt crashes if that destroys its objects.
    application.setProperty("collector", GarbageCollector(interval=0.2))
    return application


def speak(code: str) -> None:
    """With no code, the system's language. Qt brings the words of its own buttons and dialogs."""
    application = QApplication.instance()
    assert application is not None
    install_language(code or QLocale().uiLanguages()[0].partition("-")[0])
    translator = application.findChild(QTranslator) or QTranslator(application)
    application.removeTranslator(translator)
    if translator.load(f"qtbase_{language()}", QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)):
        application.installTranslator(translator)


def open_window(directory: Path, address: Address | None = None) -> MainWindow | None:
    """None if the user does not sign in, or leaves damaged records as they are."""
    if address:
        return _window_on_server(directory, address)
    try:
        return _window_on(directory)
    except DamagedRecordsError:
        question = tr(
            "The records in {} are damaged.\n\nDR Viewer can keep that file under another name and start with empty "
            "records. File → Restore then brings back your last backup."
        )
        if not confirm(None, question.format(directory), tr("Set them aside")):
            return None
    kept = set_aside(directory)
    window = _window_on(directory)
    window.notice.say(tr("The damaged records are kept in {}. File → Restore brings back a backup.").format(kept))
    return window


def _window_on(directory: Path) -> MainWindow:
    splash = theme.label(tr("Upgrading the records, after a safety copy…"), "title", wrap=False)
    splash.setWindowFlag(Qt.WindowType.SplashScreen)
    splash.setMargin(40)
    try:
        database = Database(directory, partial(_show_at_once, splash))
    finally:
        splash.hide()
    return _window_of(database)


def _window_on_server(directory: Path, address: Address) -> MainWindow | None:
    speak(workstation_beside(directory).language)
    if not (entered := enter(directory, address)):
        return None
    database, remark = entered
    window = _window_of(database)
    if remark:
        window.notice.say(remark)
    return window


def _window_of(database: Database) -> MainWindow:
    start_logging(database.directory)
    try:
        speak(load_workstation(database).language)
        return MainWindow(database)
    except RecordsError:
        database.close()
        raise


def _show_at_once(widget: QWidget) -> None:
    widget.show()
    QApplication.processEvents()


def favour_the_window() -> None:
    gc.freeze()  # or each full collection walks the libraries' objects
    sys.setswitchinterval(0.0005)  # a repaint takes the GIL back from the workers many times
