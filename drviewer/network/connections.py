"""Call another DICOM program, or listen for one, without ever waiting for good."""

import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from pydicom import uid
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, Association, _config, evt
from pynetdicom.presentation import PresentationContext

from drviewer.network.callers import Caller, is_local
from drviewer.network.errors import NetworkError
from drviewer.network.line import Line
from drviewer.network.tls import client_context, server_context
from drviewer.records.settings import ClinicSettings
from drviewer.translation import tr

PLAIN_SYNTAXES: list[str | uid.UID] = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
# Explicit VR comes first, as it keeps private tags whole.
ANY_SYNTAX = list(dict.fromkeys([*PLAIN_SYNTAXES, *ALL_TRANSFER_SYNTAXES]))
VERIFICATION = "1.2.840.10008.1.1"
CONNECT_SECONDS = 15
SILENCE_SECONDS = 120
_GOODBYE_SECONDS = 2  # pynetdicom may wait all of it on a connection that has just ended
_LARGEST_PDU = 131_072  # dcmtk's limit
_NOT_RECOGNISED = (0x01, 0x01, 0x03)  # rejected for good, by the service user: calling title not recognised

# Or it would put every message into words, for a log that is off.
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False

Handlers = Sequence[tuple[Any, Callable[..., Any]]]


class Peer(NamedTuple):
    title: str
    host: str
    port: int
    tls: bool

    def __str__(self) -> str:
        return f"{self.title} ({self.host}:{self.port})"


def archive_of(clinic: ClinicSettings) -> Peer:
    if clinic.lack_of_archive:
        raise NetworkError(clinic.lack_of_archive)
    return Peer(clinic.archive_title, clinic.archive_host, clinic.archive_port, clinic.archive_tls)


@contextmanager
def call(
    line: Line, peer: Peer, contexts: list[PresentationContext], roles: Sequence[Any] = (), handlers: Handlers = ()
) -> Iterator[Association]:
    tls = client_context(line.settings) if peer.tls else None
    try:
        association = _entity(line).associate(
            peer.host,
            peer.port,
            contexts,
            peer.title,
            _LARGEST_PDU,
            list(roles),
            tls_args=(tls, peer.host) if tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, partial(_watch, line)), *handlers],
        )
    except (OSError, ValueError) as error:
        raise NetworkError(tr("{} cannot be reached: {}").format(peer, error)) from error
    if tls and tls.failure:
        raise NetworkError(tr("TLS with {} failed: {}").format(peer, tls.failure))
    if not association.is_established:
        raise NetworkError(_why_not(association).format(peer))
    try:
        yield association
    except RuntimeError as error:  # pynetdicom's word for a request on a connection that has ended
        if association.is_established:
            raise
        raise broken_off(peer) from error
    finally:
        association.acse_timeout = _GOODBYE_SECONDS
        association.release()


@contextmanager
def listen(
    line: Line,
    port: int,
    addresses: Sequence[str],
    offer: Callable[[Caller], list[PresentationContext]],
    handlers: Handlers,
    tls: bool,
) -> Iterator[None]:
    """A caller to whom `offer` gives nothing is rejected. If all `addresses` are local, so is the port."""

    def admit(event: evt.Event) -> None:
        event.assoc.acceptor.supported_contexts = offered = offer(caller_of(event))
        if not offered:
            event.assoc.acse.send_reject(*_NOT_RECOGNISED)
            event.assoc.kill()

    context = server_context(line.settings) if tls else None
    place = "127.0.0.1" if all(map(is_local, addresses)) else "0.0.0.0", port
    try:
        socket.create_server(place).close()  # on Windows, pynetdicom would share a port that is taken
        entity = _entity(line)
        entity.add_supported_context(VERIFICATION)  # it will not start with none
        entity.start_server(
            place,
            block=False,
            ssl_context=context,
            evt_handlers=[(evt.EVT_CONN_OPEN, partial(_watch, line)), (evt.EVT_REQUESTED, admit), *handlers],
        )
    except (OSError, ValueError) as error:
        raise NetworkError(tr("The receiver cannot start on port {}: {}").format(port, error)) from error
    try:
        yield
    finally:
        entity.shutdown()


def caller_of(event: evt.Event) -> Caller:
    requestor = event.assoc.requestor
    return Caller(requestor.primitive.calling_ae_title.strip(), requestor.address)  # type: ignore[union-attr]


def offers(association: Association, kind: str) -> bool:
    return any(context.abstract_syntax == kind for context in association.accepted_contexts)


def broken_off(peer: Peer) -> NetworkError:
    return NetworkError(tr("The connection to {} broke off.").format(peer))


def _why_not(association: Association) -> str:
    if association.is_rejected:
        return tr("{} refused the connection. It may not know this computer's AE title, or have another itself.")
    if association.rejected_contexts:
        return tr("{} answers, but accepts none of what was offered.")
    return tr("{} did not answer.")


def _entity(line: Line) -> AE:
    entity = AE(line.settings.own_title)
    entity.connection_timeout = entity.acse_timeout = CONNECT_SECONDS
    entity.dimse_timeout = entity.network_timeout = SILENCE_SECONDS
    entity.maximum_pdu_size = _LARGEST_PDU
    return entity


def _watch(line: Line, event: evt.Event) -> None:
    """pynetdicom's timers do not end a read or a write that the peer has left half done."""
    opened: socket.socket = event.assoc.dul.socket.socket  # type: ignore[union-attr, assignment]
    opened.settimeout(SILENCE_SECONDS)
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    line.add(opened)
