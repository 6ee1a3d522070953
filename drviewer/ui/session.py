"""What the window is looking at. Widgets read it, and redraw whenever it changes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from PySide6.QtCore import QObject, QTimer, Signal

from drviewer.clinical import blinding
from drviewer.clinical.arbitration import Reading
from drviewer.clinical.grades import GradingScheme
from drviewer.clinical.roles import Permission
from drviewer.presentation.cameras import news
from drviewer.records.audit import log
from drviewer.records.cameras import Camera, Cameras, load_cameras
from drviewer.records.database import Database
from drviewer.records.documents import Document
from drviewer.records.errors import RecordsError, UnreachableError
from drviewer.records.place import server_of
from drviewer.records.postgres.people import Presence, signed_in_person
from drviewer.records.readers import find_reader, has_pin
from drviewer.records.review import Review
from drviewer.records.settings import load_clinic, load_workstation, save_entered, save_settings
from drviewer.records.surroundings import OpenedVisit, Surroundings, load_opened, surroundings_of
from drviewer.records.values import PhotoRecord
from drviewer.records.visit import Visit
from drviewer.records.visits import NoSuchRecordError
from drviewer.records.worklist import Changes, Row, changes_since, waiting_rows
from drviewer.translation import tr
from drviewer.ui.known_rows import KnownRows
from drviewer.ui.listing import Listing
from drviewer.ui.presence import Marks
from drviewer.ui.shown_layers import ShownLayers
from drviewer.ui.shown_lesions import ShownLesions
from drviewer.ui.view_options import ViewOptions

POLL_MILLISECONDS = 200
_FEW = 500  # rows, up to which placing each is quicker than sorting all


class Session(QObject):
    changed = Signal()
    rows_changed = Signal()  # any of them may have
    rows_replaced = Signal(object)  # only these: each as it was and as it is, with None where there is none
    leaving = Signal()  # the photograph is about to change: save what is being typed
    restored = Signal()  # a backup has replaced the records, in this window or another
    troubled = Signal()  # the server has gone, or is back
    reconnected = Signal()
    noticed = Signal(str)

    def __init__(self, database: Database) -> None:
        super().__init__()
        self.database = database
        self.clinic = load_clinic(database)
        self.cameras = load_cameras(database)
        self.workstation = load_workstation(database)
        self.view = ViewOptions.of(self.workstation)
        self.reader = self._first_reader()
        self.second_reading = False
        self.trouble = ""  # why the server cannot be used just now
        self.is_locked = False
        self.marks = Marks(database)
        self.visit: Visit | None = None
        self.review: Review | None = None  # this reader's draft, or if they cannot edit, the result that stands
        self.photo: PhotoRecord | None = None
        self.lesion: int | None = None  # the selected one's id
        self.lesions = ShownLesions(self)
        self.layers = ShownLayers(self)
        self.listing = Listing(self)
        self.shown: set[int] = set()  # photographs that this reader has had on screen
        self.surroundings = Surroundings()
        self.last_photographs: Sequence[PhotoRecord] = ()  # of the visit before
        self._photo_cameras: Mapping[int, int] = {}
        self._follows_outcome = False  # whether the photograph on screen is still ours to choose
        self._polled_commits = database.commits
        # Over a network, the visits that wait for nobody come later.
        self.has_all_rows = not database.is_shared
        changes = changes_since(database) if self.has_all_rows else waiting_rows(database)
        self.revision = changes.revision
        self.rows = KnownRows(changes.rows)
        # Workers and other windows only write to the records, so one poll brings every change to the screen.
        self.timer = QTimer(self, interval=POLL_MILLISECONDS)
        self.timer.timeout.connect(self.poll)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Make a change, say so if it is refused, and show what now stands."""
        is_refused = False
        try:
            yield
        except RecordsError as error:
            is_refused = True
            self.noticed.emit(str(error))
        # Zooming or panning must not wait for a server.
        if is_refused or not self.database.is_shared or self.database.commits != self._polled_commits:
            self.poll()
        self._follow_workstation()
        self.changed.emit()

    def poll(self) -> None:
        self._polled_commits = self.database.commits
        self._follow_workstation()
        try:
            self.apply(changes_since(self.database, self.revision))
        except RecordsError:
            if not self.database.is_shared:  # there the feed says what is wrong
                raise

    def apply(self, changes: Changes, surroundings: Surroundings | None = None) -> None:
        """It reads first, so that if the server goes meanwhile, the same changes can be applied again."""
        if changes.revision == self.revision and not changes.restored:
            return
        rules = self.listing.rules
        if changes.settings:
            self._load_settings()
        if changes.restored:
            self.reader = self.database.person.name if self.database.person else ""
            self.second_reading = False
            self._show(None, None)
        elif self.second_reading and not self.may("grade"):  # they have been given another role
            self.second_reading = False
            self._show(None, None)
        elif self.visit and self._bears_on(self.visit, changes):
            self._reload(self.visit)
        elif self.visit:
            self.surroundings = surroundings or surroundings_of(self.database, self.visit)
        self.revision = changes.revision
        replaced = self.rows.follow(changes)
        if changes.restored:
            self.restored.emit()
        if changes.afresh or len(replaced) > _FEW or rules != self.listing.rules:
            self.rows_changed.emit()
        else:
            self.rows_replaced.emit(replaced)
        self.changed.emit()

    def add_done_rows(self, rows: Sequence[Row]) -> None:
        self.rows.add_missing(rows)

    def note_all_rows(self) -> None:
        self.has_all_rows = True
        self.rows_changed.emit()
        self.changed.emit()

    def note_trouble(self, trouble: str) -> None:
        if trouble == self.trouble:
            return
        self.trouble = trouble
        self.marks.forget()
        self.troubled.emit()
        if not trouble:
            self.reconnected.emit()
        self.changed.emit()

    def follow_others(self, presences: Sequence[Presence]) -> None:
        have_moved = self.marks.follow(presences)
        self._mark()
        if have_moved:
            self.changed.emit()

    def may(self, permission: Permission) -> bool:
        return self.database.may(permission)

    def set_locked(self, locked: bool) -> None:
        self.leaving.emit()
        self.is_locked = locked
        self._mark()
        self.configure(locked=locked)

    def follow_person(self) -> None:
        """Somebody else has signed in."""
        server = server_of(self.database)
        self.open_visit(None)
        self.marks.forget()
        self.reader = self.database.person.name if self.database.person else ""
        self.second_reading = False
        self.configure(account=server.address.user if server else "")
        self.rows_changed.emit()

    def camera_of(self, photo: PhotoRecord) -> Camera | None:
        camera = self.cameras.by_id.get(self._photo_cameras.get(photo.id, 0))
        return self.cameras.leader(camera) if camera else None

    def tell_of_cameras(self, before: Cameras | None = None) -> None:
        if text := "\n".join(news(before, self.cameras)):
            self.noticed.emit(text)

    def open_visit(self, visit: int | None, photo: int | None = None) -> None:
        """With no `photo`, on the one that decides the outcome."""
        if self.is_locked and visit is not None:  # the audit trail would name somebody who is not there
            return
        self.leaving.emit()
        try:
            opened = self._read(visit)
            if opened and self.database.is_shared:  # nothing is shown that the audit trail does not tell of
                log(self.database, opened.visit.id, self.reader, "opened")
        except RecordsError as error:
            self.noticed.emit(str(error))
            return
        self._polled_commits = self.database.commits  # this visit is as it stands, and the feed brings the others' rows
        self.view.asked_for.clear()
        self.lesion = None
        self.lesions.limits.clear()
        self.shown = set()
        self._show(opened, photo)
        self.changed.emit()

    def choose_photo(self, photo: int) -> None:
        self._follows_outcome = False
        if self.visit and self.photo and photo != self.photo.id:
            self.leaving.emit()
            self.photo = self.visit.photo(photo) or self.photo
            self.lesion = None
            self.changed.emit()

    def choose_lesion(self, number: int | None) -> None:
        self._follows_outcome = False
        self.lesion = number
        self.changed.emit()

    def choose_reader(self, reader: str) -> None:
        """What a colleague saw is not this reader's."""
        replaces = self.reader not in ("", reader)
        self.reader = reader
        self.configure(reader=reader)
        if replaces:
            self.open_visit(self.visit.id if self.visit and not self.second_reading else None)
        self.rows_changed.emit()

    def keep_photo(self) -> None:
        """A reader is working on it, so later results must not put another in its place."""
        self._follows_outcome = False

    def configure(self, **changes: object) -> None:
        with self.reporting():
            save_settings(self.database, **changes)

    def save_entered(self, seen: Mapping[str, object], entered: Mapping[str, object]) -> None:
        """It raises if the settings are not saved, so that their dialog can stay open."""
        save_entered(self.database, seen, entered)
        self.poll()
        self.changed.emit()

    @property
    def reading(self) -> Reading:
        if self.second_reading:
            return 2
        return self.visit.own_reading(self.reader) if self.visit else 1

    @property
    def is_open(self) -> bool:
        """Whether this reader, or whoever says that they are the reader, can edit and sign the visit."""
        if self.visit is None or not self.may("grade"):
            return False
        return self.visit.refusal_to_read(self.reading, self.reader) in (None, "no reader")

    @property
    def editable(self) -> bool:
        """Not while a result may still bring another photograph up: a key would act on the wrong eye."""
        ready = self.photo is not None and self.photo.availability != "waiting"
        return self.is_open and ready and not self._follows_outcome and not self.trouble

    def has_twin(self, photo: PhotoRecord) -> bool:
        return photo.id in self.surroundings.twins

    @property
    def documents(self) -> list[Document]:
        """Of the patient on screen. A second reader judges the photographs alone."""
        return [] if self.second_reading else list(self.surroundings.documents)

    @property
    def scheme(self) -> GradingScheme:
        return (self.visit.policy if self.visit else self.clinic).grading

    @property
    def is_blind(self) -> bool:
        return self.visit is not None and self.visit.is_blind(self.reading)

    def reveals(self, photo: PhotoRecord) -> bool:
        return not self.is_blind or (self.review is not None and blinding.is_revealed(self.review.opinions(photo)))

    @property
    def reveals_all(self) -> bool:
        return self.visit is not None and all(map(self.reveals, self.visit.photos))

    @staticmethod
    def _bears_on(visit: Visit, changes: Changes) -> bool:
        """The patient's other visits do too, as the last one is shown beside it."""
        shown = {visit.id, visit.last_visit.id if visit.last_visit else None}
        is_theirs = any(row.id in shown or row.patient_id == visit.patient_id for row in changes.rows)
        return is_theirs or changes.afresh or changes.settings or bool(changes.removed)

    def _first_reader(self) -> str:
        if self.database.person:
            return self.database.person.name
        last = find_reader(self.database, self.workstation.reader)
        return last if last and not has_pin(self.database, last) else ""

    def _load_settings(self) -> None:
        database = self.database
        with database.reading():
            loaded = load_clinic(database), load_workstation(database), load_cameras(database)
            if database.person:
                database.person = signed_in_person(database)
        before = self.cameras
        self.clinic, self.workstation, self.cameras = loaded
        self.tell_of_cameras(before)

    def _follow_workstation(self) -> None:
        if self.database.is_shared:  # a server hears nothing of these
            self.workstation = load_workstation(self.database)

    def _reload(self, before: Visit) -> None:
        """A reader whose visit a colleague signs must not take that for their own work."""
        reading, was_open = self.reading, self.is_open
        self._show(self._read(before.id), self.photo.id if self.photo and not self._follows_outcome else None)
        for signature in self.visit.signatures[len(before.signatures) :] if self.visit and was_open else ():
            if signature.reading == reading and signature.reader != self.reader and self.database.is_shared:
                text = tr("{} has just signed this reading. Any changes that you made to it are in the audit trail.")
                self.noticed.emit(text.format(signature.reader))

    def _read(self, visit: int | None) -> OpenedVisit | None:
        """Raises only while the server is away, as what is on screen then stays."""
        try:
            return None if visit is None else load_opened(self.database, visit)
        except NoSuchRecordError:  # another window has just deleted it
            pass
        except UnreachableError:
            raise
        except RecordsError as error:
            self.noticed.emit(str(error))
        return None

    def _show(self, opened: OpenedVisit | None, photo: int | None) -> None:
        self.visit, self.surroundings, self._photo_cameras, self.last_photographs = opened or (
            None,
            Surroundings(),
            {},
            (),
        )
        self.review = self.photo = None
        self.lesions.forget()
        if loaded := self.visit:
            own = self.is_open or self.is_blind
            self.review = loaded.draft(self.reading, self.reader) if own else loaded.standing
            deciding = None if self.is_blind else self.review.result.deciding.photo
            self.photo = loaded.photo(photo) or loaded.photo(deciding) or next(iter(loaded.photos), None)
            self._follows_outcome = photo is None and self.is_open and any(each.is_queued for each in loaded.photos)
        self._mark()

    def _mark(self) -> None:
        if self.visit is None or not self.is_open or self.is_locked:
            self.marks.release()
        elif not self.database.is_away:
            with suppress(RecordsError):  # it is tried again with the next news
                self.marks.take(self.visit.id)
