"""Which visit this window is reading, and which ones others are."""

from collections.abc import Sequence

from drviewer.records.database import Database
from drviewer.records.postgres.people import Presence


class Marks:
    """A mark only warns. What keeps edits apart is that each reader has their own draft."""

    def __init__(self, database: Database) -> None:
        self.others: dict[int, str] = {}  # each visit's reader
        self._claims = database.claims("reading")
        self._own: int | None = None

    def take(self, visit: int) -> bool:
        """Of two windows that try at once, one succeeds."""
        if visit != self._own and visit not in self.others:
            self._own = None
            if self._claims.take_only(visit):
                self._own = visit
            else:
                self.others[visit] = ""  # the next news says who
        return visit == self._own

    def release(self) -> None:
        if self._own is not None:
            self._own = None
            self._claims.release_all()

    def follow(self, presences: Sequence[Presence]) -> bool:
        """Returns whether others' marks have changed."""
        before = self.others
        self.others = {each.visit: each.reader for each in presences if not self._claims.is_own(each.holder)}
        # The server's word, so that a mark that it has lost is taken again.
        self._own = next((each.visit for each in presences if self._claims.is_own(each.holder)), None)
        return self.others != before

    def forget(self) -> None:
        self._own = None
        self._claims.close()
