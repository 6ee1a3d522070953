"""The window's own copy of the worklist's rows."""

from collections.abc import Sequence

from drviewer.records.recalls import Timelines
from drviewer.records.worklist import Changes, Row

Replacement = tuple[Row | None, Row | None]  # as it was and as it is, with None where there is none


class KnownRows(dict[int, Row]):
    """By their visits' numbers."""

    def __init__(self, rows: Sequence[Row]) -> None:
        super().__init__()
        self._removed: set[int] = set()
        self._timelines = Timelines()
        self.add_missing(rows)

    def add_missing(self, rows: Sequence[Row]) -> None:
        """What a change has brought meanwhile is newer."""
        new = [row for row in rows if row.id not in self and row.id not in self._removed]
        self.update((row.id, row) for row in new)
        self._timelines.note(new)

    def follow(self, changes: Changes) -> list[Replacement]:
        gone = set(changes.removed) - {row.id for row in changes.rows}
        replaced: list[Replacement] = [(self.get(row.id), row) for row in changes.rows]
        replaced += [(self[number], None) for number in gone if number in self]
        self._removed |= gone
        changes.apply_to(self)
        self._timelines.note(changes.rows)
        return replaced

    def has_progressed(self, row: Row) -> bool:
        return self._timelines.has_progressed(row, self)
