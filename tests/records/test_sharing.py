"""Several computers on one server, and a server that goes."""

import os
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from drviewer.imaging.photograph import Identity
from drviewer.intake.discovery import Source, discover
from drviewer.records import queue, signatures
from drviewer.records.analyses import store_findings, waiting
from drviewer.records.errors import RecordsError, UnreachableError
from drviewer.records.filing import merge_visits
from drviewer.records.photographs import is_unrecorded, retry_files, take_in, take_in_chunks
from drviewer.records.place import connect
from drviewer.records.postgres import link, store
from drviewer.records.postgres.people import presences
from drviewer.records.reversal import reverse_filing
from drviewer.records.sources import read_photo
from drviewer.records.visits import load_photo, load_visit, newest_photo
from drviewer.records.worklist import changes_since, done_rows, waiting_rows
from tests.clinic import FIRST, SECOND, add_photo, add_visit, correct, findings, rows, sign, sql, unreadable
from tests.pictures import healthy, save
from tests.server import needs_server, plain_sql, superuser

DAWN = 1_772_431_200  # a file's time


@pytest.fixture
def far(proxy, tmp_path):
    """The owner's records again, through the proxy. It can read what passes, as there is no TLS."""
    with closing(connect(tmp_path / "far", replace(proxy.address, options={"sslmode": "disable"}))) as opened:
        yield opened


def test_a_visit_that_goes_or_comes_back_reloads_no_other_row(database):
    gone, heir, _ = (add_visit(database, patient) for patient in "ABC")
    listed = {}
    changes = changes_since(database)
    for step in (
        lambda: merge_visits(database, gone.id, heir.id, FIRST),
        lambda: reverse_filing(database, heir.id, FIRST),
    ):
        changes.apply_to(listed)
        step()
        changes = changes_since(database, changes.revision)
        changes.apply_to(listed)
        assert "C" not in [row.patient for row in changes.rows]
        assert listed == {row.id: row for row in rows(database)}


def test_a_window_that_is_ahead_of_the_records_starts_afresh(database):
    add_visit(database, "A")
    changes = changes_since(database, changes_since(database).revision + 1)
    assert changes.afresh and changes.restored and changes.rows == rows(database)


def test_what_waits_for_a_reader_can_be_loaded_first(database):
    sign(database, add_visit(database, "Signed"))
    add_visit(database, "To read")
    signatures.amend(database, sign(database, add_visit(database, "Amended")).id, 1, FIRST, "another look")
    assert {row.patient for row in waiting_rows(database).rows} == {"To read", "Amended"}
    assert [row.patient for row in done_rows(database, 99)] == ["Signed"] and done_rows(database, 1) == []


@needs_server
def test_of_two_who_sign_at_once_one_does_and_the_other_is_told(owner, desk):
    desks = {name: desk("reader", name) for name in (FIRST, SECOND)}
    visit = add_visit(owner, "A")
    for name, theirs in desks.items():
        correct(theirs, visit, name, comment=name)
    seen = load_visit(owner, visit.id)
    with ThreadPoolExecutor(2) as pool:
        tries = {name: pool.submit(signatures.sign, theirs, seen, 1, name, [1, 2]) for name, theirs in desks.items()}
    (winner,) = (name for name, each in tries.items() if not each.exception())
    (refusal,) = (each.exception() for each in tries.values() if each.exception())
    (signature,) = load_visit(owner, visit.id).signatures
    assert (signature.reader, signature.photos[0].correction.comment) == (winner, winner)
    assert "just changed" in str(refusal)


@needs_server
def test_a_mark_is_one_reader_s_and_ends_with_their_connection(owner, desk):
    first, second = desk("reader", FIRST).claims("reading"), desk("reader", SECOND).claims("reading")
    assert (first.take_only(7), second.take_only(7), second.take_only(8)) == (True, False, True)
    assert {each[:2] for each in presences(owner)} == {(7, FIRST), (8, SECOND)}
    (holder,) = (each.holder for each in presences(owner) if first.is_own(each.holder))
    plain_sql(superuser(), "SELECT pg_terminate_backend(%s, 5000)", holder)
    assert second.take_only(7) and [each[:2] for each in presences(owner)] == [(7, SECOND)]


@needs_server
def test_each_photograph_is_analysed_once_by_whichever_computer_is_free(owner, desk, analyser, monkeypatch):
    for number in range(12):
        add_photo(owner, f"P{number}", "OD", None)
    jobs = Counter()

    def run_job(analysis, photo, cameras):
        jobs[photo.id] += 1
        return queue.Analysed(photo, [findings(int(read_photo(photo).pixels.any()))], [])

    def serve(database):
        theirs = queue.AnalysisQueue(database)
        theirs.resume()
        return len(list(theirs.finish(analyser)))

    monkeypatch.setattr(queue, "run_job", run_job)
    dropped = owner.claims("analysing")
    dropped.take(1)
    with ThreadPoolExecutor(3) as pool:
        shares = [pool.submit(serve, desk(role)) for role in ("photographer", "clerk", "reader")]
        while waiting(owner) != [1]:
            assert not any(each.done() for each in shares)
        dropped.close()  # as when its program is killed
    assert jobs == dict.fromkeys(range(1, 13), 1) and sum(each.result() for each in shares) == 12
    assert waiting(owner) == []


@needs_server
def test_another_computer_s_file_at_the_same_path_is_not_taken_for_this_one_s(owner, desk, tmp_path):
    other = desk("photographer")
    other.workstation = "the second camera's computer"
    path = save(healthy(64), tmp_path / "export" / "101_OD.jpg")
    (number,) = take_in(owner, discover([path]))
    store_findings(owner, load_photo(owner, number), unreadable())
    save(healthy(80), path)
    assert not retry_files(other) and newest_photo(other) is None
    assert take_in(other, discover([path])) != [number] and newest_photo(owner).id == number


@needs_server
def test_fetched_copies_are_mended_bounded_and_gone_at_the_end(owner, desk, monkeypatch):
    theirs = desk("clerk")
    first, second = load_visit(theirs, add_visit(owner, "A").id).photos
    first.fetch().write_bytes(b"damaged")
    assert read_photo(first).pixels.any()
    monkeypatch.setattr(store, "_ALWAYS_KEPT", 1)
    monkeypatch.setattr(store, "_KEPT_BYTES", 0)
    assert second.fetch().exists() and not first.file.exists()
    theirs.close()
    assert not [path for path in theirs.directory.rglob("*") if path.is_file()]


@needs_server
@pytest.mark.parametrize("trouble", ["break_off", "hang"])
def test_without_the_server_nothing_is_saved_or_marked_missing_and_afterwards_all_goes_on(far, proxy, trouble):
    visit = add_visit(far, "A")
    far.link.serve_a_window()
    getattr(proxy, trouble)()
    for attempt in (lambda: read_photo(visit.photos[0]), lambda: signatures.sign(far, visit, 1, FIRST, [1, 2])):
        with pytest.raises(UnreachableError):
            attempt()
    assert far.is_away
    proxy.mend()
    with ThreadPoolExecutor(1) as pool:  # the window's thread leaves it to another to find the server again
        assert not pool.submit(load_visit, far, visit.id).result().signatures
    assert sign(far, visit).is_signed and not far.is_away


@needs_server
def test_a_change_whose_answer_is_lost_is_called_neither_saved_nor_unsaved(owner, far, proxy):
    visit = add_visit(far, "A")
    far.link.serve_a_window()
    far.engine.dispose()  # a new connection has not yet prepared its COMMIT, and so spells it out
    with pytest.raises(UnreachableError, match="did not confirm"), far.writing():
        correct(far, visit, grade=3)
        proxy.lose_the_answer_to(b"COMMIT")
    assert rows(owner)[0].grade == 3


@needs_server
def test_a_window_does_not_wait_long_for_its_turn(owner, far, monkeypatch):
    monkeypatch.setattr("drviewer.records.postgres.database._WINDOW_WAITS", "50ms")
    monkeypatch.setattr(link, "_WINDOW_PATIENCE", 60)
    visit = add_visit(owner, "A")
    far.link.serve_a_window()
    with owner.writing():
        rows(owner)
        with pytest.raises(RecordsError, match="Another computer is busy"):
            correct(far, visit, grade=3)
    assert correct(far, visit, grade=3).editors(1) == [FIRST]


@needs_server
def test_newer_records_are_refused_also_by_a_program_that_is_running(owner, tmp_path):
    visit = add_visit(owner, "A")
    sql(owner, "UPDATE installation SET version = version + 1")
    for attempt in (
        lambda: connect(tmp_path, owner.address),
        lambda: rows(owner),
        lambda: correct(owner, visit, grade=1),
    ):
        with pytest.raises(RecordsError, match="newer DR Viewer"):
            attempt()


@needs_server
def test_tls_accepts_only_the_server_s_own_certificate_and_name(owner, tmp_path):
    ((folder,),) = plain_sql(superuser(), "SHOW unix_socket_directories")
    trusted = str(shutil.copy(Path(folder, "server.crt"), tmp_path))
    verified = replace(owner.address, host="localhost", options={"sslmode": "verify-full", "sslrootcert": trusted})
    connect(tmp_path, verified).close()
    connect(tmp_path, replace(owner.address, host=folder)).close()
    with pytest.raises(RecordsError, match="does not match host name"):
        connect(tmp_path, replace(verified, host="127.0.0.1"))
    another = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout other.key -out server.crt"
    subprocess.run(another.split(), cwd=tmp_path, check=True, capture_output=True)
    with pytest.raises(RecordsError, match="certificate verify failed"):
        connect(tmp_path, verified)


@needs_server
def test_a_server_that_goes_for_a_moment_during_an_analysis_fails_no_photograph(far, proxy, analyser, monkeypatch):
    add_photo(far, "A", "OD", None)

    def analyse_retinas(photograph, cameras):
        proxy.break_off()
        try:
            return [cameras(None)]
        finally:
            proxy.mend()

    theirs = queue.AnalysisQueue(far)
    theirs.resume()
    with monkeypatch.context() as patch, pytest.raises(UnreachableError):
        patch.setattr(analyser, "analyse_retinas", analyse_retinas)
        list(theirs.drain(analyser))
    assert waiting(far) == [1] and load_photo(far, 1).findings is None


def test_a_file_s_pages_are_taken_in_together(database, tmp_path):
    """A watched file that is on record is not looked at again, so an import must not stop in the middle of it."""
    first, *rest = (Image.fromarray(healthy(side)) for side in (64, 72, 80))
    first.save(path := tmp_path / "pages.tif", save_all=True, append_images=rest)
    sources = [Source(path, Identity(), page) for page in range(3)]
    assert len(next(take_in_chunks(database, sources))) == 3


@needs_server
def test_another_computer_s_file_of_the_same_size_and_time_is_not_taken_for_this_one_s(owner, desk, tmp_path):
    other = desk("photographer")
    other.workstation = "the second camera's computer"
    path = tmp_path / "101_OD.bmp"

    def photograph(pixels):
        Image.fromarray(pixels).save(path)
        os.utime(path, (DAWN, DAWN))

    photograph(healthy(64))
    first = take_in(owner, discover([path]))
    assert not is_unrecorded(other, path)  # as on a drive that both share
    photograph(healthy(64) // 2)
    assert is_unrecorded(other, path) and take_in(other, discover([path])) != first


@needs_server
@pytest.mark.parametrize("is_one_drive", [False, True])
def test_each_camera_counts_the_day_s_patients_by_itself(owner, desk, tmp_path, is_one_drive):
    other = desk("photographer")
    other.workstation = "the second camera's computer"
    folder = tmp_path / "export"
    disks = {owner: tmp_path / "first", other: tmp_path / ("first" if is_one_drive else "second")}
    shots = [(owner, "OD"), (other, "OS")] + ([] if is_one_drive else [(other, "OD"), (owner, "OS")])
    visits = []
    for side, (computer, eye) in enumerate(shots, 64):
        save(healthy(side), disks[computer] / f"1_{eye}.jpg")
        disks[computer].rename(folder)
        (source,) = (each for each in discover([folder]) if each.identity.eye == eye)
        assert source.identity.daily
        visits.append(load_photo(owner, *take_in(computer, [source])).visit)
        folder.rename(disks[computer])
    assert visits == ([1, 1] if is_one_drive else [1, 2, 2, 1])
