"""Photographs decoded for the screen, with the next ones made ready ahead."""

from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QObject, QRectF, QTimer, Signal
from PySide6.QtGui import QImage, QPainter

from drviewer.error_log import log_error
from drviewer.imaging.display import Adjustment, adjust, retina_box
from drviewer.imaging.frame import Box
from drviewer.imaging.photograph import Pixels
from drviewer.imaging.problems import UnreadableError
from drviewer.presentation.drawing import as_image
from drviewer.records.errors import RecordsError, UnreachableError
from drviewer.records.sources import read_photo
from drviewer.records.values import PhotoRecord
from drviewer.translation import tr
from drviewer.ui.jobs.workers import Background

_SMALLEST_LEVEL = 700
_RETRY_MILLISECONDS = 1000
_SPARE_BYTES = 150_000_000  # for pictures that are neither on screen nor next
Key = tuple[bytes, str, int, Box | None, str | None, Adjustment]


class Failure(NamedTuple):
    text: str
    unreadable: bool  # the file is at fault
    passes: bool = False  # the server was away


@dataclass(frozen=True, eq=False)
class DisplayImage:
    levels: tuple[QImage, ...]  # each half the size of the one before
    retina: QRectF

    @classmethod
    def of(cls, pixels: Pixels, adjustment: Adjustment) -> "DisplayImage":
        retina = QRectF(*retina_box(pixels))
        level = adjust(pixels, adjustment)
        levels = [as_image(level)]
        while min(level.shape[:2]) > _SMALLEST_LEVEL:
            level = np.asarray(
                cv2.resize(level, (level.shape[1] // 2, level.shape[0] // 2), interpolation=cv2.INTER_AREA)
            )
            levels.append(as_image(level))
        return cls(tuple(levels), retina)

    @property
    def bounds(self) -> QRectF:
        return QRectF(self.levels[0].rect())

    def draw(self, painter: QPainter) -> None:
        """`painter` works in the photograph's pixels. Shrinking by over half would drop small lesions."""
        needed = self.bounds.width() * abs(painter.deviceTransform().m11())
        level = next((level for level in reversed(self.levels) if level.width() >= needed), self.levels[0])
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(self.bounds, level)


class DisplayImages(QObject):
    loaded = Signal(object)  # a photograph
    unreadable = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.background = Background(2)
        self._ready: OrderedDict[Key, DisplayImage | Failure] = OrderedDict()
        self._loading: dict[Key, Future[DisplayImage | Failure]] = {}

    def get(self, photo: PhotoRecord, adjustment: Adjustment) -> DisplayImage | Failure | None:
        """The picture, why there is none, or None while it loads."""
        return self._ready.get(_key(photo, adjustment))

    @property
    def holds_a_failure(self) -> bool:
        return any(isinstance(picture, Failure) for picture in self._ready.values())

    def want(self, photos: Sequence[PhotoRecord], adjustment: Adjustment) -> None:
        """Load these in this order, and drop requests for any others."""
        wanted = {_key(photo, adjustment): photo for photo in photos}
        for key in [key for key, future in self._loading.items() if key not in wanted and future.cancel()]:
            del self._loading[key]
        spare = 0
        for key, picture in reversed(list(self._ready.items())):
            if key not in wanted:
                # A failure is forgotten, as the drive may be back next time.
                spare += 0 if isinstance(picture, Failure) else sum(level.sizeInBytes() for level in picture.levels)
                if isinstance(picture, Failure) or spare > _SPARE_BYTES:
                    del self._ready[key]
        for key, photo in wanted.items():
            if key in self._ready:
                self._ready.move_to_end(key)
            elif key not in self._loading:
                self._loading[key] = self.background.run(
                    partial(_load, photo, adjustment), partial(self._keep, key, photo)
                )

    def _keep(self, key: Key, photo: PhotoRecord, picture: DisplayImage | Failure) -> None:
        del self._loading[key]
        self._ready[key] = picture
        if isinstance(picture, Failure) and picture.unreadable:
            self.unreadable.emit(photo)
        if isinstance(picture, Failure) and picture.passes:
            QTimer.singleShot(_RETRY_MILLISECONDS, self, partial(self._forget, key, photo))
        self.loaded.emit(photo)

    def _forget(self, key: Key, photo: PhotoRecord) -> None:
        if isinstance(self._ready.get(key), Failure) and not self.background.stopping.is_set():
            del self._ready[key]
            self.loaded.emit(photo)


def _key(photo: PhotoRecord, adjustment: Adjustment) -> Key:
    return bytes(photo.file), photo.fingerprint, photo.page, photo.part, photo.trouble, adjustment


def _load(photo: PhotoRecord, adjustment: Adjustment) -> DisplayImage | Failure:
    try:
        return DisplayImage.of(read_photo(photo).pixels, adjustment)
    except UnreadableError as error:
        return Failure(str(error), unreadable=True)
    except UnreachableError:
        return Failure(tr("it will be shown when the server is back"), unreadable=False, passes=True)
    except RecordsError as error:
        return Failure(str(error), unreadable=False)
    except Exception as error:  # or it would count as loading for ever
        log_error(error)
        return Failure(tr("it cannot be shown ({})").format(type(error).__name__), unreadable=False)
