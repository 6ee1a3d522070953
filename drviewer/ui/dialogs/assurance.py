"""Each reader's workload and agreement."""

import datetime

from PySide6.QtWidgets import QHBoxLayout, QTreeWidget, QVBoxLayout, QWidget

from drviewer.clinical.arbitration import State
from drviewer.records.agreement import ReaderFigures, Share, reader_figures
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Button, Dialog, fill_table
from drviewer.ui.dialogs.fields import choice
from drviewer.ui.session import Session


class AssuranceDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, tr("Readers' agreement and workload"))
        self._rows = [
            row for row in session.rows.values() if row.work and (row.signer or not session.listing.hides(row))
        ]
        self.period = choice({tr("All"): None, tr("Today"): 0, tr("7 days"): 6, tr("30 days"): 29, tr("A year"): 365})
        self.table = QTreeWidget()
        share = session.clinic.second_reading_share
        if share is None:
            rule = tr("No rule sends visits to a second reading. Settings → Screening has one.")
        else:
            rule = tr("Every diseased eye and {}% of the rest go to a second reading.").format(share)
        waiting = sum(row.awaits_second_reading(session.clinic) for row in self._rows)
        disputed = sum(row.state == State.DISPUTED for row in self._rows)
        self.backlog = theme.label(
            tr("Awaiting a second reading: {:,} · Disputed: {:,}").format(waiting, disputed), "title"
        )
        legend = tr(
            "Agreement is between the first and the second reading, as each was signed before the other was seen. "
            "Kappa, and agreement with the model, are for referring or not. Missed and needless referrals are "
            "judged by the result that stands, once no dispute is open."
        )
        top = QHBoxLayout()
        top.addWidget(self.backlog, 1)
        top.addWidget(self.period)
        layout = QVBoxLayout(self)
        layout.addLayout(top)
        for widget in (theme.label(rule), self.table, theme.label(legend, "muted"), self.buttons(Button.Close)):
            layout.addWidget(widget)
        self.resize(round(0.85 * self.screen().availableSize().width()), 420)
        self.period.currentIndexChanged.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        days = self.period.currentData()
        since = datetime.date.min if days is None else datetime.date.today() - datetime.timedelta(days)
        workload = [tr("Reader"), tr("First"), tr("Second"), tr("Third"), tr("Days"), tr("Per day")]
        agreement = [tr("Agreement"), tr("Kappa"), tr("Missed"), tr("Needless"), tr("With the model")]
        fill_table(self.table, workload + agreement, list(map(_cells, reader_figures(self._rows, since))))


def _cells(figures: ReaderFigures) -> list[str]:
    return [
        figures.reader,
        *(f"{figures.readings[reading]:,}" for reading in (1, 2, 3)),
        f"{figures.days:,}",
        f"{figures.per_day:.1f}",
        _share(figures.with_colleagues),
        "–" if figures.kappa is None else f"{figures.kappa:.2f}",
        str(figures.missed),
        str(figures.over_referred),
        _share(figures.with_model),
    ]


def _share(share: Share) -> str:
    return tr("{:.0%} of {:,}").format(share.part / share.whole, share.whole) if share.whole else "–"
