"""A command of the window."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from drviewer.clinical.roles import Permission

Condition = Callable[[], object]
# A Mac's F-keys need Fn. There Qt's Ctrl is Command, and its Meta is Control.
_FOR_MAC = {f"F{digit}": f"Ctrl+{digit}" for digit in range(1, 10)} | {"Shift+F1": "Ctrl+0", "F11": "Meta+Ctrl+F"}


@dataclass(frozen=True)
class Command:
    name: str
    title: str
    run: Callable[[], object]
    keys: str = ""  # alternatives, separated by spaces
    when: Condition = lambda: True
    checked: Condition | None = None
    icon: str = ""  # puts it on the toolbar
    repeats: bool = False  # while its key is held
    listed: bool = True  # in its menu; the sheet of keys has a line for each group of the others
    needs: Permission | None = None  # on a server

    def __post_init__(self) -> None:
        if sys.platform == "darwin":
            object.__setattr__(self, "keys", with_mac_keys(self.keys))


def with_mac_keys(keys: str) -> str:
    """They come first, as menus show the first."""
    return " ".join(dict.fromkeys([*(_FOR_MAC.get(key, key) for key in keys.split()), *keys.split()]))


Menu = Iterator[Command | None]  # None is a separator
