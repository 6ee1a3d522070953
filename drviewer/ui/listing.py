"""Which visits and results the lists may show to this reader."""

from typing import TYPE_CHECKING

from drviewer.clinical import blinding
from drviewer.clinical.arbitration import may_read_second
from drviewer.records.worklist import Row

if TYPE_CHECKING:
    from drviewer.ui.session import Session


class Listing:
    def __init__(self, session: "Session") -> None:
        self._session = session

    @property
    def rules(self) -> object:
        """When these change, every row must be listed afresh."""
        clinic = self._session.clinic
        of_clinic = clinic.grade_first, clinic.blind_share, clinic.second_reading_share, clinic.scheme
        return of_clinic, self._session.second_reading

    @property
    def is_blind(self) -> bool:
        """Whether the worklist hides results until the reader has graded."""
        return self._is_blind(signed=False)

    def hides(self, row: Row) -> bool:
        return self.withholds(row) or self.is_drawn(row)

    def is_drawn(self, row: Row) -> bool:
        return not row.signer and blinding.is_drawn(self._session.clinic, row.id)

    def withholds(self, row: Row) -> bool:
        """From what is saved. The lot must not take a result out of that."""
        return self._is_blind(signed=bool(row.signer) and not self._session.second_reading)

    def is_for_second_reading(self, row: Row) -> bool:
        """Without a rule of the clinic's, any visit that others have signed."""
        is_chosen = self._session.clinic.second_reading_share is None or row.sent_on
        return is_chosen and may_read_second(self._session.reader, row.state, row.first_readers)

    def _is_blind(self, signed: bool) -> bool:
        return blinding.is_blind(self._session.clinic, 2 if self._session.second_reading else 1, signed)
