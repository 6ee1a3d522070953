"""The records' own copies of the photographs. Each is named by the SHA-256 of its bytes, and so is kept once."""

import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from drviewer.files import content_digest, file_digest, remove, written_whole
from drviewer.records.errors import RecordsError, explained
from drviewer.translation import tr

RESERVE = 500_000_000  # bytes that stay free, so that reviews can still be saved


class Store:
    most_bytes = 1_000_000_000  # of a file that is kept

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, digest: str) -> Path:
        return self.folder.joinpath(digest[:2], digest)

    def put(self, content: bytes) -> str:
        """Returns its digest, once it is on the disk. A copy that is damaged is written anew."""
        digest = content_digest(content)
        path = self.path(digest)
        with explained(tr("A photograph cannot be written to {}").format(self.folder)):
            if path.exists() and path.read_bytes() == content:
                return digest
            for folder in (self.folder, path.parent):
                folder.mkdir(mode=0o700, exist_ok=True)
            if (free := shutil.disk_usage(self.folder).free) < RESERVE + len(content):
                text = tr("The disk that holds {} has only {:,} MB free. Make room: no more photographs are taken in.")
                raise RecordsError(text.format(self.folder, free // 1_000_000))
            with written_whole(path) as partial:
                partial.touch(mode=0o600)
                partial.write_bytes(content)
        return digest

    def get(self, digest: str) -> bytes | None:
        """None if it is gone or damaged."""
        try:
            content = self.path(digest).read_bytes()
        except OSError:
            return None
        return content if content_digest(content) == digest else None

    def has(self, digest: str) -> bool:
        return self.path(digest).exists()

    def fetch(self, digest: str) -> Path:
        """Its path, once whatever the records have of it can be read there."""
        return self.path(digest)

    def is_sound(self, digest: str) -> bool:
        return file_digest(self.fetch(digest)) == digest

    def sizes(self, digests: Collection[str]) -> dict[str, int]:
        """Of those that are there."""
        return {digest: size for digest in digests if (size := self.size(digest))}

    def total_size(self) -> int:
        return sum(path.stat().st_size for path in self.files())

    def size(self, digest: str) -> int:
        """0 if it is gone."""
        try:
            return self.path(digest).stat().st_size
        except OSError:
            return 0

    def remove(self, digest: str) -> None:
        with explained(tr("A photograph cannot be removed from {}").format(self.folder)):
            remove(self.path(digest))

    def files(self) -> Iterator[Path]:
        return self.folder.glob("??/" + "?" * 64)
