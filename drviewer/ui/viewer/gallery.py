"""Close-ups of the lesions, and the slider that sets how many are shown."""

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QSlider, QVBoxLayout, QWidget

from drviewer.presentation.drawing import LESION_COLOURS, thin_pen
from drviewer.presentation.wording import lesion_name, quadrant_name
from drviewer.records.marks import MarkedLesion
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.session import Session
from drviewer.ui.view_options import HEATMAPS, Layer
from drviewer.ui.viewer.images import DisplayImage
from drviewer.ui.viewer.overlays import HEATMAP_COLOURS

_TILE = 64
_GAP = 6
_SIGNS = {"accepted": " ✓", "added": " +", "rejected": " ✕", "faint": " ?", "model": ""}


def _tag(lesion: MarkedLesion) -> str:
    if lesion.standing == "dust":
        return tr("Dust")
    return lesion.kind + _SIGNS["rejected" if lesion.overruled else lesion.standing]


def surroundings(lesion: MarkedLesion, picture: DisplayImage, share: float) -> QRectF:
    """A square around a lesion, of at least `share` of the retina's width."""
    side = max(1.6 * max(lesion.box[2:]), share * picture.retina.width())
    x, y = lesion.box.centre
    return QRectF(x - side / 2, y - side / 2, side, side)


class CloseUps(QWidget):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.lesions: list[MarkedLesion] = []
        self._picture: DisplayImage | None = None
        self._selected: int | None = None
        self._first = 0
        self.setFixedHeight(_TILE)

    def show_lesions(self, lesions: list[MarkedLesion], picture: DisplayImage | None, selected: int | None) -> None:
        numbers = [lesion.id for lesion in lesions]
        if selected in numbers and selected != self._selected:
            self._first = max(0, numbers.index(selected) - self.width() // (_TILE + _GAP) // 2)
        elif picture is not self._picture or self._first >= len(lesions):
            self._first = 0
        self.lesions = lesions
        self._picture = picture
        self._selected = selected
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for place, lesion in enumerate(self.lesions[self._first :][: self.width() // (_TILE + _GAP) + 1]):
                tile = QRectF(place * (_TILE + _GAP), 0, _TILE, _TILE)
                painter.setOpacity(1 if lesion.counts else 0.55)
                painter.drawImage(tile, self._picture.levels[0], surroundings(lesion, self._picture, 0.04))
                painter.setOpacity(1)
                tag = tile.adjusted(0, _TILE - self.fontMetrics().height(), 0, 0)
                painter.fillRect(tag, QColor(0, 0, 0, 200))
                painter.setPen(QColor(LESION_COLOURS[lesion.kind]).lighter(115))
                painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, _tag(lesion))
                if lesion.id == self._selected:
                    painter.setPen(thin_pen("white", 2))
                    painter.drawRect(tile.adjusted(1, 1, -1, -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := self._first + int(event.position().x()) // (_TILE + _GAP)) < len(self.lesions):
            self.chosen.emit(self.lesions[index].id)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta().y() or event.angleDelta().x()
        self._first = max(0, min(len(self.lesions) - 1, self._first + (-2 if turn > 0 else 2)))
        self.update()


class _Legend(QWidget):
    def __init__(self, layer: Layer, title: str) -> None:
        super().__init__()
        self._layer = layer
        self._title = title
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setToolTip(tr("The scale is fixed. Its top is the peak of a typical referable eye."))

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance(self._title) + 60, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for band, colour in enumerate(HEATMAP_COLOURS[self._layer]):
                painter.fillRect(QRectF(self.width() - 52 + 17 * band, self.height() / 2 - 4, 17, 8), QColor(colour))
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, self._title)


class Gallery(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.close_ups = CloseUps()
        self.slider = theme.configured(QSlider(Qt.Orientation.Horizontal), focusPolicy=Qt.FocusPolicy.NoFocus)
        self.slider.setFixedWidth(110)
        self.slider.setToolTip(tr("How many of the model's lesions are shown. Faint ones count once you accept them."))
        self.slider.valueChanged.connect(self._set_limit)
        self._status = theme.label(style="muted", wrap=False)
        self._status.setMinimumWidth(1)
        titles = (tr("Lesion heat"), tr("Grade heat"))
        self.legends = {layer: _Legend(layer, title) for layer, title in zip(HEATMAPS, titles, strict=True)}
        top = QHBoxLayout()
        layout = QVBoxLayout(self)
        top.setSpacing(12)
        top.addWidget(self.slider)
        top.addWidget(self._status, 1)
        for legend in self.legends.values():
            top.addWidget(legend)
        layout.setContentsMargins(10, 6, 10, 8)
        layout.addLayout(top)
        layout.addWidget(self.close_ups)

    def refresh(self, picture: DisplayImage | None) -> None:
        session = self._session
        photo = self._session.photo
        findings = photo.findings if photo and session.reveals(photo) else None
        lesions = session.lesions.of(photo) if photo else []
        self.close_ups.show_lesions(lesions, picture, session.lesion)
        sure, faint = (len(findings.lesions), len(findings.faint_lesions)) if findings else (0, 0)
        self.slider.blockSignals(True)
        self.slider.setRange(0, sure + faint)
        self.slider.setValue(session.lesions.limit(photo) if photo else 0)
        self.slider.blockSignals(False)
        self.slider.setEnabled(sure + faint > 0)
        status = tr("{} shown of {} lesions and {} faint marks").format(len(lesions), sure, faint)
        if lesion := session.lesions.selected:
            score = tr("added by you") if lesion.score is None else tr("score {:.2f}").format(lesion.score)
            status = " · ".join(filter(None, (lesion_name(lesion.kind), score, quadrant_name(lesion.quadrant))))
            if lesion.standing == "dust":
                status = tr("Dust: this camera marks many eyes here. Accept it if it is a lesion.")
        elif overruled := sum(each.overruled for each in lesions):
            status = tr("{} marks do not count, as the grade or the oedema risk rules them out").format(overruled)
        self._status.setText(status if lesions or sure + faint else "")
        for layer, legend in self.legends.items():
            legend.setVisible(getattr(findings, layer, None) is not None and session.layers.shows(layer, photo))

    def _set_limit(self, count: int) -> None:
        if self._session.photo:
            self._session.lesions.limits[self._session.photo.id] = count
            self._session.changed.emit()
