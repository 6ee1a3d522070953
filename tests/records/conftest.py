"""These tests run on both databases."""

from contextlib import closing

import pytest

from tests.clinic import DATABASES, open_database


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        is_only_sqlite = metafunc.definition.get_closest_marker("sqlite_only")
        metafunc.parametrize("kind", DATABASES[:1] if is_only_sqlite else DATABASES)


@pytest.fixture
def database(tmp_path, kind):
    with closing(open_database(kind, tmp_path / "records")) as opened:
        yield opened
