"""Edit the letters' wording."""

from PySide6.QtWidgets import QGridLayout, QListWidget, QPlainTextEdit, QWidget

from drviewer.clinical.outcomes import Outcome
from drviewer.presentation import letter_templates as templates
from drviewer.presentation.letter_templates import LETTER_KINDS, OUTCOME_FIELDS, LetterError
from drviewer.presentation.wording import letter_name, outcome_name
from drviewer.records.errors import RecordsError
from drviewer.translation import tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Button, Dialog
from drviewer.ui.dialogs.fields import choice
from drviewer.ui.session import Session


class TemplatesDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, tr("Letter templates"))
        self._session = session
        self._seen = own = session.clinic.letter_templates
        self._stored = {kind: own.get(kind) or templates.usual_template(kind) for kind in LETTER_KINDS}
        self._texts = dict(self._stored)
        self.kind = choice({letter_name(kind): kind for kind in LETTER_KINDS})
        self.outcome = choice(dict(zip(map(outcome_name, Outcome), OUTCOME_FIELDS, strict=True)))
        self.text = QPlainTextEdit()
        self.sample = QPlainTextEdit(readOnly=True)
        self.fields = QListWidget()
        self.fields.addItems([f"{name}  ·  {meaning}" for name, meaning in templates.field_meanings().items()])
        self.problem = theme.label(style="caution")
        buttons = self.buttons(Button.Ok | Button.Cancel | Button.RestoreDefaults)
        buttons.button(Button.RestoreDefaults).clicked.connect(self._restore)
        grid = QGridLayout(self)
        grid.addWidget(self.kind, 0, 0)
        grid.addWidget(self.text, 1, 0, 3, 1)
        hint = theme.label(tr("Double-click a field to insert it."), "muted")
        for place, widget in enumerate((self.outcome, self.sample, hint, self.fields)):
            grid.addWidget(widget, place, 1)
        grid.addWidget(self.problem, 4, 0, 1, 2)
        grid.addWidget(buttons, 5, 0, 1, 2)
        grid.setColumnStretch(0, 3)
        grid.setColumnStretch(1, 2)
        self.resize(self.screen().availableSize() * 0.82)
        self.kind.currentIndexChanged.connect(self._load)
        self.outcome.currentIndexChanged.connect(self._try)
        self.text.textChanged.connect(self._try)
        self.fields.itemDoubleClicked.connect(self._insert)
        self._load()

    def accept(self) -> None:
        changed = {kind: text for kind, text in self._texts.items() if text != self._stored[kind]}
        for kind, text in changed.items():
            try:
                templates.check_template(text)
            except LetterError as error:
                self.kind.setCurrentIndex(LETTER_KINDS.index(kind))
                self.problem.setText(str(error))
                return
        # The usual wording is not stored, so that it follows the language and later releases.
        others = {kind: text for kind, text in self._seen.items() if kind not in changed}
        own = {kind: text for kind, text in changed.items() if text != templates.usual_template(kind)}
        try:
            self._session.save_entered({"letter_templates": self._seen}, {"letter_templates": others | own})
        except RecordsError as error:
            self.problem.setText(str(error))
        else:
            super().accept()

    def _load(self) -> None:
        self.text.setPlainText(self._texts[self.kind.currentData()])

    def _restore(self) -> None:
        self.text.setPlainText(templates.usual_template(self.kind.currentData()))

    def _insert(self) -> None:
        name = list(templates.field_meanings())[self.fields.currentRow()]
        self.text.insertPlainText(f"{{{{ {name} }}}}")
        self.text.setFocus()

    def _try(self) -> None:
        self._texts[self.kind.currentData()] = text = self.text.toPlainText()
        outcome = self.outcome.currentData()
        try:
            self.sample.setPlainText(templates.fill_in(text, templates.sample_fields(outcome, retinopathy=False)))
        except LetterError as error:
            self.problem.setText(str(error))
        else:
            self.problem.clear()
