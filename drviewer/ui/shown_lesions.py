"""Which lesions are marked on a photograph."""

from typing import TYPE_CHECKING

from drviewer.records.marks import MarkedLesion, marked_lesions
from drviewer.records.review import Review
from drviewer.records.values import PhotoRecord

if TYPE_CHECKING:
    from drviewer.ui.session import Session


class ShownLesions:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self.limits: dict[int, int] = {}  # by photograph, where the slider was moved
        self._known: dict[int, list[MarkedLesion]] = {}

    def forget(self) -> None:
        """The review has changed."""
        self._known = {}

    def of(self, photo: PhotoRecord) -> list[MarkedLesion]:
        """All that the doctor has marked, and as many of the model's as the slider says."""
        review = self._session.review
        if not photo.findings or not review:
            return []
        if photo.id not in self._known:
            self._known[photo.id] = _to_show(photo, review)
        is_revealed = self._session.reveals(photo)
        limit = self.limit(photo) if is_revealed else 0
        ranked = {lesion.id for lesion in (photo.findings.lesions + photo.findings.faint_lesions)[:limit]}
        if is_revealed and not review.as_signed:
            ranked |= {lesion.id for lesion in photo.findings.faint_lesions if lesion.dust}
        hides_overruled = review.as_signed and photo.id not in self.limits
        wanted = (lesion for lesion in self._known[photo.id] if lesion.id in ranked or lesion.confirmed)
        return [lesion for lesion in wanted if not (lesion.overruled and hides_overruled)]

    def limit(self, photo: PhotoRecord) -> int:
        return self.limits.get(photo.id, len(photo.findings.lesions) if photo.findings else 0)

    @property
    def selected(self) -> MarkedLesion | None:
        session = self._session
        if session.photo is None or session.lesion is None:
            return None
        return next((lesion for lesion in self.of(session.photo) if lesion.id == session.lesion), None)


def _to_show(photo: PhotoRecord, review: Review) -> list[MarkedLesion]:
    """Until a reader has spoken, a mark that the model's own grade rules out is shown in full, to be judged."""
    said = review.correction(photo)
    spoken = review.signature or said.grade is not None or said.oedema_risk is not None
    if spoken or said.ungradable or said.set_aside:
        return review.lesions(photo)
    return marked_lesions(photo.findings, said)
