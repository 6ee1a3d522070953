"""The commands on a server."""

import io
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from drviewer.cli import main
from drviewer.records import database as local_records
from drviewer.records.analyses import waiting
from tests.clinic import add_photo, add_visit, rows
from tests.pictures import healthy, save
from tests.server import PASSWORD, as_text, emptied_database, needs_server
from tests.test_cli_records import export

COMMAND = [sys.executable, "-c", "import sys, drviewer.cli; sys.exit(drviewer.cli.main())"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(local_records, "user_data_path", lambda *_, **__: tmp_path / "home")
    return tmp_path / "home"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@needs_server
def test_scripts_start_at_once_on_an_empty_database(tmp_path, home):
    address = as_text(emptied_database())
    for number in range(4):
        save(healthy(300), tmp_path / "in" / f"10{number}_OS_20260302.jpg", comment=str(number))
    command = [*COMMAND, "import", tmp_path / "in", "--records", address]
    programs = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    said = [program.communicate()[1] for program in programs]
    assert [program.returncode for program in programs] == [0, 0], said
    assert sum(int(text.split("; ")[1].split()[0]) + int(text.split(", ")[1].split()[0]) for text in said) == 4
    assert [visit["photographs"] for visit in export(address, tmp_path / "visits.jsonl")] == [1] * 4
    assert main(["backup", str(tmp_path), "--records", address]) == 0
    assert not any(PASSWORD.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


@needs_server
def test_a_watching_computer_serves_the_others_and_outlasts_the_network(owner, proxy, tmp_path):
    (tmp_path / "camera").mkdir()
    command = [*COMMAND, "import", "--watch", tmp_path / "camera", "--records", as_text(proxy.address)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as program:
        try:
            assert "watching" in program.stderr.readline()
            proxy.break_off()
            assert "server" in program.stderr.readline()
            add_photo(owner, "From another computer", "OS", None)
            save(healthy(300), tmp_path / "camera" / "1001_OS_20260302.jpg")
            proxy.mend()
            wait_for(lambda: len(rows(owner)) == 2 and not waiting(owner))
        finally:
            program.terminate()
        assert "1001" not in program.stderr.read()
    assert program.returncode == 130


@needs_server
def test_move_people_join_and_leave(database, owner, tmp_path, capsys, monkeypatch, keyring_in_memory):
    add_visit(database, "A")
    account = f"ana {owner.address.user}"
    assert main(["move", as_text(owner.address), "--records", str(database.directory)]) == 0
    assert "verified 1 visits and 2 files" in capsys.readouterr().err and not keyring_in_memory
    monkeypatch.setattr(sys, "stdin", io.StringIO("her own password\n"))
    assert main(["people", "add", account, "Ana", "clerk", "--records", as_text(owner.address)]) == 0
    assert capsys.readouterr().out == f"{account}\tAna\tclerk\n"
    assert main(["join", as_text(owner.address.signed_in(account, "her own password"))]) == 0
    assert main(["export", "-o", str(tmp_path / "a.csv")]) == 0 and "1 visits" in capsys.readouterr().err
    keyring_in_memory.clear()
    assert main(["export", "-o", str(tmp_path / "a.csv")]) == 1 and "needs a password" in capsys.readouterr().err
    assert main(["leave"]) == 0
    assert main(["export", "-o", str(tmp_path / "a.csv")]) == 1 and "no records here" in capsys.readouterr().err


@needs_server
def test_a_refusal_says_why_and_not_the_password(owner, tmp_path, capsys):
    for address, reason in (
        (replace(owner.address, password="wrong secret"), "does not accept"),
        (replace(owner.address, database="none"), "does not exist"),
    ):
        assert main(["export", "-o", str(tmp_path / "a.csv"), "--records", as_text(address)]) == 1
        said = capsys.readouterr().err
        assert reason in said and "secret" not in said and "horse" not in said


@pytest.mark.parametrize("before", [[], ["import"], ["backup"], ["export", "-o", "a.csv"], ["people"]])
def test_an_address_in_the_wrong_place_is_not_quoted(before, capsys):
    with pytest.raises(SystemExit):
        main([*before, "postgresql://ana:secret@127.0.0.1/clinic"])
    assert "secret" not in capsys.readouterr().err
