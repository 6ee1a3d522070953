"""Start the window."""

import gc
import sys
from pathlib import Path

from PySide6.QtCore import QLocale, QTranslator
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from drviewer.models.file import SHIPPED
from drviewer.records.database import Database, RecordsError
from drviewer.ui.dialogs.questions import complain
from drviewer.ui.theme import apply_theme
from drviewer.ui.window import MainWindow


def run(paths: list[Path], records: Path | None) -> int:
    application = QApplication(["drviewer"])
    application.setApplicationName("DR Viewer")
    application.setWindowIcon(QIcon(str(SHIPPED.parent / "icon.svg")))
    translator = QTranslator(application)
    translator.load(QLocale(), "drviewer", "_", str(SHIPPED.parent / "translations"))
    application.installTranslator(translator)
    apply_theme(application)
    try:
        window = MainWindow(Database(records))
    except RecordsError as error:
        complain(None, str(error))
        return 1
    favour_the_window()
    window.show()
    if paths:
        window.open_paths(paths)
    return application.exec()


def favour_the_window() -> None:
    gc.freeze()  # or each full collection walks the libraries' objects
    sys.setswitchinterval(0.0005)  # a repaint takes the interpreter back from the workers many times
