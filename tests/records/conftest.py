"""These tests run on both databases."""

from contextlib import closing

import pytest

from drviewer.records.database import Database
from tests.clinic import DATABASES, open_database
from tests.records.old_records import write_old


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        is_only_sqlite = metafunc.definition.get_closest_marker("sqlite_only")
        metafunc.parametrize("kind", DATABASES[:1] if is_only_sqlite else DATABASES)


@pytest.fixture
def database(tmp_path, kind):
    with closing(open_database(kind, tmp_path / "records")) as opened:
        yield opened


@pytest.fixture
def old(tmp_path, request):
    """The records of an earlier release that the test module's `FIXTURE` names."""
    return write_old(tmp_path / "old.sqlite", request.module.FIXTURE)


@pytest.fixture
def migrated(tmp_path, request):
    path = write_old(tmp_path / "migrated" / "records.sqlite", request.module.FIXTURE)
    with closing(Database(path.parent)) as opened:
        yield opened
