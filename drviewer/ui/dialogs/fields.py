"""Controls that several dialogs share."""

import datetime
from typing import cast

from PySide6.QtCore import QDate, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDateEdit,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from drviewer.clinical.periods import LONGEST, UNITS, Period
from drviewer.presentation.wording import unit_name
from drviewer.translation import tr
from drviewer.ui import theme


class PeriodEdit(QWidget):
    changed = Signal()

    def __init__(self, period: Period) -> None:
        super().__init__()
        self.count = QSpinBox(minimum=1)
        self.unit = choice({unit_name(unit): unit for unit in UNITS}, period.unit)
        self._limit()
        self.count.setValue(period.count)
        self.unit.currentIndexChanged.connect(self._limit)
        self.unit.currentIndexChanged.connect(self.changed)
        self.count.valueChanged.connect(self.changed)
        self.setFocusProxy(self.count)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.count, 1)
        layout.addWidget(self.unit, 1)

    @property
    def period(self) -> Period:
        return Period(self.count.value(), self.unit.currentData())

    def _limit(self) -> None:
        self.count.setMaximum(int(LONGEST.days / Period(1, self.unit.currentData()).days))


class DayEdit(QDateEdit):
    """Today, or a day before."""

    def __init__(self) -> None:
        super().__init__(QDate.currentDate())
        theme.configured(self, calendarPopup=True, displayFormat="yyyy-MM-dd", maximumDate=QDate.currentDate())

    @property
    def day(self) -> datetime.date:
        return cast(datetime.date, self.date().toPython())


def choice(options: dict[str, object], current: object = None) -> QComboBox:
    box = QComboBox()
    for text, value in options.items():
        box.addItem(text, value)
    values = list(options.values())
    box.setCurrentIndex(values.index(current) if current in values else 0)
    return box


def lines(text: str, count: int = 3) -> QPlainTextEdit:
    """For an address."""
    field = theme.configured(QPlainTextEdit(), plainText=text, tabChangesFocus=True)
    field.setFixedHeight(count * field.fontMetrics().lineSpacing() + 14)
    return field


def side_by_side(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget, int(isinstance(widget, QLineEdit | QSpinBox)))
    return row


def with_chooser(field: QLineEdit, folder: bool) -> QHBoxLayout:
    """For a path."""
    button = QPushButton(tr("Choose…"), autoDefault=False)

    def choose() -> None:
        chosen = QFileDialog.getExistingDirectory(field) if folder else QFileDialog.getOpenFileName(field)[0]
        field.setText(chosen or field.text())

    button.clicked.connect(choose)
    return side_by_side(field, button)
