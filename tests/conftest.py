import os

import pytest
from hypothesis import settings

from drviewer.analysis import Analyser
from drviewer.records.database import Database
from tests import annotated, pictures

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
