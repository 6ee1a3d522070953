import os
from contextlib import ExitStack, closing

import keyring
import pytest
from hypothesis import settings

from drviewer.analysis import Analyser
from drviewer.records.database import Database
from drviewer.records.place import connect
from tests import annotated, pictures
from tests.proxy import Proxy
from tests.server import emptied_database, sign_in

os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"  # never the developer's own
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def analyser():
    return Analyser(device="cpu")


@pytest.fixture(scope="session")
def diseased_findings(analyser, tmp_path_factory):
    return analyser.analyse(pictures.save(pictures.diseased(), tmp_path_factory.mktemp("eye") / "diseased.png"))


@pytest.fixture
def database(tmp_path):
    opened = Database(tmp_path / "records")
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    return annotated.toy_folders(tmp_path_factory.mktemp("annotated"))


@pytest.fixture
def owner(tmp_path):
    """New records on the server, opened by the database's owner."""
    with closing(connect(tmp_path / "owner", emptied_database())) as opened:
        yield opened


@pytest.fixture
def desk(owner, tmp_path):
    """Gives a new person's records, as on a computer of their own."""
    with ExitStack() as opened:
        yield lambda role, name=None: opened.enter_context(closing(sign_in(owner, tmp_path, role, name)))


@pytest.fixture
def proxy(owner):
    with closing(Proxy(owner.address)) as between:
        yield between


@pytest.fixture
def keyring_in_memory(monkeypatch):
    kept = {}
    monkeypatch.setattr(keyring, "get_password", lambda *key: kept.get(key))
    monkeypatch.setattr(keyring, "set_password", lambda service, user, word: kept.update({(service, user): word}))
    monkeypatch.setattr(keyring, "delete_password", lambda *key: kept.pop(key, None))
    return kept
