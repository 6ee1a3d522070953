"""Words about a clinic's server and its people."""

from drviewer.clinical.roles import Person, Role
from drviewer.records.joining import Moved
from drviewer.translation import tr


def role_name(role: Role | None) -> str:
    return {
        "photographer": tr("Photographer"),
        "reader": tr("Reader"),
        "clerk": tr("Clerk"),
        "administrator": tr("Administrator"),
        None: tr("Removed"),
    }[role]


def user_text(person: Person | None, reader: str) -> str:
    if person:
        return f"{role_name(person.role)}: {person.name}"
    return tr("Reader: {}").format(reader) if reader else tr("No reader chosen")


def being_read_text(reader: str) -> str:
    return tr("{} is reading this").format(reader)


def moved_text(moved: Moved) -> str:
    text = tr("Moved and verified {:,} visits and {:,} files. This computer now uses the server.")
    lacking = tr(" {:,} files were gone or damaged already, and the server lacks them too.")
    return text.format(moved.visits, moved.files) + (lacking.format(moved.lacking) if moved.lacking else "")
