"""Every command, declared once. The menus, the toolbar and the sheet of keys are built from this."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtWidgets import QWidget

from drviewer.clinical.eyes import Eye
from drviewer.clinical.grades import ICDR
from drviewer.records.analyses import analyse_again
from drviewer.records.reversal import reverse_filing
from drviewer.records.visits import load_photo
from drviewer.translation import tr
from drviewer.ui.dialogs import (
    about,
    archive,
    assurance,
    checkup,
    compare,
    documents,
    due_date,
    history,
    manual,
    merge,
    outbox,
    refile,
    storage,
    summary,
    templates,
)
from drviewer.ui.jobs.dispatch import Dispatch
from drviewer.ui.jobs.upkeep import Upkeep
from drviewer.ui.review.editor import Editor
from drviewer.ui.review.reader_panel import ReaderPanel
from drviewer.ui.review.signing import Signing
from drviewer.ui.session import Session
from drviewer.ui.shell.commands import Command, Menu
from drviewer.ui.shell.file_commands import FileCommands
from drviewer.ui.shell.keys import KeysDialog
from drviewer.ui.shell.programme_commands import ProgrammeCommands
from drviewer.ui.shell.server_commands import ServerCommands
from drviewer.ui.view_options import Layer
from drviewer.ui.viewer.viewer import Viewer
from drviewer.ui.worklist.worklist import Worklist

_ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}


@dataclass(frozen=True)
class Parts:
    """What the commands act on."""

    window: QWidget
    session: Session
    editor: Editor
    worklist: Worklist
    viewer: Viewer
    reader_panel: ReaderPanel
    signing: Signing
    files: FileCommands
    upkeep: Upkeep
    dispatch: Dispatch
    analyse_arrivals: Callable[[], None]
    edit_settings: Callable[[], None]
    retrain: Callable[[], None]
    show_cameras: Callable[[], None]
    programme: ProgrammeCommands
    show_photographer: Callable[[], None]
    server: ServerCommands
    lock: Callable[[], None]


def menus(parts: Parts) -> dict[str, list[Command | None]]:
    builders = {
        tr("&File"): _file,
        tr("&Review"): _review,
        tr("&Lesions"): _lesions,
        tr("&View"): _view,
        tr("&Patient"): _patient,
        tr("Pro&gramme"): _programme,
        tr("&Help"): _help,
    }
    return {title: list(build(parts)) for title, build in builders.items()}


def _file(parts: Parts) -> Menu:
    session = parts.session
    out = parts.files

    def visit() -> bool:
        return not session.second_reading and session.reveals_all

    def signed() -> bool:
        return visit() and session.visit is not None and session.visit.is_signed

    def listed() -> bool:
        return not session.second_reading and bool(session.rows) and session.has_all_rows and session.may("follow up")

    def show_outbox() -> None:
        outbox.OutboxDialog(parts.window, session, parts.dispatch).exec()

    yield Command("open_folder", tr("Open a folder…"), out.ask_for_folder, "Ctrl+O", icon="folder-open-outline")
    yield Command("open_files", tr("Open photographs…"), out.ask_for_files, "Ctrl+Shift+O")
    yield Command("open_sample", tr("Open the sample"), out.open_sample)
    yield None
    yield Command("report", tr("Save the report as PDF…"), out.save_report, "Ctrl+S", visit)
    yield Command("print", tr("Print the report…"), out.print_report, "Ctrl+P", visit)
    yield Command("image", tr("Save the annotated image…"), out.save_image, "", lambda: visit() and session.photo)
    yield Command("save_dicom", tr("Save the results as DICOM…"), out.save_dicom, "", signed)
    yield Command(
        "send_dicom", tr("Send the results to the archive"), parts.dispatch.send, "Ctrl+D", signed, needs="follow up"
    )
    yield Command(
        "outbox", tr("Waiting for the archive…"), show_outbox, "", lambda: not session.second_reading, needs="follow up"
    )
    yield Command("fhir", tr("Save the results as FHIR…"), parts.programme.save_fhir, "", signed)
    yield None
    yield Command("listed_fhir", tr("Save the listed visits as FHIR…"), parts.programme.save_listed_fhir, "", listed)
    yield Command("reports", tr("Save the listed visits' reports…"), out.save_reports, "", listed)
    yield Command("worklist", tr("Save the worklist as CSV…"), out.save_worklist, "", listed)
    yield Command("research", tr("Export the list for training or research…"), out.save_for_research, "", listed)
    yield Command(
        "summary",
        tr("Summary…"),
        lambda: summary.SummaryDialog(parts.window, out.revealed_rows(), session.clinic.grading).exec(),
        "Ctrl+U",
        listed,
    )
    yield None
    yield Command(
        "storage",
        tr("Backups and storage…"),
        lambda: storage.StorageDialog(parts.window, session, parts.upkeep).exec(),
        needs="administer",
    )
    yield from _server(parts) if session.database.is_shared else _own_records(parts)
    yield Command("cameras", tr("Cameras…"), parts.show_cameras, "", lambda: not session.second_reading, needs="adapt")
    yield Command("retrain", tr("Retrain the models…"), parts.retrain, "", lambda: session.has_all_rows, needs="adapt")
    yield Command("settings", tr("Settings…"), parts.edit_settings, "Ctrl+,")
    yield Command("quit", tr("Quit"), parts.window.close, "Ctrl+Q")


def _own_records(parts: Parts) -> Menu:
    yield Command("restore", tr("Restore the records…"), parts.files.restore)
    yield Command("move", tr("Move the records to a server…"), parts.server.move)


def _server(parts: Parts) -> Menu:
    database = parts.session.database
    yield Command("people", tr("People…"), parts.server.show_people, needs="administer")
    yield Command("password", tr("Change my password…"), parts.server.change_password, "", lambda: database.person)
    yield Command("lock", tr("Lock"), parts.lock, "Ctrl+Shift+L")


def _review(parts: Parts) -> Menu:
    session = parts.session
    editor = parts.editor
    signing = parts.signing
    reader = parts.reader_panel

    def editable() -> bool:
        return session.editable

    def amendable() -> bool:
        return not session.second_reading and session.visit is not None and not session.is_open

    def discardable() -> bool:
        return not session.second_reading and bool(
            session.visit and session.visit.amending and not session.visit.outdated
        )

    def gradable(grade: int) -> bool:
        return session.editable and grade in session.scheme.grades

    def has_outcome() -> bool:
        return session.editable and session.reveals_all

    def change_due_date() -> None:
        if signing.has_reader() and session.visit and session.review:
            dialog = due_date.DueDateDialog(parts.window, session.visit, session.review)
            if dialog.exec():
                editor.choose_recall(dialog.chosen)

    def change_reader() -> None:
        if session.database.person:
            parts.lock()
        else:
            signing.choose_reader()

    def toggle_grade_first() -> None:
        session.configure(grade_first=not session.clinic.grade_first)

    yield Command("sign", tr("Sign and go to the next patient"), signing.go_on, "Return Enter")
    yield Command("amend", tr("Amend or settle…"), signing.amend, "Ctrl+E", amendable, needs="grade")
    yield Command("discard", tr("Discard the amendment…"), signing.discard_amendment, "", discardable, needs="grade")
    yield None
    for grade in ICDR.grades:
        yield Command(
            f"grade_{grade}",
            tr("Grade {}").format(grade),
            partial(reader.give_grade, grade),
            str(grade),
            partial(gradable, grade),
        )
    yield Command("ungradable", tr("Ungradable"), reader.toggle_ungradable, "U", editable)
    yield Command("oedema", tr("Change the oedema risk"), reader.change_macula, "M", editable)
    yield Command("signs", tr("Signs"), reader.ask_for_signs, "Q", editable)
    yield Command("referral", tr("Change the referral"), editor.cycle_referral, "P", editable)
    yield Command("due", tr("Change the due date…"), change_due_date, "J", has_outcome)
    yield Command("other", tr("Other findings"), reader.other.showMenu, "O", editable)
    yield Command("comment", tr("Comment"), reader.comment.setFocus, "T", editable)
    yield Command("set_aside", tr("Set the photograph aside"), reader.toggle_set_aside, "S", editable)
    yield Command("confirm_eyes", tr("The eyes are as labelled"), editor.confirm_eyes, "Y", editable)
    yield None
    yield Command("undo", tr("Undo"), editor.undo, "Ctrl+Z", lambda: editor.can_undo)
    yield Command("redo", tr("Redo"), editor.redo, "Ctrl+Shift+Z Ctrl+Y", lambda: editor.can_redo)
    yield None
    yield Command(
        "grade_first",
        tr("Grade first"),
        toggle_grade_first,
        checked=lambda: session.clinic.grade_first,
        needs="administer",
    )
    yield Command(
        "second",
        tr("Second reading"),
        signing.toggle_second_reading,
        checked=lambda: session.second_reading,
        needs="grade",
    )
    yield Command("reader", tr("Change the reader…"), change_reader, "Ctrl+R")


def _lesions(parts: Parts) -> Menu:
    session = parts.session
    editor = parts.editor
    viewer = parts.viewer
    slider = parts.viewer.gallery.slider

    def selected() -> bool:
        return session.editable and session.lesion is not None

    def has_marks() -> bool:
        return session.editable and session.photo is not None and session.reveals(session.photo)

    def judge(rejected: bool) -> None:
        editor.change_lesion(rejected)
        if session.lesions.selected:
            viewer.step_lesion(1)

    def show_more(sign: int) -> None:
        slider.setValue(slider.value() + sign * max(1, slider.maximum() // 20))

    def add() -> None:
        editor.add_lesion(viewer.pane.pointer.x(), viewer.pane.pointer.y())

    yield Command("next_lesion", tr("Next lesion"), partial(viewer.step_lesion, 1), ".", repeats=True)
    yield Command("previous_lesion", tr("Previous lesion"), partial(viewer.step_lesion, -1), ",", repeats=True)
    yield Command("more_lesions", tr("Show more"), partial(show_more, 1), "]", repeats=True)
    yield Command("fewer_lesions", tr("Show fewer"), partial(show_more, -1), "[", repeats=True)
    yield None
    yield Command("accept", tr("Accept"), partial(judge, False), "A", selected)
    yield Command("reject", tr("Reject"), partial(judge, True), "X Del", selected)
    yield Command("reject_all", tr("Reject all of this photograph's marks"), editor.reject_all, "Shift+X", has_marks)
    yield Command("relabel", tr("Change its kind"), editor.cycle_kind, "K", selected)
    yield Command("add", tr("Add at the pointer"), add, "N", lambda: session.editable)
    for arrow, step in _ARROWS.items():
        move, resize = (partial(editor.nudge_lesion, *step, resizing) for resizing in (False, True))
        yield Command(
            f"move_{arrow}", tr("Move the lesion"), move, f"Ctrl+{arrow}", selected, repeats=True, listed=False
        )
        yield Command(
            f"resize_{arrow}",
            tr("Resize the lesion"),
            resize,
            f"Ctrl+Shift+{arrow}",
            selected,
            repeats=True,
            listed=False,
        )


def _view(parts: Parts) -> Menu:
    session = parts.session
    view = parts.session.view
    viewer = parts.viewer

    def switch(name: str, title: str, key: str, icon: str) -> Command:
        def flip() -> None:
            setattr(view, name, not getattr(view, name))

        return Command(name, title, flip, key, checked=lambda: getattr(view, name), icon=icon)

    def filtered(name: str, title: str, key: str, icon: str) -> Command:
        def flip() -> None:
            view.adjustment = view.adjustment._replace(**{name: not getattr(view.adjustment, name)})

        return Command(name, title, flip, key, checked=lambda: getattr(view.adjustment, name), icon=icon)

    def layer(name: Layer, title: str, key: str) -> Command:
        return Command(
            name,
            title,
            lambda: session.layers.toggle(name),
            key,
            checked=lambda: session.layers.shows(name, session.photo),
        )

    def brighten(step: int) -> None:
        view.adjustment = view.adjustment._replace(brightness=max(-6, min(8, view.adjustment.brightness + step)))

    yield switch("both_eyes", tr("Both eyes"), "E", "view-column-outline")
    yield switch("last_visit", tr("The last visit"), "L", "history")
    yield filtered("red_free", tr("Red-free"), "R", "invert-colors")
    yield filtered("enhanced", tr("Enhance the contrast"), "C", "contrast-circle")
    yield Command("darker", tr("Darker"), partial(brighten, -1), "Shift+B", icon="brightness-5")
    yield Command("brighter", tr("Brighter"), partial(brighten, 1), "B", icon="brightness-7")
    yield switch("magnifier", tr("Magnifier"), "Z", "magnify")
    yield switch("grid", tr("Macular grid"), "G", "target")
    yield switch("ruler", tr("Ruler"), "D", "ruler")
    yield None
    yield layer("lesions", tr("Lesions"), "F5")
    yield Command(
        "explain",
        tr("Where the model looked"),
        session.layers.toggle_explanation,
        "I",
        checked=lambda: session.layers.explains,
    )
    yield layer("regions", tr("Patches"), "F6")
    yield layer("lesion_heatmap", tr("Lesion heat"), "F7")
    yield layer("grade_heatmap", tr("Grade heat"), "F8")
    yield None
    yield Command("zoom_in", tr("Zoom in"), lambda: viewer.pane.zoom(1.4), "+ =", repeats=True)
    yield Command("zoom_out", tr("Zoom out"), lambda: viewer.pane.zoom(1 / 1.4), "-", repeats=True)
    yield Command("fit", tr("Fit"), viewer.fit, "F", icon="fit-to-screen-outline")
    for arrow, step in _ARROWS.items():
        yield Command(
            f"pan_{arrow}", tr("Pan"), partial(viewer.steer, *step), f"Shift+{arrow}", repeats=True, listed=False
        )
    worklist = parts.worklist
    yield Command(
        "show_worklist",
        tr("Worklist"),
        lambda: worklist.setVisible(worklist.isHidden()),
        "W",
        checked=lambda: not worklist.isHidden(),
    )


def _patient(parts: Parts) -> Menu:
    session = parts.session
    worklist = parts.worklist

    def first_reading() -> bool:
        return session.visit is not None and not session.second_reading

    def is_open() -> bool:
        return session.is_open

    def absent(eye: Eye, title: str) -> Command:
        def is_absent() -> bool:
            return session.review is not None and session.review.result.absent_eye == eye

        return Command(f"absent_{eye}", title, partial(parts.editor.toggle_absent, eye), "", is_open, is_absent)

    def filing(name: str, title: str, dialog: Callable[[QWidget, Session], merge.FilingDialog]) -> Command:
        def run() -> None:
            if parts.signing.has_reader() and session.visit:
                dialog(parts.window, session).exec()

        return Command(name, title, run, "", first_reading)

    def was_filed() -> bool:
        return first_reading() and session.surroundings.can_reverse

    def reverse() -> None:
        if parts.signing.has_reader() and session.visit and session.photo:
            photo = session.photo.id
            reverse_filing(session.database, session.visit.id, session.reader)
            session.poll()
            session.open_visit(load_photo(session.database, photo, whole=False).visit, photo)

    def repeat_analysis() -> None:
        if session.visit and not analyse_again(session.database, session.visit.id):
            session.noticed.emit(tr("Photographs that were corrected or signed keep their findings."))

    def delete() -> None:
        if parts.signing.has_reader():
            parts.files.delete_patient()

    def search() -> None:
        worklist.show()
        worklist.search.setFocus()
        worklist.search.selectAll()

    def show_history() -> None:
        if session.visit:
            history.HistoryDialog(parts.window, session, session.visit).exec()

    def search_archive() -> None:
        if session.visit:
            archive.ArchiveDialog(parts.window, session, session.visit).exec()
            parts.analyse_arrivals()

    def show_documents() -> None:
        documents.DocumentsDialog(parts.window, session, parts.signing.has_reader).exec()

    yield Command("next_visit", tr("Next in the worklist"), partial(worklist.step, 1), "Down", repeats=True)
    yield Command("previous_visit", tr("Previous in the worklist"), partial(worklist.step, -1), "Up", repeats=True)
    yield Command("next_photo", tr("Next photograph"), partial(parts.viewer.step_photo, 1), "Right")
    yield Command("previous_photo", tr("Previous photograph"), partial(parts.viewer.step_photo, -1), "Left")
    yield Command("search", tr("Search"), search, "Ctrl+F")
    yield None
    yield Command("details", tr("Details…"), parts.programme.edit_details, "Ctrl+I", lambda: session.visit)
    yield Command(
        "compare",
        tr("Compare with earlier visits…"),
        lambda: compare.compare_visits(parts.window, session),
        "V",
        lambda: first_reading() and session.reveals_all,
        icon="compare",
    )
    yield Command("archive", tr("Earlier photographs in the archive…"), search_archive, "Ctrl+Shift+D", first_reading)
    yield Command("documents", tr("Documents and scans…"), show_documents, "Ctrl+T", lambda: not session.second_reading)
    yield Command("history", tr("Audit trail…"), show_history, "H", lambda: first_reading() and session.reveals_all)
    yield None
    yield Command(
        "refile",
        tr("Correct patient, date or eye…"),
        lambda: parts.signing.has_reader() and session.photo and refile.RefileDialog(parts.window, session).exec(),
        "F2",
        lambda: first_reading() and session.photo,
    )
    yield filing("merge_visits", tr("Merge with another visit…"), merge.MergeVisitsDialog)
    yield filing("split_visit", tr("Split the visit…"), merge.SplitVisitDialog)
    yield filing("merge_patients", tr("Merge with another patient…"), merge.MergePatientsDialog)
    yield filing("split_patient", tr("Give this visit to a new patient…"), merge.SplitPatientDialog)
    yield Command("reverse_filing", tr("Reverse the last filing"), reverse, "", was_filed)
    yield None
    yield absent("OD", tr("The right eye is absent"))
    yield absent("OS", tr("The left eye is absent"))
    yield Command("analyse_again", tr("Analyse again"), repeat_analysis, "", first_reading)
    yield Command("delete", tr("Delete the patient…"), delete, "", first_reading, needs="administer")


def _programme(parts: Parts) -> Menu:
    session = parts.session
    programme = parts.programme

    def sees_results() -> bool:
        return not session.second_reading and session.has_all_rows and session.may("follow up")

    def show_agreement() -> None:
        assurance.AssuranceDialog(parts.window, session).exec()

    yield Command("lists", tr("Recalls and referrals…"), programme.show_lists, "Ctrl+K", sees_results)
    yield Command("letters", tr("Letters…"), programme.write_letters, "Ctrl+L", sees_results)
    yield Command(
        "templates",
        tr("Letter templates…"),
        lambda: templates.TemplatesDialog(parts.window, session).exec(),
        needs="administer",
    )
    yield Command("import_details", tr("Take patients' details from a list…"), programme.import_details)
    yield None
    yield Command("assurance", tr("Readers' agreement and workload…"), show_agreement, "", sees_results)
    yield Command("photographer", tr("Photographer's view"), parts.show_photographer, "F11")


def _help(parts: Parts) -> Menu:
    yield Command("manual", tr("Manual"), lambda: manual.ManualDialog(parts.window).exec(), "Shift+F1")
    yield Command("keys", tr("Keys"), lambda: KeysDialog(parts.window, menus(parts)).exec(), "F1 ?")
    yield Command(
        "doctor", tr("Check the installation…"), lambda: checkup.CheckupDialog(parts.window, parts.session).exec()
    )
    yield Command("about", tr("About DR Viewer"), lambda: about.AboutDialog(parts.window).exec())
