"""How libpq is told to connect: above all, when it must use TLS."""

import ipaddress
import os
from contextlib import suppress

from drviewer.records.address import Address
from drviewer.records.errors import RecordsError
from drviewer.translation import tr

SCHEMA = "drviewer"
_VERIFIED = "verify-full"
_USUAL = {"connect_timeout": "5", "application_name": "DR Viewer"}
_SESSION = {
    "search_path": f"{SCHEMA},pg_temp",
    "synchronous_commit": "on",
    "jit": "off",
    # With these, the server frees what a computer had in hand about 20 seconds after it has vanished.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "3",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "20000",
}


def parameters_for(address: Address) -> dict[str, str]:
    given = {
        "host": address.host,
        "port": str(address.port or ""),
        "dbname": address.database,
        "user": address.user,
        "password": address.password,
    }
    parameters = _USUAL | address.options | {name: value for name, value in given.items() if value}
    settings = " ".join(f"-c {name}={value}" for name, value in _SESSION.items())
    parameters |= {"options": f"{parameters.get('options', '')} {settings}", "client_encoding": "utf8"}
    parameters["gssencmode"] = "disable"  # libpq would use it in place of TLS
    if not _stays_on_this_computer(parameters) and parameters.setdefault("sslmode", _VERIFIED) != _VERIFIED:
        raise RecordsError(tr("A server on another computer needs TLS with a verified certificate. Leave out sslmode."))
    return parameters


def _stays_on_this_computer(parameters: dict[str, str]) -> bool:
    """libpq takes what the address leaves out from the environment, and a service may name any host."""
    host, number, service = (
        parameters.get(name) or os.environ.get(f"PG{name.upper()}", "") for name in ("host", "hostaddr", "service")
    )
    return not service and all(map(_is_this_computer, f"{host},{number}".split(",")))


def _is_this_computer(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host in ("", "localhost") or host.startswith("/")
