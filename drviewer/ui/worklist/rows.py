"""The worklist's rows: their model, and how each looks."""

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from drviewer.clinical.arbitration import State
from drviewer.clinical.outcomes import Outcome
from drviewer.presentation.server import being_read_text
from drviewer.presentation.wording import (
    OUTCOME_COLOURS,
    level_codes,
    outcome_name,
    patient_title,
    sentence,
    state_name,
)
from drviewer.records.worklist import Row
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.session import Session
from drviewer.ui.worklist.thumbnails import Thumbnails

Index = QModelIndex | QPersistentModelIndex
_THUMBNAIL = 34


class RowModel(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []

    def replace(self, rows: list[Row]) -> None:
        self.layoutAboutToBeChanged.emit()  # unlike a reset, this keeps the scroll position
        self.rows = rows
        self.layoutChanged.emit()

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        return self.rows[index.row()].patient if role == Qt.ItemDataRole.DisplayRole else None


class RowDelegate(QStyledItemDelegate):
    def __init__(self, session: Session, model: RowModel, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._session = session
        self._model = model
        self._thumbnails = thumbnails

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        session = self._session
        row = self._model.rows[index.row()]
        area = option.rect
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillRect(
            area, QColor(theme.SELECTED if session.visit and session.visit.id == row.id else theme.BACKGROUND)
        )
        painter.fillRect(area.adjusted(0, area.height() - 1, 0, 0), QColor(theme.RAISED))
        for place, photo in enumerate(row.thumbnails):
            pixmap = self._thumbnails.get(photo)
            target = QRect(
                area.topLeft(), pixmap.size().scaled(_THUMBNAIL, _THUMBNAIL, Qt.AspectRatioMode.KeepAspectRatio)
            )
            target.moveCenter(
                QRect(area.x() + 8 + place * (_THUMBNAIL + 2), area.y(), _THUMBNAIL, area.height()).center()
            )
            painter.drawPixmap(target, pixmap)
        revealed = row.state != State.ANALYSING and not session.listing.hides(row)
        text = area.adjusted(2 * _THUMBNAIL + 18, 5, -8, -5)
        lines = [QRect(text.x(), text.y() + n * text.height() // 3, text.width(), text.height() // 3) for n in range(3)]
        bold = QFont(option.font)
        bold.setWeight(QFont.Weight.DemiBold)
        _line(painter, lines[0], patient_title(row), theme.TEXT if row.state < State.SIGNED else theme.MUTED, bold)
        when = row.date or (row.occasion.replace("~", " ~").strip() if row.assigned else tr("Unassigned"))
        if reader := session.marks.others.get(row.id):
            _line(painter, lines[1], being_read_text(reader), theme.ACCENT, option.font)
        else:
            _line(painter, lines[1], " · ".join(filter(None, (when, state_name(row.state)))), theme.MUTED, option.font)
        if revealed:
            self._result(painter, lines[2], row, option.font)
        elif session.listing.is_drawn(row) and not session.listing.is_blind:
            _line(painter, lines[2], tr("To be graded blind"), theme.MUTED, option.font)
        painter.restore()

    def _result(self, painter: QPainter, line: QRect, row: Row, font: QFont) -> None:
        colour = OUTCOME_COLOURS[row.outcome]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawEllipse(QRectF(line.x(), line.center().y() - 3, 8, 8))
        text = f"{outcome_name(row.outcome)} · {level_codes(row.levels)}"
        if self._session.rows.has_progressed(row):
            text += " ▲"
        if row.doubtful and row.state < State.SIGNED:
            text += " ⚠"
        if row.problem and row.outcome == Outcome.RETAKE and row.grade is None:
            text = sentence(str(row.problem))
        _line(painter, line.adjusted(13, 0, 0, 0), text, colour, font)


def _line(painter: QPainter, line: QRect, text: str, colour: str, font: QFont) -> None:
    painter.setFont(font)
    painter.setPen(QColor(colour))
    elided = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, line.width())
    painter.drawText(line, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, elided)
