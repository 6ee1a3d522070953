"""The window's look: dark, so that the photograph is the brightest thing on the screen."""

from functools import cache
from pathlib import Path
from typing import TypeVar

import qtawesome
from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QLabel

AnyObject = TypeVar("AnyObject", bound=QObject)

CANVAS = "#000000"
BACKGROUND = "#15181d"
RAISED = "#20252c"
LINE = "#313842"
TEXT = "#e3e7ec"
MUTED = "#939daa"
ACCENT = "#4c9be8"
SELECTED = "#22364d"
CAUTION = "#f0c15c"
ALARM = "#c5372c"
TEXT_SIZES = (90, 100, 115, 130, 150)  # per cent
_TITLE = 1.4  # of the text's size

_SHEET = f"""
QToolBar {{ border: 0; border-bottom: 1px solid {LINE}; spacing: 2px; padding: 3px 6px; }}
QToolBar::separator {{ background: {LINE}; width: 1px; margin: 5px 6px; }}
QToolButton {{ border: 0; border-radius: 4px; padding: 4px; }}
QToolButton:hover {{ background: {RAISED}; }}
QToolButton:checked {{ background: {SELECTED}; }}
QPushButton {{ background: {RAISED}; border: 1px solid {LINE}; border-radius: 5px; padding: 6px 14px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {ACCENT}; }}
QPushButton:checked, QPushButton#primary {{ background: #2a6db3; border-color: #2a6db3; color: white; }}
QPushButton#primary {{ font-weight: 600; padding: 9px 14px; }}
QPushButton#primary:disabled {{ background: {RAISED}; border-color: {LINE}; color: {MUTED}; }}
QPushButton#choice {{ padding: 5px 3px; }}
QPushButton#choice:checked[own="false"] {{ background: {SELECTED}; border-color: {ACCENT}; }}
QLineEdit {{ background: {RAISED}; border: 1px solid {LINE}; border-radius: 5px; padding: 5px 6px; }}
QLineEdit:focus {{ border-color: {ACCENT}; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {MUTED}; border-radius: 2px; }}
QRadioButton::indicator:unchecked {{ border: 1px solid {MUTED}; border-radius: 6px; }}
QSplitter::handle {{ background: {LINE}; }}
QScrollArea, QTableView#worklist, QListWidget#photographs {{ border: 0; background: {BACKGROUND}; }}
QScrollBar:vertical {{ background: transparent; width: 8px; }}
QScrollBar::handle:vertical {{ background: {LINE}; border-radius: 4px; min-height: 30px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QListWidget#photographs {{ border-top: 1px solid {LINE}; }}
QListWidget#photographs::item {{ padding: 3px 6px; }}
QListWidget#photographs::item:selected {{ background: {SELECTED}; }}
QSlider::groove:horizontal {{ height: 3px; background: {LINE}; }}
QSlider::handle:horizontal {{ width: 10px; margin: -4px 0; border-radius: 5px; background: {MUTED}; }}
QSlider::handle:horizontal:focus {{ background: {ACCENT}; }}
QProgressBar {{ border: 0; background: {LINE}; max-height: 4px; }}
QProgressBar::chunk {{ background: {ACCENT}; }}
QStatusBar {{ border-top: 1px solid {LINE}; }}
QStatusBar::item {{ border: 0; }}
QLabel#muted, QLabel#section {{ color: {MUTED}; }}
QLabel#section {{ font-weight: 600; padding-top: 8px; }}
QLabel#title {{ font-weight: 600; }}
QLabel#reason {{ font-weight: 600; }}
QLabel#caution {{ color: {CAUTION}; }}
QLabel#badge {{ background: rgba(21, 24, 29, 200); border-radius: 4px; padding: 3px 7px; }}
QToolButton#urgent {{ background: {ALARM}; color: white; font-weight: 600; padding: 2px 10px; }}
QFrame#notice {{ background: #3a3220; }}
QFrame#trouble {{ background: {ALARM}; }}
QFrame#trouble QLabel {{ color: white; font-weight: 600; }}
"""


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    application.styleHints().setColorScheme(Qt.ColorScheme.Dark)
    palette = QPalette(QColor(RAISED), QColor(BACKGROUND))
    role = QPalette.ColorRole
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.HighlightedText, role.ToolTipText), TEXT),
        ((role.Base, role.AlternateBase, role.ToolTipBase), RAISED),
        ((role.Highlight,), "#2a6db3"),
        ((role.PlaceholderText,), MUTED),
        ((role.Link,), ACCENT),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor("#5d6672"))
    application.setPalette(palette)
    application.setProperty("usual font", application.property("usual font") or application.font())
    application.setProperty("text size", None)
    set_text_size(100)


def set_text_size(percent: int) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if application.property("text size") != percent:
        application.setProperty("text size", percent)
        font = QFont(application.property("usual font"))
        font.setPointSizeF(font.pointSizeF() * percent / 100)
        application.setFont(font)
        # Widgets that a style sheet has styled no longer follow the application's font.
        sizes = f"QWidget {{ font-size: {font.pointSizeF():.1f}pt; }}"
        application.setStyleSheet(f"{_SHEET} {sizes} QLabel#title {{ font-size: {_TITLE * font.pointSizeF():.1f}pt; }}")


def icon(name: str) -> QIcon:
    return _icon_font(QApplication.instance()).icon(f"mdi6.{name}", color=TEXT, color_disabled=LINE)


@cache
def _icon_font(_: QObject) -> qtawesome.IconicFont:
    """Given no folder, qtawesome would install all its fonts for a Windows user, and leave them there."""
    folder = Path(qtawesome.get_fonts_info()[0])
    font, names = (next(folder.glob(f"materialdesignicons6-*.{kind}")).name for kind in ("ttf", "json"))
    return qtawesome.IconicFont(("mdi6", font, names, str(folder)))


def label(text: str = "", style: str = "", wrap: bool = True) -> QLabel:
    """Always plain text: names and comments must never be read as markup."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(style)
    widget.setWordWrap(wrap)
    if wrap:
        widget.setMinimumWidth(1)  # one long word must not widen its panel
    return widget


def show_text(widget: QLabel, text: str) -> None:
    widget.setText(text)
    widget.setVisible(bool(text))


def configured(widget: AnyObject, **properties: object) -> AnyObject:
    """Set Qt properties by name. PySide's constructors take them too, but its type stubs omit the inherited ones."""
    for name, value in properties.items():
        if not widget.setProperty(name, value):
            raise AttributeError(name)
    return widget
