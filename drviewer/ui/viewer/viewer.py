"""The middle of the window: one eye or both, above the gallery."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from drviewer.presentation.details import details_line
from drviewer.records.sources import note_missing
from drviewer.records.values import PhotoRecord
from drviewer.ui import theme
from drviewer.ui.review.editor import Editor
from drviewer.ui.session import Session
from drviewer.ui.viewer.gallery import Gallery, surroundings
from drviewer.ui.viewer.images import DisplayImage, DisplayImages
from drviewer.ui.viewer.last_visit import LastVisit
from drviewer.ui.viewer.pane import Pane

_AHEAD = 2  # this visit's photographs that are decoded before they are asked for
_PAINTING_MILLISECONDS = 60


class Viewer(QWidget):
    def __init__(self, session: Session, editor: Editor, coming: Callable[[], list[PhotoRecord]]) -> None:
        """`coming` gives the photographs of the visit that is likely to be next."""
        super().__init__()
        self._session = session
        self._coming = coming
        self.images = DisplayImages()
        self._earlier: list[PhotoRecord] = []
        # Decoding what comes later would take the cores from painting what is ready.
        self._after_painting = QTimer(self, singleShot=True, interval=_PAINTING_MILLISECONDS)
        self._after_painting.timeout.connect(self._load_pictures)
        self.panes = (Pane(session, editor), Pane(session, editor))
        self.gallery = Gallery(session)
        self.details = theme.label()
        self.details.setContentsMargins(10, 4, 10, 4)
        self.last_visit = LastVisit(session, self.images)
        panes = QHBoxLayout()
        layout = QVBoxLayout(self)
        for pane in self.panes:
            panes.addWidget(pane, 1)
        panes.setSpacing(1)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.details)
        layout.addLayout(panes, 5)
        layout.addWidget(self.last_visit, 3)
        layout.addWidget(self.gallery)
        self.gallery.close_ups.chosen.connect(self.go_to_lesion)
        self.images.loaded.connect(self._show_loaded)
        self.images.unreadable.connect(self._note_missing)
        session.changed.connect(self.refresh)

    @property
    def pane(self) -> Pane:
        """The one that keys act on."""
        return self.panes[1] if self.panes[1].active else self.panes[0]

    @property
    def is_loading(self) -> bool:
        return self._after_painting.isActive() or self.images.background.jobs > 0

    def refresh(self) -> None:
        session = self._session
        visit = session.visit
        theme.show_text(self.details, details_line(visit.details, visit.date) if visit else "")
        on_screen = self._on_screen()
        for pane, photo in zip(self.panes, [*on_screen, None, None], strict=False):
            pane.setVisible(photo is not None or pane is self.panes[0])
            if photo is None:
                pane.photo = None
                pane.handles.hide()
                pane.show_picture(None, "")
                continue
            picture = self.images.get(photo, session.view.adjustment)
            if picture is None and pane.photo and pane.photo.id == photo.id:
                picture = pane.picture  # until the adjusted one is ready
            pane.show_photo(photo, picture, len(on_screen) > 1)
            if photo.findings and (isinstance(picture, DisplayImage) or photo.trouble):
                session.shown.add(photo.id)
        self.gallery.refresh(self.pane.picture)
        self._earlier = self.last_visit.refresh(on_screen)
        lacking = any(self.images.get(photo, session.view.adjustment) is None for photo in on_screen)
        if lacking or self.images.holds_a_failure:  # which must be forgotten before the next key
            self._load_pictures()
        elif not self._after_painting.isActive():
            self._after_painting.start()

    def step_photo(self, step: int) -> None:
        if (visit := self._session.visit) and (photo := self._session.photo):
            self._session.choose_photo(visit.photos[(visit.photos.index(photo) + step) % len(visit.photos)].id)

    def step_lesion(self, step: int) -> None:
        numbers = [lesion.id for lesion in self.gallery.close_ups.lesions]
        if self._session.lesion in numbers:
            self.go_to_lesion(numbers[(numbers.index(self._session.lesion) + step) % len(numbers)])
        elif numbers:
            self.go_to_lesion(numbers[min(step, 0)])

    def go_to_lesion(self, number: int) -> None:
        self._session.choose_lesion(number)
        if (lesion := self._session.lesions.selected) and self.pane.picture:
            self.pane.steered = False
            self.pane.look_at(surroundings(lesion, self.pane.picture, 0.18))

    def steer(self, across: int, down: int) -> None:
        self.pane.steered = True
        self.pane.pan(across * 0.03, down * 0.03)

    def fit(self) -> None:
        for pane in self.panes:
            pane.steered = False
            pane.fit()

    def _load_pictures(self) -> None:
        session = self._session
        if self.images.background.stopping.is_set():
            return
        on_screen = self._on_screen()
        photos = session.visit.photos if session.visit else ()
        unseen = [photo for photo in photos if photo.id not in session.shown and photo not in on_screen]
        self.images.want([*on_screen, *self._earlier, *unseen[:_AHEAD], *self._coming()], session.view.adjustment)

    def _show_loaded(self, photo: PhotoRecord) -> None:
        """One that is only made ready for later changes nothing on screen."""
        on_screen = self._on_screen()
        if any(each.file == photo.file for each in on_screen):
            self._session.changed.emit()
        else:
            self.last_visit.refresh(on_screen)

    def _note_missing(self, photo: PhotoRecord) -> None:
        with self._session.reporting():
            note_missing(self._session.database, photo)

    def _on_screen(self) -> list[PhotoRecord]:
        """The active photograph, and the other eye's of the same rank. The right eye is on the left, as on a chart."""
        visit = self._session.visit
        photo = self._session.photo
        if visit is None or photo is None:
            return []
        others = [each for each in visit.photos if each.eye not in (None, photo.eye)]
        if not (self._session.view.both_eyes and photo.eye and others):
            return [photo]
        rank = [each for each in visit.photos if each.eye == photo.eye].index(photo)
        other = others[min(rank, len(others) - 1)]
        return [photo, other] if photo.eye == "OD" else [other, photo]
