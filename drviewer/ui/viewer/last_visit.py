"""The last visit's photograph of each eye, under today's."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from drviewer.presentation.wording import level_phrase
from drviewer.records.values import PhotoRecord
from drviewer.translation import tr
from drviewer.ui.session import Session
from drviewer.ui.viewer.canvas import Canvas
from drviewer.ui.viewer.images import DisplayImage, DisplayImages, Failure


class LastVisit(QWidget):
    def __init__(self, session: Session, images: DisplayImages) -> None:
        super().__init__()
        self._session = session
        self._images = images
        self.canvases = [Canvas(lambda *_: None) for _ in range(2)]
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 1, 0, 0)
        layout.setSpacing(1)
        for canvas in self.canvases:
            canvas.setMinimumHeight(80)
            layout.addWidget(canvas, 1)

    def refresh(self, today: list[PhotoRecord]) -> list[PhotoRecord]:
        """Takes the photographs on screen, and returns those that it needs."""
        session = self._session
        visit = session.visit
        last = visit.last_visit if visit and session.view.last_visit and not session.second_reading else None
        self.setVisible(last is not None)
        if visit is None or last is None:
            return []
        needed = []
        for canvas, photo in zip(self.canvases, [*today, None, None], strict=False):
            canvas.setVisible(photo is not None)
            if photo is None:
                continue
            earlier = next((each for each in session.last_photographs if each.eye == photo.eye), None)
            picture = self._images.get(earlier, session.view.adjustment) if earlier else None
            caption = tr("Last visit, {}").format(last.date)
            if photo.eye and session.reveals_all:  # or it would sway a blind reader
                caption += f" · {level_phrase(last.result.level(photo.eye))}"
            message = picture.text if isinstance(picture, Failure) else "" if earlier else tr("No photograph")
            canvas.fitted = canvas.fitted or picture is not canvas.picture
            canvas.show_picture(picture if isinstance(picture, DisplayImage) else None, caption, message)
            needed += [earlier] if earlier else []
        return needed
