"""The parts of the cameras' dialog: a camera's figures, and the offer to adapt to it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from drviewer.adaptation.performance import MEASURES
from drviewer.adaptation.proposal import CAUTIONS, Caution, Proposal
from drviewer.adaptation.wording import caution_name, effect_text, why_not_offered
from drviewer.presentation.cameras import adoption_text, measure_name, share_text, short_measure_name
from drviewer.presentation.wording import grade_name, level_codes, patient_title
from drviewer.records.camera_reviews import CameraReport
from drviewer.records.cameras import Adoption
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.session import Session

_CASE = Qt.ItemDataRole.UserRole


class CameraFigures(QTabWidget):
    opened = Signal(int, int)  # a visit and its photograph

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.overall = _table([tr("Graded blind"), tr("Graded with the model in view")])
        self.months = _table([short_measure_name(measure) for measure in MEASURES])
        self.missed = QListWidget()
        self.missed.itemClicked.connect(self._open)
        self.missed.itemActivated.connect(self._open)
        page = QWidget()
        layout = QVBoxLayout(page)
        layout.addWidget(self.overall, 1)
        note = tr(
            "Each eye counts once, and brackets hold 95% intervals. "
            "Readers tend to agree with what they see, so trust the blind figures more."
        )
        layout.addWidget(theme.label(note, "muted"))
        self.addTab(page, tr("Against your signed reviews"))
        self.addTab(self.months, tr("By month"))
        self.addTab(self.missed, "")

    def show_report(self, report: CameraReport | None) -> None:
        self.missed.clear()
        self.setTabText(2, tr("Missed ({})").format(len(report.missed) if report else "…"))
        if report is None:
            _fill(self.overall, {})
            _fill(self.months, {})
            return
        sides = (report.blind, report.in_view)
        _fill(self.overall, {measure_name(name): [share_text(side[name]) for side in sides] for name in MEASURES})
        months = reversed(report.months.items())
        _fill(self.months, {month: [share_text(figures[name]) for name in MEASURES] for month, figures in months})
        for eye in report.missed:
            row = self._session.rows.get(eye.visit or 0)
            if row and not self._session.listing.hides(row):
                facts = (patient_title(row), eye.date, level_codes(row.levels), grade_name(eye.model_grade or 0))
                text = tr("{}, {}: signed as {}, where the model said “{}”").format(*facts)
                QListWidgetItem(text, self.missed).setData(_CASE, (eye.visit, eye.photo))

    def _open(self, item: QListWidgetItem) -> None:
        self.opened.emit(*item.data(_CASE))


class AdaptationBox(QWidget):
    adopted = Signal(str)  # a caution

    def __init__(self) -> None:
        super().__init__()
        self._proposal: Proposal | None = None
        self._in_use: Adoption | None = None
        self._caution: Caution | None = None
        self.in_use = theme.label(style="muted")
        self.effect = theme.label(style="reason")
        self.effect.setMinimumHeight(3 * self.fontMetrics().height())
        self.effect.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.adopt = QPushButton(tr("Adopt"), autoDefault=False)
        self.adopt.clicked.connect(lambda: self.adopted.emit(self._caution))
        self.roll_back = QPushButton(tr("Roll back"), autoDefault=False)
        self.choices = {each: QPushButton(caution_name(each), autoDefault=False) for each in CAUTIONS}
        row = QHBoxLayout()
        for caution, button in self.choices.items():
            button.setCheckable(True)
            button.clicked.connect(partial(self._choose, caution))
            row.addWidget(button)
        row.addStretch()
        row.addWidget(self.roll_back)
        row.addWidget(self.adopt)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(theme.label(tr("ADAPT THE MODEL TO THIS CAMERA"), "section"))
        layout.addWidget(self.in_use)
        layout.addWidget(self.effect)
        layout.addLayout(row)

    def show_proposal(self, proposal: Proposal | None, in_use: Adoption | None) -> None:
        self._proposal = proposal
        self._in_use = in_use
        self.in_use.setText(adoption_text(in_use))
        self.roll_back.setEnabled(in_use is not None)
        self._choose("usual" if proposal and "usual" in proposal.settings else None)

    def _choose(self, caution: Caution | None, *_: object) -> None:
        proposal = self._proposal
        self._caution = caution
        for each, button in self.choices.items():
            button.setEnabled(proposal is not None and each in proposal.settings)
            button.setChecked(each == caution)
        if proposal is None or caution is None:
            self.effect.setText((why_not_offered(proposal) if proposal else None) or "")
            self.adopt.setEnabled(False)
            return
        self.effect.setText(tr("Against the model as it came: {}").format(effect_text(proposal, caution)))
        self.adopt.setEnabled(not self._in_use or self._in_use.offsets != proposal.settings[caution].offsets)


def _table(headings: Sequence[str]) -> QTableWidget:
    table = QTableWidget(0, len(headings))
    table.setHorizontalHeaderLabels(headings)
    table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
    return table


def _fill(table: QTableWidget, rows: dict[str, list[str]]) -> None:
    table.setRowCount(len(rows))
    table.setVerticalHeaderLabels(list(rows))
    for row, texts in enumerate(rows.values()):
        for column, text in enumerate(texts):
            table.setItem(row, column, QTableWidgetItem(text))
