"""Whether the server answers, and how long each thread waits for it."""

import threading
import time

_WINDOW_PATIENCE = 1.0  # seconds, as are the others
_WORKER_PATIENCE = 5.0
_LONGEST_STATEMENT = 120.0


class Link:
    """One statement's silence says little, as it may be waiting its turn. That of all connections says more."""

    def __init__(self) -> None:
        self.is_lost = False  # until a transaction succeeds again
        self._silent_since: float | None = None
        self._window_thread: int | None = None

    def serve_a_window(self) -> None:
        """From the window's thread. Another must then ask the server something several times a second."""
        self._window_thread = threading.get_ident()

    @property
    def is_hurried(self) -> bool:
        return threading.get_ident() == self._window_thread

    @property
    def is_away(self) -> bool:
        return self.is_lost or self._silence() > _WINDOW_PATIENCE

    def note_answer(self) -> None:
        self._silent_since = None

    def goes_on_waiting(self, since: float) -> bool:
        """Asked several times a second by whoever has heard nothing `since`."""
        now = time.monotonic()
        self._silent_since = self._silent_since or now
        if self.is_hurried:
            return self._silence() < _WINDOW_PATIENCE
        if self._window_thread and min(self._silence(), now - since) > _WORKER_PATIENCE:
            return False
        return now - since < _LONGEST_STATEMENT

    def _silence(self) -> float:
        since = self._silent_since
        return time.monotonic() - since if since else 0.0
