"""One photograph of the visit, with its overlays and the handles of the selected lesion."""

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath

from drviewer.analysis import Findings
from drviewer.imaging.frame import Box
from drviewer.presentation.drawing import draw_lesions, thin_pen
from drviewer.presentation.groups import CROWD, Grouped, bounds_of, draw_group, group_marks
from drviewer.presentation.wording import eye_name
from drviewer.records.marks import MarkedLesion
from drviewer.records.values import PhotoRecord
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.review.editor import Editor
from drviewer.ui.session import Session
from drviewer.ui.view_options import HEATMAPS, Layer
from drviewer.ui.viewer import overlays
from drviewer.ui.viewer.canvas import Canvas
from drviewer.ui.viewer.images import DisplayImage, Failure

_REACH = 6  # screen pixels around a box that still select it
_CLOSE = 0.45  # of the retina's width


class Pane(Canvas):
    def __init__(self, session: Session, editor: Editor) -> None:
        super().__init__(self._draw_overlays)
        self.photo: PhotoRecord | None = None
        self.steered = False  # by the keyboard, which needs to see where it points
        self._session = session
        self._editor = editor
        self._lesions: list[MarkedLesion] = []
        self._heatmaps: dict[Layer, list[QPainterPath]] = {}
        self._regions: QPainterPath | None = None
        self._grouping: tuple[float, Grouped] | None = None  # for this size of a screen pixel
        self._ruler_start: QPointF | None = None
        self._opened_group = False  # by the last click
        self.handles = pg.ROI((0, 0), pen=pg.mkPen(None), hoverPen=pg.mkPen("w"), rotatable=False)
        self.handles.addScaleHandle((1, 1), (0, 0))
        self.handles.addScaleHandle((0, 0), (1, 1))
        self.handles.sigRegionChangeFinished.connect(self._resized)
        self.box.addItem(self.handles, ignoreBounds=True)
        self.clicked.connect(self._point_at)
        self.box.sigRangeChangedManually.connect(lambda _: session.keep_photo())

    @property
    def active(self) -> bool:
        return self.photo is not None and self.photo is self._session.photo

    def show_photo(self, photo: PhotoRecord, picture: DisplayImage | Failure | None, among_several: bool) -> None:
        session = self._session
        if self.photo is None or photo.id != self.photo.id:
            self.fitted = True
            self.steered = False
            self._ruler_start = None
        if photo is not self.photo:
            self._heatmaps.clear()
            self._regions = None
        self.photo = photo
        lesions = session.lesions.of(photo)
        if lesions != self._lesions:
            self._grouping = None
        self._lesions = lesions
        self.follows_pointer = session.view.magnifier or session.view.ruler
        eye = eye_name(photo.eye) + (tr(", inferred") if photo.eye and not photo.filed_eye else "")
        self.caption.setStyleSheet(f"background: {theme.SELECTED};" if self.active and among_several else "")
        message = f"{photo.name}\n{picture.text}" if isinstance(picture, Failure) else ""
        self.show_picture(picture if isinstance(picture, DisplayImage) else None, eye, message)
        selected = session.lesions.selected if self.active and session.editable and self.picture else None
        self.handles.setVisible(selected is not None and not session.view.overlays_hidden)
        if selected and not self.handles.isMoving:
            self.handles.setPos(selected.box[:2], update=False)
            self.handles.setSize(selected.box[2:], finish=False)

    def marks(self) -> Grouped:
        """Those in view. A crowd is grouped until the view is close enough to tell its marks apart."""
        seen = self.box.viewRect()
        in_view = [lesion for lesion in self._lesions if seen.intersects(QRectF(*lesion.box))]
        is_close = self.picture is None or min(seen.width(), seen.height()) < _CLOSE * self.picture.retina.width()
        if len(in_view) <= CROWD or is_close:
            return Grouped(in_view, [])
        pixel = float(f"{self.box.viewPixelSize()[0]:.3g}")  # panning changes its last digits
        if self._grouping is None or self._grouping[0] != pixel:
            self._grouping = pixel, group_marks(self._lesions, pixel)
        return self._grouping[1]

    def _draw_overlays(self, painter: QPainter, picture: DisplayImage) -> None:
        view = self._session.view
        findings = self.photo and self.photo.findings
        if findings and not view.overlays_hidden:
            self._draw_layers(painter, picture, findings)
            if view.grid:
                overlays.draw_grid(painter, findings)
        if view.magnifier and (self.active or self.mouse is not None):
            overlays.draw_magnifier(painter, picture, self.pointer)
        if findings and findings.disc_diameter and view.ruler and self.active and not view.overlays_hidden:
            start = self._ruler_start or (QPointF(*findings.fovea) if findings.fovea else picture.retina.center())
            line = QLineF(start, self.pointer)
            overlays.draw_ruler(
                painter, line, tr("{:.2f} disc diameters").format(line.length() / findings.disc_diameter)
            )
        if self.steered and self.mouse is None:
            overlays.draw_crosshair(painter, self.pointer)

    def _draw_layers(self, painter: QPainter, picture: DisplayImage, findings: Findings) -> None:
        assert self.photo is not None
        view = self._session.view
        revealed = self._session.reveals(self.photo)
        for layer in HEATMAPS:
            # A close look at one lesion is not tinted.
            if (
                revealed
                and self._session.lesion is None
                and self._session.layers.shows(layer, self.photo)
                and (heatmap := getattr(findings, layer))
            ):
                if layer not in self._heatmaps:
                    self._heatmaps[layer] = overlays.heatmap_bands(heatmap)
                painter.setOpacity(view.opacity[layer])
                overlays.draw_heatmap(painter, heatmap, self._heatmaps[layer], layer, picture.retina)
        if revealed and self._session.layers.shows("regions", self.photo):
            painter.setOpacity(view.opacity["regions"])
            if self._regions is None:
                self._regions = overlays.merged_regions(findings)
            overlays.draw_regions(painter, self._regions)
        if self._session.layers.shows("lesions", self.photo):
            painter.setOpacity(view.opacity["lesions"])
            singles, groups = self.marks()
            draw_lesions(painter, singles, self.devicePixelRatioF())
            for group in groups:
                draw_group(painter, group)
        painter.setOpacity(1)
        for lesion in self._lesions if self.active else ():
            if lesion.id == self._session.lesion:
                gap = 9 * self.box.viewPixelSize()[0]
                painter.setPen(thin_pen("white", 1, Qt.PenStyle.DashLine))
                painter.drawRect(QRectF(*lesion.box).adjusted(-gap, -gap, gap, gap))

    def _point_at(self, point: QPointF, twice: bool) -> None:
        if self.photo is None:
            return
        self.window().setFocus()
        self._session.choose_photo(self.photo.id)
        if self._session.view.ruler:
            self._ruler_start = point
            return
        self._opened_group = self._opened_group and twice
        reach = _REACH * self.box.viewPixelSize()[0]
        singles, groups = self.marks()
        hit = [x for x in singles if QRectF(*x.box).adjusted(-reach, -reach, reach, reach).contains(point)]
        crowds = [bounds for bounds in map(bounds_of, groups) if bounds.contains(point)]
        if crowds and not hit and self.picture and self._session.layers.shows("lesions", self.photo):
            side = 0.7 * _CLOSE * self.picture.retina.width()
            self.look_at(QRectF(point.x() - side / 2, point.y() - side / 2, side, side))
            self._opened_group = True
        elif twice and self._opened_group:  # the second click of the same gesture
            return
        elif twice and not hit and self._session.editable:
            self._editor.add_lesion(point.x(), point.y())
        else:
            self._session.choose_lesion(min(hit, key=lambda x: x.box.width * x.box.height).id if hit else None)

    def _resized(self) -> None:
        self._editor.change_lesion(box=Box(*self.handles.pos(), *self.handles.size()))
