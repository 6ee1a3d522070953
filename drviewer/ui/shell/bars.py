"""The window's toolbar, notice, status bar and welcome page."""

import datetime
from collections.abc import Iterable, Mapping
from functools import partial

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QSlider,
    QStatusBar,
    QToolBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from drviewer.presentation.exchange import outbox_text
from drviewer.presentation.follow_up import urgent_text
from drviewer.records import recalls
from drviewer.records.outbox import Sending
from drviewer.records.worklist import Row
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.jobs.dispatch import Dispatch
from drviewer.ui.session import Session
from drviewer.ui.shell.commands import Command
from drviewer.ui.view_options import LAYERS, Layer

_MINUTE = 60_000


class Toolbar(QToolBar):
    def __init__(self, session: Session, commands: Iterable[Command], actions: Mapping[str, QAction]) -> None:
        super().__init__()
        theme.configured(
            self, movable=False, iconSize=QSize(20, 20), contextMenuPolicy=Qt.ContextMenuPolicy.PreventContextMenu
        )
        self._session = session
        self.sliders: dict[Layer, QSlider] = {}
        self._while_on: dict[Layer, list[QAction]] = {}
        for command in commands:
            if command.icon:
                actions[command.name].setIcon(theme.icon(command.icon))
                self.addAction(actions[command.name])
                if command.name == "open_folder":
                    self.addSeparator()
        for layer in LAYERS:
            if layer == LAYERS[1]:
                self.addSeparator()
                self.addAction(actions["explain"])
            separator = self.addSeparator()
            switch = QToolButton()
            switch.setDefaultAction(actions[layer])
            shown = [separator, self.addWidget(switch)]
            self.sliders[layer] = slider = theme.configured(
                QSlider(Qt.Orientation.Horizontal), minimum=5, maximum=100, singleStep=5
            )
            slider.setValue(round(100 * session.view.opacity[layer]))
            slider.setFixedWidth(60)
            slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            slider.setToolTip(tr("Opacity"))
            slider.valueChanged.connect(partial(self._set_opacity, layer))
            shown.append(self.addWidget(slider))
            if layer != "lesions":
                self._while_on[layer] = shown
        session.changed.connect(self._refresh)
        for button in self.findChildren(QToolButton):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _refresh(self) -> None:
        for layer, parts in self._while_on.items():
            for part in parts:
                part.setVisible(layer in self._session.view.layers)

    def _set_opacity(self, layer: Layer, percent: int) -> None:
        self._session.view.opacity[layer] = percent / 100
        self._session.changed.emit()


class Notice(QFrame):
    """Stays until it is dismissed, and takes no keys from the reader."""

    def __init__(self) -> None:
        super().__init__()
        theme.configured(self, objectName="notice")
        self.text = theme.label()
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)  # it may hold a command
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        dismiss = theme.configured(
            QToolButton(), text="✕", focusPolicy=Qt.FocusPolicy.NoFocus, toolTip=tr("Dismiss (Esc)")
        )
        dismiss.clicked.connect(self.hide)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 3, 6, 3)
        layout.addWidget(self.text, 1)
        layout.addWidget(dismiss)
        self.hide()

    def say(self, text: str) -> None:
        self.text.setText(text)
        self.setVisible(bool(text))


class ServerTrouble(QFrame):
    """It cannot be dismissed. It goes when the server is back."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        theme.configured(self, objectName="trouble", visible=False)
        self._session = session
        self.text = theme.label()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 6, 6, 6)
        layout.addWidget(self.text)
        session.troubled.connect(self._show)

    def _show(self) -> None:
        self.text.setText(self._session.trouble)
        self.setVisible(bool(self._session.trouble))


class UrgentReferrals(QToolButton):
    """It cannot be dismissed. It goes when every urgent referral has been acted on."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        theme.configured(self, objectName="urgent", focusPolicy=Qt.FocusPolicy.NoFocus)
        self._session = session
        self._pressing: set[int] = set()
        self._day = datetime.date.today()
        self._clock = QTimer(self, interval=_MINUTE)  # a referral becomes late while the window stands open
        self._clock.timeout.connect(self._follow_the_day)
        session.rows_changed.connect(self._count)
        session.rows_replaced.connect(self._follow)
        self._clock.start()

    def _follow(self, replaced: list[tuple[Row | None, Row | None]]) -> None:
        self._pressing -= {before.id for before, _ in replaced if before}
        self._add(after for _, after in replaced if after)

    def _count(self) -> None:
        self._pressing = set()
        self._add(self._session.rows.values())

    def _add(self, rows: Iterable[Row]) -> None:
        session = self._session
        self._pressing |= {
            entry.row.id
            for entry in recalls.urgent_entries(rows)
            # The count must not tell a second reader what is in their list.
            if recalls.needs_action(entry, self._day)
            and not (session.second_reading and session.listing.is_for_second_reading(entry.row))
        }
        self.setText(urgent_text(len(self._pressing)))
        self.setVisible(bool(self._pressing))

    def _follow_the_day(self) -> None:
        if self._day != datetime.date.today():
            self._day = datetime.date.today()
            self._count()


class OutboxButton(QToolButton):
    """It stays until the archive has all that was sent."""

    def __init__(self, dispatch: Dispatch) -> None:
        super().__init__()
        theme.configured(self, focusPolicy=Qt.FocusPolicy.NoFocus, visible=False)
        dispatch.changed.connect(self._show)

    def _show(self, waiting: list[Sending]) -> None:
        self.setText(outbox_text(waiting))
        self.setStyleSheet(f"color: {theme.CAUTION};" if any(each.problem for each in waiting) else "")
        self.setVisible(bool(waiting))


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self.progress = theme.configured(QProgressBar(), textVisible=False, maximumWidth=160)
        self.count, self.backup, self.reader, self.device = (theme.label(style="muted", wrap=False) for _ in range(4))
        self.cancel, self.resume = (
            theme.configured(QToolButton(), text=text, focusPolicy=Qt.FocusPolicy.NoFocus)
            for text in (tr("Cancel"), tr("Resume"))
        )
        for widget in (self.count, self.progress, self.cancel, self.resume, self.backup, self.reader, self.device):
            widget.setContentsMargins(6, 0, 6, 0)
            self.addPermanentWidget(widget)
        self.setMinimumHeight(self.cancel.sizeHint().height() + 6)

    def show_work(self, done: int, remaining: int, exporting: bool, paused: bool) -> None:
        theme.show_text(self.count, tr("Analysing: {:,} of {:,}").format(done, done + remaining) if remaining else "")
        self.progress.setRange(0, max(1, done + remaining))
        self.progress.setValue(done)
        self.progress.setVisible(remaining > 0)
        self.cancel.setVisible(remaining > 0 or exporting)
        self.resume.setVisible(paused and not remaining)


class Welcome(QWidget):
    def __init__(self, actions: Mapping[str, QAction], is_shared: bool) -> None:
        super().__init__()
        self.buttons = {
            name: QPushButton(actions[name].text()) for name in ("open_folder", "open_files", "open_sample")
        }
        self.buttons["open_folder"].setObjectName("primary")
        hint = tr("Drop photographs or patient folders here.\nEverything is analysed on this computer.")
        if is_shared:
            hint = tr("Drop photographs or patient folders here.\nThey are kept on the clinic's server.")
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        layout.addStretch()
        for text in (theme.label("DR Viewer", "title"), theme.label(hint, "muted")):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
            layout.addWidget(text)
        layout.addSpacing(10)
        for name, button in self.buttons.items():
            button.setMinimumWidth(220)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.clicked.connect(actions[name].trigger)
            layout.addWidget(button, alignment=Qt.AlignmentFlag.AlignCenter)
        layout.addStretch()
