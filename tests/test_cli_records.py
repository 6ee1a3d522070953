"""`drviewer import`, `export` and `backup`."""

import csv
import json
import subprocess
import sys

from drviewer.cli import main
from drviewer.records.settings import save_settings
from tests.clinic import FIRST, SECOND, add_visit, correct, read_second, sign, sql
from tests.pictures import SAMPLE, diseased, healthy, mirrored, save


def export(records, path):
    assert main(["export", "--records", str(records), "--output", str(path)]) == 0
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_a_nightly_job_files_and_analyses_each_photograph_once(tmp_path, capsys):
    folder = tmp_path / "in"
    for patient in ("101", "102"):
        save(mirrored(healthy(700)), folder / f"{patient}_OD_20260302.jpg", comment=patient)
        save(healthy(700), folder / f"{patient}_OS_20260302.jpg", comment=patient)
    third = save(diseased(), folder / "102_OS_2_20260302.jpg")
    whole = third.read_bytes()
    third.write_bytes(whole[:9000])
    save(healthy(600), folder / "picture.jpg")
    command = ["import", str(folder), "--records", str(tmp_path / "records")]
    assert main(command) == 1 and f"{third}: the image is truncated" in capsys.readouterr().err
    fields = ("patient", "date", "state", "outcome", "grade_od", "grade_os", "photographs")
    assert [tuple(map(visit.get, fields)) for visit in export(tmp_path / "records", tmp_path / "visits.jsonl")] == [
        ("101", "2026-03-02", "to read", "routine", 0, 0, 2),
        ("102", "2026-03-02", "to read", "retake or refer", 0, 0, 3),
        (None, None, "to read", "retake or refer", None, 0, 1),
    ]
    third.write_bytes(whole)
    assert main(command) == 0 and "; 1 analysed" in capsys.readouterr().err
    _, mended, _ = export(tmp_path / "records", tmp_path / "visits.jsonl")
    assert (mended["outcome"], mended["photographs"], mended["oedema_os"]) == ("refer", 3, 2)


def test_the_export_has_what_a_clinic_counts(database, tmp_path):
    visit = correct(database, add_visit(database, "=A"), other_findings=("glaucoma suspect",), comment="Cupped")
    read_second(database, sign(database, visit), 0, 0)
    (line,) = export(database.directory, tmp_path / "visits.jsonl")
    assert (line["state"], line["outcome"], line["disputed"]) == ("disputed", "refer", True)
    assert (line["other_findings_od"], line["comments"]) == (["glaucoma suspect"], ["Cupped"])
    assert (line["signers"], line["signed_outcomes"]) == ([FIRST, SECOND], ["refer", "routine"])
    assert (line["reason"], line["next_visit_months"]) == ("Right eye (OD): Glaucoma suspect.", [3, 6])
    assert main(["export", "--records", str(database.directory), "-o", str(tmp_path / "visits.CSV")]) == 0
    (row,) = csv.DictReader((tmp_path / "visits.CSV").read_text(encoding="utf-8-sig").splitlines())
    assert row.keys() == line.keys() and (row["patient"], row["outcome"]) == ("'=A", "refer")


def test_a_damaged_visit_is_exported_as_such(database, tmp_path):
    for patient in "AB":
        add_visit(database, patient)
    sql(database, "UPDATE photographs SET summary = x'0102030405' WHERE id = 1")
    assert main(["export", "--records", str(database.directory), "--output", str(tmp_path / "visits.jsonl")]) == 1
    lines = map(json.loads, (tmp_path / "visits.jsonl").read_text().splitlines())
    assert [(line["state"], line["outcome"]) for line in lines] == [
        ("damaged", "retake or refer"),
        ("to read", "routine"),
    ]


def test_mistakes_are_named_and_make_no_records(database, tmp_path, capsys):
    assert main(["export", "--records", str(tmp_path / "none"), "--output", str(tmp_path / "visits.csv")]) == 1
    assert main(["import", str(tmp_path / "typo"), "--records", str(database.directory)]) == 1
    save_settings(database, name_pattern="{eye}")
    assert main(["import", str(SAMPLE), "--records", str(database.directory)]) == 1
    errors = capsys.readouterr().err
    assert all(text in errors for text in ("no records here", "typo: no such file", "needs {patient}"))
    assert not (tmp_path / "none").exists() and export(database.directory, tmp_path / "visits.jsonl") == []


def test_neither_needs_torch_or_qt_or_the_server_s_driver(tmp_path):
    records = ["--records", str(tmp_path)]
    commands = [
        ["import", str(SAMPLE), "--device", "cpu", *records],
        ["export", "-o", str(tmp_path / "a.csv"), *records],
    ]
    unwanted = {"torch", "PySide6", "psycopg", "keyring"}
    code = f"import sys, drviewer.cli as cli; print(*map(cli.main, {commands}), {unwanted} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "0 0 set()\n"


def test_doubtful_names_stay_unassigned_and_what_is_passed_over_is_counted(tmp_path, capsys):
    for number in (1, 2):
        save(healthy(64 + number), tmp_path / "in" / "Morning" / f"IMG_000{number}.jpg")
    (tmp_path / "in" / "notes.txt").write_text("Bring the spare lens")
    main(["import", str(tmp_path / "in"), "--records", str(tmp_path / "records")])
    said = capsys.readouterr().err
    assert "the names of 2 files leave doubt" in said and "1 file that is no picture" in said
    assert [visit["patient"] for visit in export(tmp_path / "records", tmp_path / "visits.jsonl")] == [None, None]


def test_a_scheduler_can_back_up(database, tmp_path, capsys):
    add_visit(database, "A")
    command = ["backup", "--records", str(database.directory)]
    assert main(command) == 1 and "name a folder" in capsys.readouterr().err
    assert main([*command, str(tmp_path)]) == 0 and "2 new photographs" in capsys.readouterr().err
    save_settings(database, backup_folder=str(tmp_path))
    assert main(command) == 0 and "0 new photographs" in capsys.readouterr().err
