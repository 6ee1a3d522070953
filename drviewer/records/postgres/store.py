"""The photographs on the server. A computer fetches those that it shows or analyses, and keeps them for a while."""

import os
import shutil
import threading
from collections import OrderedDict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import bindparam, delete, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from drviewer.files import content_digest
from drviewer.records.postgres.tables import files
from drviewer.records.store import Store

if TYPE_CHECKING:
    from drviewer.records.postgres.database import ServerDatabase

_KEPT_BYTES = 500_000_000
_ALWAYS_KEPT = 64  # files, as some are being read
_IS_IT = files.c.digest == bindparam("digest")
_NEW = insert(files)
_PUT = _NEW.on_conflict_do_update(
    index_elements=["digest"], set_={"content": _NEW.excluded.content}, where=files.c.content != _NEW.excluded.content
)


class ServerStore(Store):
    """Its folder holds the copies that were fetched, and goes when the records are closed."""

    most_bytes = 400_000_000  # pg_dump cannot write a value of much more

    def __init__(self, database: "ServerDatabase", folder: Path) -> None:
        super().__init__(folder)
        self._database = database
        self._fetched = Store(folder)
        self._sizes: OrderedDict[str, int] = OrderedDict()  # the one that was used last comes last
        self._lock = threading.Lock()

    def put(self, content: bytes) -> str:
        """The server checks the digest itself."""
        digest = content_digest(content)
        with self._database.adding() as connection:
            connection.execute(_PUT, {"digest": digest, "content": content})
        return digest

    def get(self, digest: str) -> bytes | None:
        with self._database.reading() as connection:
            content = connection.scalar(select(files.c.content).where(_IS_IT), {"digest": digest})
        return content if content and content_digest(content) == digest else None

    def has(self, digest: str) -> bool:
        with self._database.reading() as connection:
            return bool(connection.scalar(select(exists().where(_IS_IT)), {"digest": digest}))

    def fetch(self, digest: str) -> Path:
        if not self._fetched.is_sound(digest) and (content := self.get(digest)):
            self._fetched.put(content)
        self._note_use(digest)
        return self.path(digest)

    def sizes(self, digests: Collection[str]) -> dict[str, int]:
        with self._database.reading() as connection:
            rows = connection.execute(select(files.c.digest, func.octet_length(files.c.content)))
            return {digest: size for digest, size in rows if digest in digests}

    def total_size(self) -> int:
        with self._database.reading() as connection:
            return int(connection.scalar(select(func.sum(func.octet_length(files.c.content)))) or 0)

    def remove(self, digest: str) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(files).where(_IS_IT), {"digest": digest})
        self._fetched.remove(digest)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _note_use(self, digest: str) -> None:
        with suppress(OSError):
            os.utime(self.folder)  # or it would be cleared as abandoned
        with self._lock:
            self._sizes.pop(digest, None)
            self._sizes[digest] = self._fetched.size(digest)
            while len(self._sizes) > _ALWAYS_KEPT and sum(self._sizes.values()) > _KEPT_BYTES:
                self._fetched.remove(self._sizes.popitem(last=False)[0])
