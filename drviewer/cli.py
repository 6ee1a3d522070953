"""The `drviewer` command. It imports late, so that help and the window come up quickly."""

import argparse
import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from drviewer.commands import server
from drviewer.commands.terminal import Parser, add_records, counts, fail, follow, local_path, open_place, say
from drviewer.exports.tables import SUFFIXES
from drviewer.files import real_path

if TYPE_CHECKING:
    from drviewer.intake.discovery import Discovery
    from drviewer.records.database import Database


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    with_records = {
        "import": _import,
        "export": _export,
        "backup": _backup,
        "doctor": _doctor,
        "join": server.join,
        "leave": server.leave,
        "move": server.move,
        "people": server.people,
    }
    commands = {"analyze": _analyze} | {name: partial(_explained, each) for name, each in with_records.items()}
    if not arguments or arguments[0] not in commands:
        return _explained(_window, arguments)
    try:
        return commands[arguments[0]](arguments[1:])
    except KeyboardInterrupt:
        say("stopped; what was finished is kept, and the same command goes on from there")
        return 130


def _explained(command: Callable[[Sequence[str]], int], arguments: Sequence[str]) -> int:
    try:
        return command(arguments)
    except Exception as error:
        from drviewer.records.errors import RecordsError

        if isinstance(error, RecordsError):
            return fail(str(error))
        raise


def _window(arguments: Sequence[str]) -> int:
    parser = Parser(
        prog="drviewer",
        description="Review fundus photographs for diabetic retinopathy.",
        epilog="Without a window: `drviewer analyze`, `import`, `export`, `backup` and `doctor`. "
        "For a clinic's server: `join`, `leave`, `move` and `people`. Each has --help.",
    )
    parser.add_argument("paths", nargs="*", type=local_path, metavar="PATH", help="photographs or folders to open")
    add_records(parser)
    parser.add_argument("--version", action="version", version=f"DR Viewer {version('drviewer')}")
    options = parser.parse_args(arguments)

    from drviewer.handover import Handover
    from drviewer.records.place import locate

    place = locate(options.records)
    with closing(Handover(place.directory)) as handover:
        if options.paths and handover.offer(options.paths):
            return 0
        _load_torch_runtime_before_qt()
        from drviewer.ui.shell.application import run

        return run(options.paths, place, handover)


def _doctor(arguments: Sequence[str]) -> int:
    parser = Parser(prog="drviewer doctor", description="Check that this installation works.")
    add_records(parser)
    parser.add_argument("--window", action="store_true", help="also review the sample in a window, on scratch records")
    options = parser.parse_args(arguments)
    _load_torch_runtime_before_qt()
    from drviewer.diagnostics import attempt, examine
    from drviewer.records.place import locate

    checks = list(examine(locate(options.records)))
    print(*checks, sep="\n", flush=True)
    if options.window:
        from drviewer.ui.shell.self_test import review_the_sample

        checks.append(attempt("Window", review_the_sample))
        print(checks[-1])
    return 0 if all(check.passed for check in checks) else 1


def _load_torch_runtime_before_qt() -> None:
    """On Windows, torch's first library fails to start once Qt's are loaded (PyTorch's issue 166628)."""
    if sys.platform == "win32" and (torch := find_spec("torch")) and torch.origin:
        with suppress(OSError):
            ctypes.CDLL(str(Path(torch.origin).with_name("lib") / "c10.dll"))


def _analyze(arguments: Sequence[str]) -> int:
    parser = Parser(prog="drviewer analyze", description="Analyse photographs without a window.")
    _add_photographs(parser)
    _add_output(parser)
    options = parser.parse_args(arguments)
    _check_output(parser, options.output, [*options.paths, options.patients])

    from drviewer.analysis import Analyser, ModelError
    from drviewer.exports.batch import analyse_to_file
    from drviewer.intake.discovery import Discovery, tell_people_apart
    from drviewer.intake.files import list_files
    from drviewer.intake.rules import RuleError, load_rules

    try:
        discovery = Discovery(list_files(options.paths), load_rules(options.patients, options.pattern))
        sources = tell_people_apart(list(discovery.sources()))
        _say_what_was_left(discovery, "give --pattern or --patients")
        if not sources:
            return fail(f"no photographs in {', '.join(map(str, options.paths))}")
        analyser = Analyser(options.models, options.device or "auto", say, processes=True)
        options.output.parent.mkdir(parents=True, exist_ok=True)
        records = analyse_to_file(analyser, sources, options.output)
        statuses = follow(((each["path"], each["status"], each["message"]) for each in records), len(sources))
    except (ModelError, RuleError) as error:
        return fail(str(error))
    except OSError as error:
        return fail(f"{options.output}: cannot be written ({error.strerror})")
    say(f"{counts(statuses)}; device: {analyser.engine.device_name}")
    return 1 if statuses["error"] else 0


def _import(arguments: Sequence[str]) -> int:
    parser = Parser(
        prog="drviewer import",
        description="File photographs into the records and analyse them, without a window.",
        epilog="An option that is left out is taken from the window's settings.",
    )
    _add_photographs(parser, "*")
    add_records(parser)
    parser.add_argument(
        "--watch", action="store_true", help="go on, with what comes into the folders and what other computers take in"
    )
    options = parser.parse_args(arguments)
    if not options.paths and not options.watch:
        parser.error("give a PATH, or --watch")
    if options.watch and any(map(os.path.isfile, options.paths)):
        parser.error("--watch takes folders, and no files")

    from drviewer.analysis import Analyser, ModelError
    from drviewer.commands.watching import Watch
    from drviewer.intake.discovery import Discovery
    from drviewer.intake.files import list_files
    from drviewer.intake.rules import RuleError, load_rules
    from drviewer.records.photographs import retry_files, take_in_chunks
    from drviewer.records.place import locate
    from drviewer.records.queue import AnalysisQueue
    from drviewer.records.settings import load_workstation
    from drviewer.records.sources import keep_earlier_photographs

    # A name that was mistyped is no photograph, and must not become a visit.
    absent = [path for path in options.paths if not os.path.exists(path)]
    for path in absent:
        say(f"{path}: no such file or folder")
    try:
        with closing(open_place(locate(options.records))) as database:
            settings = load_workstation(database)
            rules = load_rules(options.patients or settings.patient_list, options.pattern or settings.name_pattern)
            models = options.models or settings.models or None
            analyser = Analyser(models, options.device or settings.device, say, processes=True)
            keep_earlier_photographs(database)
            if options.watch:
                discover = partial(Discovery, rules=rules, remembered=settings.sources)
                Watch(database, analyser, options.paths, discover).run()
            listing = list_files([path for path in options.paths if path not in absent])
            discovery = Discovery(listing, rules, settings.sources, settings.watched_folder)
            filed = sum(map(len, take_in_chunks(database, discovery.sources())))
            _say_what_was_left(discovery, "open the folder in the window once, or give --pattern or --patients")
            retry_files(database)
            queue = AnalysisQueue(database)
            queue.resume()
            queue.resume_rechecks()
            analysed = (each.findings for each in queue.finish(analyser) if each.photo.pending == "analysis")
            statuses = follow(((each.path, each.status, each.message) for each in analysed), queue.remaining)
    except (ModelError, RuleError) as error:
        return fail(str(error))
    say(f"{filed} photographs found; {counts(statuses)}; device: {analyser.engine.device_name}")
    return 1 if statuses["error"] or absent else 0


def _export(arguments: Sequence[str]) -> int:
    parser = Parser(prog="drviewer export", description="Write one line for each visit on record.")
    _add_output(parser)
    add_records(parser)
    options = parser.parse_args(arguments)
    _check_output(parser, options.output, [])

    from drviewer.exports.visit_table import write_visit_table
    from drviewer.records.worklist import changes_since

    try:
        with closing(_open_existing(options.records)) as database:
            changes_since(database)  # builds the rows that need it, which a reading transaction could not store
            options.output.parent.mkdir(parents=True, exist_ok=True)
            with database.reading():
                rows = sorted(changes_since(database).rows, key=lambda row: row.id)
                damaged = write_visit_table(database, rows, options.output)
    except OSError as error:
        return fail(f"{options.output}: cannot be written ({error.strerror})")
    say(f"{len(rows)} visits")
    return fail(f"the records of {damaged} visits are damaged; restore a backup") if damaged else 0


def _backup(arguments: Sequence[str]) -> int:
    parser = Parser(prog="drviewer backup", description="Back up the records with their photographs.")
    parser.add_argument(
        "folder", nargs="?", type=local_path, metavar="DIR", help="where to, if not the window's folder"
    )
    add_records(parser)
    options = parser.parse_args(arguments)

    from drviewer.presentation.storage import backup_text
    from drviewer.records.backups import back_up
    from drviewer.records.settings import load_workstation
    from drviewer.records.sources import keep_earlier_photographs

    with closing(_open_existing(options.records)) as database:
        if not (folder := options.folder or load_workstation(database).backup_folder):
            return fail("name a folder for the backup")
        keep_earlier_photographs(database)
        backup = back_up(database, Path(folder))
    say(backup_text(backup))
    return 1 if backup.lacking else 0


def _say_what_was_left(discovery: "Discovery", advice: str) -> None:
    from drviewer.intake.files import passed_over_text

    if doubtful := sum(len(family.files) for family in discovery.questions):
        say(f"the names of {doubtful} files leave doubt, so they have no patient; {advice}")
    if text := passed_over_text(discovery.listing.passed_over):
        say(text)


def _add_photographs(parser: argparse.ArgumentParser, how_many: str = "+") -> None:
    parser.add_argument(
        "paths", nargs=how_many, type=local_path, metavar="PATH", help="photographs, or folders to search"
    )
    parser.add_argument(
        "--patients", type=local_path, metavar="FILE", help="a CSV or Excel list: file, patient, eye, date"
    )
    parser.add_argument("--pattern", help="how names are written, such as '{patient}/*_{eye}'")
    parser.add_argument("--device", choices=("auto", "cpu"), help="auto uses a GPU if there is one")
    parser.add_argument("--models", type=local_path, metavar="DIR", help="models from drviewer-train")


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", "-o", required=True, type=local_path, metavar="FILE", help="FILE.jsonl or FILE.csv")


def _check_output(parser: argparse.ArgumentParser, output: Path, inputs: Sequence[Path | None]) -> None:
    if output.suffix.lower() not in SUFFIXES:
        parser.error(f"{output}: the output's name must end in {' or '.join(SUFFIXES)}")
    if real_path(output) in [real_path(path) for path in inputs if path]:
        parser.error(f"{output}: the output would overwrite an input")


def _open_existing(records: str | None) -> "Database":
    from drviewer.records.errors import RecordsError
    from drviewer.records.place import locate

    place = locate(records)
    if not place.may_hold_records:
        raise RecordsError(f"{place.directory}: there are no records here")
    return open_place(place)
