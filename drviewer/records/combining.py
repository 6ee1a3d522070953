"""Put what was entered in a dialog together with what others have saved since it opened."""

from typing import Any

from drviewer.records.errors import RecordsError
from drviewer.translation import tr

_ABSENT = object()


def combined(seen: Any, entered: Any, now: Any) -> Any:
    """Tables are combined entry by entry. Raises if both have changed the same one, and differently."""
    if entered in (seen, now):
        return now
    if now == seen:
        return entered
    sides = seen, entered, now
    if all(isinstance(side, dict) for side in sides):
        entries = {key: combined(*(side.get(key, _ABSENT) for side in sides)) for key in seen | entered | now}
        return {key: entry for key, entry in entries.items() if entry is not _ABSENT}
    if all(map(_is_rows, sides)):
        return tuple(combined(*rows) for rows in zip(*sides, strict=True))
    raise RecordsError(tr("Somebody else has just changed the same entry. Cancel, and look at it again."))


def _is_rows(value: object) -> bool:
    return isinstance(value, tuple) and all(isinstance(row, tuple) for row in value)
