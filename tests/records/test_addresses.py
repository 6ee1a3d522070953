"""A server's address, and when it needs TLS. Nothing here connects."""

import pytest

from drviewer.records.address import Address, read_address
from drviewer.records.errors import RecordsError
from drviewer.records.place import locate
from drviewer.records.postgres.parameters import parameters_for
from drviewer.records.workstation import note_server


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgresql://ana:s@cret@eyes.example:6543/clinic", Address("eyes.example", 6543, "clinic", "ana")),
        ("postgres://ana@[::1]/clinic?password=s@cret", Address("::1", None, "clinic", "ana")),
        ("postgresql://ana:s%40cret@/clinic?host=/run/db&port=7", Address("/run/db", 7, "clinic", "ana")),
        ("postgresql+psycopg://ana:s%40cret@%2Frun%2Fdb/clinic", Address("/run/db", None, "clinic", "ana")),
    ],
)
def test_an_address_is_read_and_never_shows_its_password(tmp_path, text, expected):
    address = read_address(text)
    assert address == expected.signed_in("ana", "s@cret")
    note_server(tmp_path, address)
    assert locate(tmp_path).address == expected
    assert "cret" not in f"{address} {address!r} {address.title} {locate(text)}"


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ana:1/secret@host/db",
        "postgresql://ana:1?secret@host/db?a=b",
        "postgresql://ana:secret/db",
        "postgresql:/secret",
    ],
)
def test_one_that_cannot_be_read_is_not_quoted(text):
    with pytest.raises(RecordsError) as refusal:
        locate(text)
    assert "cret" not in str(refusal.value) and refusal.value.__cause__ is None


@pytest.mark.parametrize(
    ("place", "environment", "is_verified"),
    [
        ("127.0.0.1/db", {}, False),
        ("localhost/db", {}, False),
        ("[::1]/db", {}, False),
        ("/db?host=/run/db", {}, False),
        ("/db", {}, False),
        ("eyes.example/db", {"PGSSLMODE": "disable"}, True),
        ("localhost.example/db", {}, True),
        ("192.0.2.7/db", {}, True),
        ("localhost/db?hostaddr=192.0.2.7", {}, True),
        ("/db?host=localhost,eyes.example", {}, True),
        ("/db?service=clinic", {}, True),
        ("/db", {"PGHOST": "eyes.example"}, True),
        ("localhost/db", {"PGHOSTADDR": "192.0.2.7"}, True),
    ],
)
def test_off_this_computer_the_server_is_verified(monkeypatch, place, environment, is_verified):
    for name in ("PGHOST", "PGHOSTADDR", "PGSERVICE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert (parameters_for(read_address(f"postgresql://{place}")).get("sslmode") == "verify-full") == is_verified


@pytest.mark.parametrize("mode", ["disable", "allow", "prefer", "require", "verify-ca"])
def test_less_is_refused(mode):
    with pytest.raises(RecordsError, match="needs TLS"):
        parameters_for(read_address(f"postgresql://eyes.example/db?sslmode={mode}"))


def test_the_usual_port_names_the_same_server_whether_or_not_it_is_written():
    """The window always writes it, and the keyring holds a password under the server's title."""
    with_it, without, other = (read_address(f"postgres://eyes.example{port}/db") for port in (":5432", "", ":5433"))
    assert with_it.title == without.title != other.title


@pytest.mark.parametrize("written", ["server.crt", "~/server.crt"])
def test_a_certificate_is_found_again_from_any_folder(tmp_path, monkeypatch, written):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    address = read_address(f"postgresql://eyes.example/db?sslrootcert={written}")
    assert address.options == {"sslrootcert": str(tmp_path / "server.crt")}


def test_the_system_s_certificates_are_no_file():
    assert read_address("postgresql://eyes.example/db?sslrootcert=system").options == {"sslrootcert": "system"}
