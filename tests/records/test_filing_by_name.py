"""Whatever the names, the order and the root: no two people or days share a visit, and nothing is lost."""

import os
import random
from collections import defaultdict
from contextlib import closing

import pytest

from drviewer.intake.discovery import Discovery
from drviewer.intake.files import list_files
from drviewer.records.database import Database
from drviewer.records.photographs import take_in_chunks
from drviewer.records.settings import load_workstation, remember_source
from drviewer.records.visits import load_visits
from tests.clinic import rows
from tests.intake.schemes import SCHEMES, clinic, write

SEEDS = range(int(os.environ.get("DRVIEWER_TEST_SEEDS", "3")))


class Desk:
    """Opens folders as the window does. The user presses Enter, unless the table is plainly wrong."""

    def __init__(self, database, root, answers):
        self.database = database
        self.root = root
        self.answers = answers
        self.questions = 0
        self.written = {}  # by content
        self.opened = set()

    def photograph(self, shots):
        self.written |= {write(self.root, shot): shot for shot in shots}

    def open(self, path):
        discovery = self._take(path)
        if discovery.questions and self.answers:
            self.questions += 1
            for family in filter(self._looks_right, discovery.questions):
                remember_source(self.database, family.accepted(family.roles))
            self._take(path)

    def visits(self):
        """Each visit, with what its photographs truly are."""
        visits = load_visits(self.database, [row.id for row in rows(self.database)])
        return [(visit, [self.written[photo.fetch().read_bytes()] for photo in visit.photos]) for visit in visits]

    def _take(self, path):
        discovery = Discovery(list_files([path]), remembered=load_workstation(self.database).sources)
        list(take_in_chunks(self.database, discovery.sources()))
        self.opened |= {self.written[file.path.read_bytes()] for file in discovery.listing.files}
        return discovery

    def _looks_right(self, family):
        people = defaultdict(set)
        for file in family.files:
            who = family.identity(file)
            shot = self.written[file.path.read_bytes()]
            people[who.patient or file.path, who.scope, shot.day if who.daily else None].add(shot.patient)
        names_the_clinic = any(patient == self.root.name for patient, *_ in people)
        return not names_the_clinic and all(len(each) == 1 for each in people.values())


@pytest.mark.parametrize("scheme", SCHEMES)
def test_no_two_people_or_days_share_a_visit_and_nothing_is_lost(scheme, tmp_path):
    for seed in SEEDS:
        chance = random.Random(f"{scheme} {seed}")
        with closing(Database(tmp_path / f"records {seed}")) as database:
            desk = Desk(database, tmp_path / f"copy {seed}" / "Riverside", answers=seed % 3 != 2)
            days = clinic(scheme, seed, patients=chance.choice([3, 4, 6]))
            chance.shuffle(days)
            for shots in days:
                desk.photograph(shots)
                for shot in chance.sample(shots, 4):
                    path = desk.root / shot.path
                    desk.open(chance.choice([path, *path.parents[: shot.path.count("/") + 1]]))
                desk.open(desk.root)
            visits = desk.visits()
        people = defaultdict(set)
        for visit, shots in visits:
            assert len({(shot.patient, shot.day) for shot in shots}) == 1, (seed, shots)
            assert all(photo.filed_eye in (None, shot.eye) for photo, shot in zip(visit.photos, shots, strict=True))
            assert visit.date in (None, shots[0].day)
            people[visit.patient_id].add(shots[0].patient)
        assert all(len(each) == 1 for each in people.values()), seed
        assert sorted(shot for _, shots in visits for shot in shots) == sorted(desk.opened), seed


def test_nine_schemes_in_ten_need_at_most_one_enter(tmp_path):
    needing_more = []
    for number, scheme in enumerate(SCHEMES):
        with closing(Database(tmp_path / f"records {number}")) as database:
            desk = Desk(database, tmp_path / f"copy {number}" / "Riverside", answers=True)
            for shots in clinic(scheme, seed=0):
                desk.photograph(shots)
                desk.open(desk.root)
            if desk.questions > 1 or any(not visit.assigned or len(shots) != 2 for visit, shots in desk.visits()):
                needing_more.append(scheme)
    assert len(SCHEMES) >= 25
    assert len(needing_more) <= len(SCHEMES) // 10, needing_more
