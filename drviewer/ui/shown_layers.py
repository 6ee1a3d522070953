"""Which layers are drawn over a photograph."""

from typing import TYPE_CHECKING

from drviewer.records.values import PhotoRecord
from drviewer.ui.view_options import EXPLANATION, HEATMAPS, Layer

if TYPE_CHECKING:
    from drviewer.ui.session import Session


class ShownLayers:
    def __init__(self, session: "Session") -> None:
        self._session = session

    def shows(self, layer: Layer, photo: PhotoRecord | None) -> bool:
        """A heatmap on a healthy eye makes readers over-call disease, so there it must be asked for."""
        view = self._session.view
        review = self._session.review
        if layer not in view.layers:
            return False
        if layer == "lesions" or layer in view.asked_for or not (photo and photo.findings and review):
            return True
        if not self._session.reveals(photo):
            return True  # nothing is drawn, and the toolbar must not give the result away
        if review.as_signed and review.verdict(photo).grade == 0:
            return False
        return layer not in HEATMAPS or bool(photo.findings.grade or photo.findings.lesions)

    def toggle(self, layer: Layer) -> None:
        view = self._session.view
        if self.shows(layer, self._session.photo):
            view.layers.discard(layer)
        else:
            view.layers.add(layer)
            view.asked_for.add(layer)

    @property
    def explains(self) -> bool:
        return all(self.shows(layer, self._session.photo) for layer in EXPLANATION)

    def toggle_explanation(self) -> None:
        wanted = not self.explains
        for layer in EXPLANATION:
            if self.shows(layer, self._session.photo) != wanted:
                self.toggle(layer)
