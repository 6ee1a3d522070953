"""The manual, from the pages that come with the program."""

import re
from collections.abc import Iterator

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextBlock, QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QGridLayout, QLineEdit, QListWidget, QTextBrowser, QWidget

from drviewer.resources import MANUAL
from drviewer.translation import ENGLISH, language, tr
from drviewer.ui import theme
from drviewer.ui.dialogs.base import Dialog

_FIRST_PAGES = (
    *("reviewing", "outcomes", "patients", "follow-up", "letters", "quality", "cameras", "importing"),
    *("dicom", "dicom-network", "dicom-conformance", "records", "workstations", "install", "server"),
)


class ManualDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, tr("Manual"))
        order = {name: place for place, name in enumerate(_FIRST_PAGES)}
        paths = sorted(MANUAL.glob("*.md"), key=lambda path: (order.get(path.stem, len(order)), path.name))
        self._pages = {path.name: path.read_text(encoding="utf-8") for path in paths}
        self.search = QLineEdit(placeholderText=tr("Search the manual"), clearButtonEnabled=True)
        self.contents = QListWidget()
        self.contents.addItems([text.partition("\n")[0].removeprefix("# ") for text in self._pages.values()])
        self.page = theme.configured(QTextBrowser(), openLinks=False)
        self.page.document().setDocumentMargin(18)
        self.status = theme.label("" if language() == ENGLISH else tr("The manual is in English."), "muted")
        grid = QGridLayout(self)
        grid.addWidget(self.search, 0, 0)
        grid.addWidget(self.contents, 1, 0)
        grid.addWidget(self.status, 2, 0)
        grid.addWidget(self.page, 0, 1, 3, 1)
        grid.setColumnStretch(0, 1)
        grid.setColumnStretch(1, 4)
        self.resize(self.screen().availableSize() * 0.85)
        self.contents.currentRowChanged.connect(self._show)
        self.page.anchorClicked.connect(self.follow)
        self.search.textChanged.connect(self._narrow)
        self.search.returnPressed.connect(self._find_next)
        self.contents.setCurrentRow(0)

    def follow(self, link: QUrl) -> None:
        """Only within the manual: nothing is fetched, and no other program is started."""
        if link.scheme() or (link.path() and link.path() not in self._pages):
            self.status.setText(tr("{} is not in the manual.").format(link.toString()))
            return
        if link.path():
            self.contents.setCurrentRow(list(self._pages).index(link.path()))
        for block in self._blocks():
            if block.blockFormat().headingLevel() and _anchor(block.text()) == link.fragment():
                top = self.page.document().documentLayout().blockBoundingRect(block).top()
                self.page.verticalScrollBar().setValue(round(top))

    def _show(self, place: int) -> None:
        text = list(self._pages.values())[place]
        document = self.page.document()
        document.setMarkdown(
            text, QTextDocument.MarkdownFeature.MarkdownDialectGitHub | QTextDocument.MarkdownFeature.MarkdownNoHTML
        )
        widest = round(0.7 * self.width())
        for name in re.findall(r"!\[.*?\]\((.*?)\)", text):
            picture = QImage(str(MANUAL / name))
            if picture.width() > widest:
                picture = picture.scaledToWidth(widest, Qt.TransformationMode.SmoothTransformation)
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), picture)
        self._style()
        self.page.moveCursor(QTextCursor.MoveOperation.Start)
        self._find_next()

    def _style(self) -> None:
        """Qt sets Markdown without air."""
        for block in self._blocks():
            cursor = QTextCursor(block)
            if not cursor.currentTable():
                spacing = block.blockFormat()
                spacing.setTopMargin(18 if spacing.headingLevel() else 4 if block.textList() else 10)
                cursor.setBlockFormat(spacing)
        for table in self.page.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                look = table.format()
                look.setCellPadding(5)
                look.setTopMargin(8)
                table.setFormat(look)

    def _narrow(self, words: str) -> None:
        found = [place for place, text in enumerate(self._pages.values()) if words.casefold() in text.casefold()]
        for place in range(self.contents.count()):
            self.contents.setRowHidden(place, place not in found)
        if found and self.contents.currentRow() not in found:
            self.contents.setCurrentRow(found[0])
        self.page.moveCursor(QTextCursor.MoveOperation.Start)
        self._find_next()

    def _find_next(self) -> None:
        if (words := self.search.text()) and not self.page.find(words):
            self.page.moveCursor(QTextCursor.MoveOperation.Start)
            self.page.find(words)

    def _blocks(self) -> Iterator[QTextBlock]:
        document = self.page.document()
        return (document.findBlockByNumber(number) for number in range(document.blockCount()))


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w\- ]", "", heading.casefold()).replace(" ", "-")
