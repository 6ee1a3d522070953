"""The main window, which puts the parts together."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, Qt
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QVBoxLayout, QWidget

from drviewer.intake.naming import Family
from drviewer.presentation.server import user_text
from drviewer.presentation.storage import last_backup_text
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.place import server_of
from drviewer.records.queue import AnalysisQueue
from drviewer.records.settings import save_settings
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.cameras import CamerasDialog
from drviewer.ui.dialogs.naming import NamingDialog
from drviewer.ui.dialogs.retrain import RetrainDialog
from drviewer.ui.dialogs.settings import SettingsDialog
from drviewer.ui.jobs.arrivals import Arrivals
from drviewer.ui.jobs.dispatch import Dispatch
from drviewer.ui.jobs.feed import Feed
from drviewer.ui.jobs.reception import Reception
from drviewer.ui.jobs.upkeep import Upkeep
from drviewer.ui.jobs.workers import AnalysisWorker, Lookups
from drviewer.ui.review.editor import Editor
from drviewer.ui.review.panel import Panel
from drviewer.ui.review.signing import Signing
from drviewer.ui.session import Session
from drviewer.ui.shell.actions import Parts, menus
from drviewer.ui.shell.bars import Notice, OutboxButton, ServerTrouble, StatusBar, Toolbar, UrgentReferrals, Welcome
from drviewer.ui.shell.commands import Command
from drviewer.ui.shell.file_commands import FileCommands
from drviewer.ui.shell.keyboard import KeyGuard
from drviewer.ui.shell.lock import Lock
from drviewer.ui.shell.photographer import PhotographerView
from drviewer.ui.shell.programme_commands import ProgrammeCommands
from drviewer.ui.shell.server_commands import ServerCommands
from drviewer.ui.viewer.viewer import Viewer
from drviewer.ui.worklist.worklist import Worklist


class MainWindow(QMainWindow):
    def __init__(self, database: Database) -> None:
        super().__init__()
        theme.configured(self, windowTitle="DR Viewer", acceptDrops=True, focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.session = session = Session(database)
        theme.set_text_size(session.workstation.text_size)
        self.worklist = Worklist(session)
        self.signing = Signing(self, session, self.worklist)
        self.editor = Editor(session, self.signing.has_reader)
        self.arrivals = Arrivals(session)
        self.reception = Reception(session)
        self.dispatch = Dispatch(session)
        self.analysis = AnalysisWorker(database)
        self.viewer = Viewer(session, self.editor, self.worklist.coming_photos)
        self.panel = Panel(session, self.editor)
        self.file_commands = FileCommands(self, session, self.worklist)
        self.programme = ProgrammeCommands(self, session, self.file_commands, self.signing.has_reader)
        self.photographer: PhotographerView | None = None
        self.upkeep = Upkeep(session)
        self.feed = Feed(session)
        self.server = ServerCommands(self, session)
        self._lookups = Lookups(database)
        self.menus = menus(self._parts())
        self.commands = {c.name: c for menu in self.menus.values() for c in menu if c}
        self.action = {name: self._add_action(command) for name, command in self.commands.items()}
        self.trouble = ServerTrouble(session)
        self.notice = Notice()
        self.status = StatusBar()
        self.urgent = UrgentReferrals(session)
        self.status.insertPermanentWidget(0, self.urgent)
        self.outbox = OutboxButton(self.dispatch)
        self.status.insertPermanentWidget(1, self.outbox)
        self.welcome = Welcome(self.action, database.is_shared)
        self.toolbar = Toolbar(session, self.commands.values(), self.action)
        self._paused = False
        self.retraining: RetrainDialog | None = None
        self._lay_out()
        KeyGuard(self)
        self.lock = self._make_lock()
        self.worklist.looked_ahead.connect(self.viewer.refresh)
        session.noticed.connect(self.notice.say)
        session.changed.connect(self._refresh)
        session.restored.connect(self.resume)
        session.reconnected.connect(self.reception.update)
        self.viewer.images.background.failed.connect(self.notice.say)
        self.file_commands.reported.connect(self._report)
        self.arrivals.arrived.connect(self._analyse_arrivals)
        self.reception.arrived.connect(self._analyse_arrivals)
        self.dispatch.reported.connect(self._report)
        self.arrivals.doubted.connect(self._ask_about_names)
        self.file_commands.opened.connect(self.open_paths)
        self.file_commands.restore_began.connect(self.reception.hang_up)  # what came meanwhile would be lost
        self.file_commands.restore_ended.connect(self.reception.update)
        self.signing.ended.connect(self.editor.forget)
        self.signing.reason_needed.connect(self.panel.reader.ask_why_ungradable)
        self.panel.sign.clicked.connect(self.action["sign"].trigger)
        self.panel.reader.due_date_asked_for.connect(self.action["due"].trigger)
        self.urgent.clicked.connect(self.action["lists"].trigger)
        self.outbox.clicked.connect(self.action["outbox"].trigger)
        self.panel.documents.clicked.connect(self.action["documents"].trigger)
        self.status.cancel.clicked.connect(self.cancel)
        self.status.resume.clicked.connect(self.resume)
        self.resume()
        session.rows_changed.emit()
        session.changed.emit()
        session.tell_of_cameras()
        self.setFocus()
        # Threads and timers start last: if the records are damaged, nothing is left running with no window.
        self.feed.start()
        self._start_analysis()
        self.arrivals.start()
        self.reception.update()
        self.dispatch.start()
        self.upkeep.start()

    @property
    def queue(self) -> AnalysisQueue:
        return self.analysis.queue

    def open_paths(self, paths: list[Path]) -> None:
        self._paused = False
        self.notice.hide()
        if self.session.second_reading:
            self.signing.toggle_second_reading()
        self.arrivals.open(paths)

    def edit_settings(self) -> None:
        before = self.session.workstation
        dialog = SettingsDialog(self, self.session)
        if dialog.exec():
            self.reception.update()
            if (before.models, before.device) != (self.session.workstation.models, self.session.workstation.device):
                self._restart_analysis()
            if not self.session.workstation.analyses:
                self.queue.cancel()
            if dialog.changes_server:
                (self.server.leave if self.session.database.is_shared else self.server.join)()

    def retrain(self) -> None:
        if self.retraining is None:
            self.retraining = RetrainDialog(self, self.session)
            self.retraining.models_changed.connect(self._restart_analysis)
        self.retraining.show()
        self.retraining.raise_()

    def show_cameras(self) -> None:
        calibration = self.analysis.analyser.calibration if self.analysis.analyser else None
        basis = calibration.basis if calibration and calibration.ordinal else None
        dialog = CamerasDialog(self, self.session, basis, self.signing.has_reader)
        dialog.queued.connect(self._analyse_arrivals)
        dialog.exec()

    def show_photographer(self) -> None:
        self.photographer = view = PhotographerView(self, self.session, self.analysis)
        view.looked.connect(self._analyse_arrivals)
        view.closed.connect(self._forget_photographer)
        if self.lock:  # a photographer works at the camera, and not at the keyboard
            view.photographed.connect(self.lock.note_use)
        self.arrivals.watch_eagerly(True)
        view.showFullScreen()

    def cancel(self) -> None:
        self._paused = self.file_commands.cancelled = True
        self.arrivals.cancel()
        self.queue.cancel()
        self._show_work()

    def resume(self) -> None:
        self._paused = False
        self._fill_queue(self.queue.resume)
        self._fill_queue(self.queue.resume_rechecks)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the file manager would delete the originals
        event.accept()
        self.open_paths([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._hide_overlays(True)
        elif event.key() == Qt.Key.Key_Escape:
            self.setFocus()
            self.notice.hide()
            self.session.choose_lesion(None)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._hide_overlays(False)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange:  # the release of the key would go to another window
            self._hide_overlays(False)
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.session.leaving.emit()
        if self.photographer:
            self.photographer.close()
        geometry = self.saveGeometry().data()
        panels = self._splitter.saveState().data()
        with suppress(RecordsError):  # damaged records must not keep the window open
            save_settings(self.session.database, window=geometry, panels=panels, **self.session.view.as_settings())
        self.hide()
        self.feed.stop()
        self.session.marks.forget()
        if self.lock:
            self.lock.timer.stop()
        for question in self.findChildren(NamingDialog):
            question.reject()
        if self.retraining:
            self.retraining.shut_down()
        for worker in (
            self.arrivals,
            self.reception,
            self.dispatch,
            self.analysis,
            self.viewer.images.background,
            self.file_commands.background,
            self.upkeep,
            self.worklist,
            self._lookups,
        ):
            worker.stop()

    def _add_action(self, command: Command) -> QAction:
        action = QAction(command.title, self, checkable=command.checked is not None, autoRepeat=command.repeats)
        action.setShortcuts([QKeySequence(key) for key in command.keys.split()])
        action.setToolTip(f"{command.title} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})")
        action.setIconVisibleInMenu(False)
        action.triggered.connect(partial(self._run, command))
        self.addAction(action)
        return action

    def _run(self, command: Command, *_: object) -> None:
        if command.name != "sign":
            self.session.keep_photo()
        with self.session.reporting():
            command.run()

    def _lay_out(self) -> None:
        for title, commands in self.menus.items():
            menu = self.menuBar().addMenu(title)
            for command in commands:
                if command is None:
                    menu.addSeparator()
                elif command.listed:
                    menu.addAction(self.action[command.name])
        self._middle = QStackedWidget()
        self._splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        self._body = QWidget()
        self._middle.addWidget(self.welcome)
        self._middle.addWidget(self.viewer)
        for part in (self.worklist, self._middle, self.panel):
            self._splitter.addWidget(part)
        self._splitter.setStretchFactor(1, 1)
        character = self.fontMetrics().averageCharWidth()
        self._splitter.setSizes([40 * character, 800, 48 * character])
        layout = QVBoxLayout(self._body)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.trouble)
        layout.addWidget(self.notice)
        layout.addWidget(self._splitter, 1)
        self.setCentralWidget(self._body)
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        self.resize(self.screen().availableSize() * 0.92)
        self.restoreGeometry(QByteArray(self.session.workstation.window))
        self._splitter.restoreState(QByteArray(self.session.workstation.panels))

    def _parts(self) -> Parts:
        return Parts(
            window=self,
            session=self.session,
            editor=self.editor,
            worklist=self.worklist,
            viewer=self.viewer,
            reader_panel=self.panel.reader,
            signing=self.signing,
            files=self.file_commands,
            upkeep=self.upkeep,
            dispatch=self.dispatch,
            analyse_arrivals=self._analyse_arrivals,
            edit_settings=self.edit_settings,
            retrain=self.retrain,
            show_cameras=self.show_cameras,
            programme=self.programme,
            show_photographer=self.show_photographer,
            server=self.server,
            lock=self._lock_now,
        )

    def _make_lock(self) -> Lock | None:
        if not (server := server_of(self.session.database)):
            return None
        lock = Lock(self, self.session, server, [self._body, self.toolbar, self.status])
        lock.person_changed.connect(self.editor.forget)
        lock.person_changed.connect(self.notice.hide)
        lock.person_changed.connect(self.session.follow_person)
        return lock

    def _lock_now(self) -> None:
        if self.lock:
            self.lock.lock()

    def _start_analysis(self) -> None:
        self.analysis.noticed.connect(self.notice.say)
        self.analysis.progressed.connect(self._show_work)
        self.analysis.start(self.session.workstation)

    def _restart_analysis(self) -> None:
        self.analysis.stop()
        self.analysis = AnalysisWorker(self.session.database)
        self.resume()
        self._start_analysis()

    def _ask_about_names(self, paths: list[Path], families: list[Family]) -> None:
        if self.session.is_locked:  # it would show names; opening the folder again asks
            return
        dialog = NamingDialog(self, families)
        dialog.accepted.connect(lambda: self.arrivals.accept_reading(paths, dialog.answers()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _forget_photographer(self) -> None:
        if self.photographer:
            self.photographer.deleteLater()
            self.photographer = None
            self.arrivals.watch_eagerly(False)
            self._analyse_arrivals()

    def _analyse_arrivals(self) -> None:
        if self.photographer:
            self.photographer.refresh()
            if self.photographer.is_looking:  # the whole analysis would hold up that quick look
                return
        if not self._paused and not self.analysis.stopping.is_set():
            self._fill_queue(self.queue.resume)

    def _fill_queue(self, fill: Callable[[], None]) -> None:
        if self._analyses:
            self._lookups.ask(fill, lambda _: self._show_work())

    @property
    def _analyses(self) -> bool:
        return self.session.workstation.analyses or not self.session.database.is_shared

    def _refresh(self) -> None:
        session = self.session
        theme.set_text_size(session.workstation.text_size)
        for name, command in self.commands.items():
            is_allowed = not session.is_locked and (command.needs is None or session.may(command.needs))
            self.action[name].setEnabled(is_allowed and bool(command.when()))
            if command.checked:
                self.action[name].setChecked(bool(command.checked()))
        self._middle.setCurrentWidget(self.viewer if session.visit else self.welcome)
        self.status.reader.setText(user_text(session.database.person, session.reader))
        backs_up = session.workstation.backup_folder if session.database.is_shared else session.rows
        self.status.backup.setText(last_backup_text(session.workstation.last_backup) if backs_up else "")
        if session.visit and not self.photographer and self._analyses and not session.trouble:
            photos = sorted(session.visit.photos, key=lambda photo: photo is not session.photo)
            self.queue.put_first(
                photo.id for photo in photos if photo.pending == "analysis" or (photo.is_queued and session.is_open)
            )
        self._show_work()

    def _show_work(self) -> None:
        analyser = self.analysis.analyser
        self.status.device.setText(
            tr("Device: {}").format(analyser.engine.device_name) if analyser else tr("Models not loaded")
        )
        remaining = self.queue.remaining if analyser else 0
        self.status.show_work(self.queue.done, remaining, self.file_commands.background.jobs > 0, self._paused)

    def _report(self, text: str) -> None:
        self.status.showMessage(text, 10_000)
        self._show_work()

    def _hide_overlays(self, hidden: bool) -> None:
        if self.session.view.overlays_hidden != hidden:
            self.session.view.overlays_hidden = hidden
            self.viewer.refresh()
