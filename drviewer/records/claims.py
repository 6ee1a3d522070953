"""Say that a photograph or a visit is in hand, so that other computers leave it alone."""

from typing import Literal

Purpose = Literal["analysing", "reading"]


class Claims:
    """On one computer, nobody is told and every claim succeeds. One thread uses each of these."""

    def take(self, number: int) -> bool:
        return True

    def take_only(self, number: int) -> bool:
        """And give up all others."""
        return True

    def release(self, number: int) -> None:
        """It never fails."""

    def release_all(self) -> None:
        """It never fails."""

    def is_own(self, holder: int) -> bool:
        return True

    def close(self) -> None:
        """The next claim starts afresh."""
