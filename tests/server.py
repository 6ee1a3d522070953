"""A scratch PostgreSQL server from Debian's package: python -m tests.server start|stop FOLDER

`start` prints an address. The tests use a server when DRVIEWER_TEST_SERVER holds that address.
"""

import argparse
import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from drviewer.records.address import Address, read_address
from drviewer.records.place import connect

VARIABLE = "DRVIEWER_TEST_SERVER"
PASSWORD = "correct horse"
needs_server = pytest.mark.skipif(VARIABLE not in os.environ, reason=f"needs a server in {VARIABLE}")


class Server:
    """It listens on 127.0.0.1 and on a socket in its folder, and has a certificate for localhost."""

    def __init__(self, folder):
        self.folder = folder
        self._data = folder / "data"
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
        self._user = "postgres" if os.getuid() == 0 else None  # it refuses to run as root

    def create(self, durable=False):
        self.folder.mkdir(parents=True)
        password = secrets.token_hex(8)
        (self.folder / "password").write_text(password)
        if self._user:
            shutil.chown(self.folder, self._user)
        options = "--username=postgres --auth=scram-sha-256 --pwfile=password --encoding=UTF8 --no-locale --no-sync"
        self._run(self._programs / "initdb", self._data, *options.split())
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout server.key -out server.crt"
        self._run("openssl", *request.split())
        port = free_port()
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '{self.folder}'\n"
                f"ssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'\n"
                f"fsync = {durable}\nshared_buffers = 512MB\n"
            )
        self.start()
        return Address("127.0.0.1", port, "postgres", "postgres", password=password)

    def start(self):
        self._run(self._programs / "pg_ctl", "start", "--wait", "--pgdata", self._data, "--log", "log")

    def stop(self):
        self._run(self._programs / "pg_ctl", "stop", "--pgdata", self._data, "--mode", "fast")

    def kill(self):
        """Every process of this server's at once, with no time to write anything."""
        lock = self._data / "postmaster.pid"
        main = int(lock.read_text().split()[0])
        os.kill(main, signal.SIGSTOP)
        children = Path(f"/proc/{main}/task/{main}/children").read_text().split()
        for process in (*map(int, children), main):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        while Path(f"/proc/{main}").exists():
            time.sleep(0.05)

    def _run(self, *command):
        subprocess.run(command, cwd=self.folder, user=self._user, group=self._user, check=True, capture_output=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def as_text(address):
    """With its password, as a script would give it."""
    return str(replace(address, options=address.options | {"password": address.password}))


def plain_connection(address):
    """Past the records' own code, as another program would."""
    import psycopg

    keys = {"host": address.host, "port": address.port, "dbname": address.database, "password": address.password}
    return psycopg.connect(**keys, user=address.user, options="-c search_path=drviewer", autocommit=True)


def plain_sql(address, statement, *parameters):
    with plain_connection(address) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else []


def new_database(superuser, rights="CREATEROLE"):
    """An empty one, and its owner's address. It sorts text as a dictionary does, which the records must overrule."""
    name = f"clinic_{secrets.token_hex(4)}"
    plain_sql(superuser, f"CREATE ROLE {name} LOGIN {rights} PASSWORD '{PASSWORD}'")
    plain_sql(superuser, f"CREATE DATABASE {name} OWNER {name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    return replace(superuser, database=name, user=name, password=PASSWORD)


def superuser():
    return read_address(os.environ[VARIABLE])


_owner = []


def emptied_database():
    """The same one each time, as that is quicker than making another."""
    if not _owner:
        _owner.append(new_database(superuser()))
    plain_sql(_owner[0], "DROP SCHEMA IF EXISTS drviewer CASCADE")
    return _owner[0]


def sign_in(owner, folder, role, name=None):
    """A new person's own records, as on another computer."""
    from drviewer.records.postgres.people import add_person

    account = f"{role} {secrets.token_hex(4)}"
    add_person(owner, account, name or account.title(), role, PASSWORD)
    return connect(folder / account, owner.address.signed_in(account, PASSWORD))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("start", "stop"))
    parser.add_argument("folder", type=Path, help="a new one, which the user postgres can reach")
    options = parser.parse_args()
    server = Server(options.folder.absolute())
    if options.action == "start":
        print(as_text(server.create()))
    else:
        server.stop()
