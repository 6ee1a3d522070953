"""The one queue of photographs that wait for the models. The window and `drviewer import` both run it."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import simplejpeg

from drviewer.analysis import Analyser, Findings
from drviewer.analysis.analysis import Analysis, attempt_retinas
from drviewer.analysis.cameras import CameraProfile, FindProfile
from drviewer.analysis.findings import worst_of
from drviewer.analysis.recheck import recheck
from drviewer.imaging.camera import CameraTraits
from drviewer.imaging.display import retina_thumbnail
from drviewer.imaging.photograph import Pixels
from drviewer.imaging.retinas import isolate
from drviewer.records.analyses import store_recheck, store_retinas, waiting
from drviewer.records.cameras import load_cameras
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError, UnreachableError
from drviewer.records.sources import read_photo
from drviewer.records.traces import look_for_dust
from drviewer.records.values import PhotoRecord
from drviewer.records.visits import load_photos

_THUMBNAIL_SIDE = 96
_THUMBNAIL_QUALITY = 80
_RETRY_SECONDS = 0.5


class Analysed(NamedTuple):
    photo: PhotoRecord
    retinas: list[Findings]  # several, if the picture turns out to hold several
    thumbnails: list[bytes]

    @property
    def findings(self) -> Findings:
        return worst_of(self.retinas)


def run_job(analysis: Analysis, photo: PhotoRecord, cameras: FindProfile | None = None) -> Analysed:
    """It writes no records, so it can run in any thread or process."""
    thumbnails: list[bytes] = []

    def work() -> list[Findings]:
        if photo.pending == "recheck" and photo.findings:
            return [recheck(analysis, read_photo(photo), photo.findings)]
        photograph = read_photo(photo, may_halve=True)
        retinas = analysis.analyse_retinas(photograph, cameras=cameras)
        if any(each.part for each in retinas):
            photograph = photograph.in_full()
        thumbnails.extend(_thumbnail(isolate(photograph.pixels, each.part)) for each in retinas)
        return [replace(worst_of(retinas), part=photo.part)] if photo.part else retinas

    retinas = attempt_retinas(work, Findings(path=photo.path, frame=photo.page, status="error"))
    return Analysed(photo, retinas, thumbnails)


class AnalysisQueue:
    """One thread calls `drain` or `serve`, and any other may change what is queued."""

    def __init__(self, database: Database) -> None:
        self.done = 0
        self._database = database
        self._queued: OrderedDict[int, None] = OrderedDict()
        self._rechecks = deque[int]()  # they give way to everything else
        self._running: set[int] = set()
        self._claims = database.claims("analysing")
        self._elsewhere: set[int] = set()  # in another computer's hands when their turn came
        self._wake = threading.Condition()
        self._stopping = False

    @property
    def remaining(self) -> int:
        return len(self._queued) + len(self._rechecks) + len(self._running)

    def resume(self) -> None:
        """Queue all that the records say is waiting."""
        numbers = waiting(self._database)
        with self._wake:
            if not self.remaining:
                self.done = 0
            self._queued.update(dict.fromkeys(number for number in numbers if number not in self._running))
            self._wake.notify()

    def resume_rechecks(self) -> None:
        numbers = waiting(self._database, "recheck")
        with self._wake:
            self._rechecks = deque(number for number in numbers if number not in self._running)
            self._wake.notify()

    def put_first(self, photos: Iterable[int]) -> None:
        """Also after a cancel: what is on screen is always analysed."""
        with self._wake:
            for photo in reversed([photo for photo in photos if photo not in self._running]):
                self._queued[photo] = None
                self._queued.move_to_end(photo, last=False)
            self._wake.notify()

    def cancel(self) -> None:
        with self._wake:
            self._queued.clear()
            self._rechecks.clear()

    def stop(self) -> None:
        """It returns at once. `serve` ends when the photographs in hand are stored."""
        with self._wake:
            self._stopping = True
            self.cancel()
            self._wake.notify()

    def drain(self, analyser: Analyser) -> Iterator[Analysed]:
        """Work until nothing is queued. Yields each photograph once it is stored."""
        failures: list[RecordsError] = []

        def profile(traits: CameraTraits) -> CameraProfile:
            try:
                return load_cameras(self._database).profile(traits)
            except RecordsError as error:
                failures.append(error)
                raise

        try:
            while self.remaining and not self._stopping:  # storing the last ones may queue others
                with closing(analyser.map(run_job, self._take(), profile, ahead=analyser.engine.workers)) as jobs:
                    for analysed in jobs:
                        if failures:  # a job has blamed it on its photograph, which must go on waiting
                            raise failures[0]
                        self._store(analysed)
                        yield analysed
        finally:
            self._running.clear()
            self._claims.release_all()

    def finish(self, analyser: Analyser) -> Iterator[Analysed]:
        """As `drain`, but it waits for those that others have in hand, and takes over any that they drop."""
        yield from self.drain(analyser)
        while self._elsewhere:
            time.sleep(_RETRY_SECONDS)
            self.put_first(sorted(self._elsewhere))
            yield from self.drain(analyser)

    def serve(
        self, analyser: Analyser, progressed: Callable[[], object], failed: Callable[[Exception], object]
    ) -> None:
        """Work, and wait for more, until stopped."""
        while self._wait():
            try:
                for _ in self.drain(analyser):
                    progressed()
            except Exception as error:  # the thread must live on for the other photographs
                failed(error)
                if isinstance(error, UnreachableError):  # or each of the others would fail in turn
                    self.cancel()
            progressed()

    def _wait(self) -> bool:
        with self._wake:
            self._wake.wait_for(lambda: self._stopping or self.remaining)
            return not self._stopping

    def _take(self) -> Iterator[PhotoRecord]:
        while (number := self._next()) is not None:
            if photo := self._claim(number):
                photo.fetch()  # here, as a job would blame a lost server on the photograph
                yield replace(photo, store=None)
            else:
                self._running.discard(number)

    def _claim(self, number: int) -> PhotoRecord | None:
        """It is loaded after the claim, as whoever had it before stored their result before they let go."""
        if not self._claims.take(number):
            self._elsewhere.add(number)
            return None
        self._elsewhere.discard(number)
        photo = next(load_photos(self._database, [number], whole=False), None)
        if photo and photo.pending:
            return photo
        self._claims.release(number)  # it was deleted since it was queued, or done by another window
        return None

    def _next(self) -> int | None:
        with self._wake:
            if self._stopping or not (self._queued or self._rechecks):
                return None
            number = self._queued.popitem(last=False)[0] if self._queued else self._rechecks.popleft()
            self._running.add(number)
            return number

    def _store(self, analysed: Analysed) -> None:
        photo, retinas, thumbnails = analysed
        outdated = []
        if photo.pending == "recheck":
            store_recheck(self._database, photo, analysed.findings)
        else:
            store_retinas(self._database, photo, retinas, thumbnails)
            if trace := analysed.findings.trace:
                outdated = look_for_dust(self._database, trace)
        self._claims.release(photo.id)
        with self._wake:
            self._running.discard(photo.id)
            self._queued.update(dict.fromkeys(outdated))
            self.done += 1


def _thumbnail(pixels: Pixels) -> bytes:
    small = np.ascontiguousarray(retina_thumbnail(pixels, _THUMBNAIL_SIDE))
    return bytes(simplejpeg.encode_jpeg(small, _THUMBNAIL_QUALITY))
