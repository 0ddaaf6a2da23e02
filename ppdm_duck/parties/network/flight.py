"""A channel over Arrow Flight, with mutual TLS and pinned certificates."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
from pyarrow import flight

from ppdm_duck.errors import PartyError
from ppdm_duck.parties.mpc.channel import (
    MAX_UNREAD_MESSAGES,
    Channel,
    create_aborted_error,
    create_malformed_error,
)
from ppdm_duck.parties.network.identity import get_subject_name
from ppdm_duck.parties.network.outbox import (
    FETCH_ACTION,
    MAX_FRAME_BYTES,
    PING_ACTION,
    POLL_SECONDS,
    REPLY_HEADER,
    Outbox,
    ReplyStatus,
)

_ABORT_GRACE_SECONDS = 2
_GRPC_CLIENT_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", MAX_FRAME_BYTES + 1024),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
]
_REQUIRED_FRAME_BYTES = {ReplyStatus.NO_FRAME: 0, ReplyStatus.FRAME: MAX_FRAME_BYTES}


class Endpoint(NamedTuple):
    """The address that peers connect to, the address that the party binds, and its certificate."""

    address: str
    listen_address: str
    certificate: bytes


class FlightChannel(Channel):
    """A channel on which a peer times out after `timeout` seconds without a frame to or from it.

    Frames that the peer exchanges with any other party also count as progress.
    """

    def __init__(
        self, name: str, private_key: bytes, endpoints: Mapping[str, Endpoint], timeout: float
    ) -> None:
        super().__init__(name)
        self._endpoints, self._timeout = endpoints, timeout
        local = endpoints[name]
        peer_certificates = {
            peer: endpoint.certificate for peer, endpoint in endpoints.items() if peer != name
        }
        try:
            self._outbox = Outbox(
                local.listen_address, local.certificate, private_key, peer_certificates
            )
        except pa.ArrowException:
            raise PartyError(
                f"Cannot listen on {local.listen_address}. Check that the address belongs to this "
                "machine and is not in use."
            ) from None
        self._clients = {
            peer: flight.FlightClient(
                f"grpc+tls://{endpoints[peer].address}",
                tls_root_certs=certificate.decode(),
                cert_chain=local.certificate.decode(),
                private_key=private_key.decode(),
                override_hostname=get_subject_name(peer),
                generic_options=_GRPC_CLIENT_OPTIONS,
            )
            for peer, certificate in peer_certificates.items()
        }
        self._connected_peers: set[str] = set()  # those that have replied at least once
        self._failed_peers: set[str] = set()

    @property
    def peers(self) -> list[str]:
        """The names of the other parties."""
        return list(self._clients)

    def send_bytes(self, peer: str, message: bytes) -> None:
        self._wait_until_fetched(peer, max_unread=MAX_UNREAD_MESSAGES - 1)
        self._outbox.enqueue_message(peer, message)

    def receive_bytes(self, peer: str, expected_size: int) -> bytes:
        frames, replies = [], self._poll_replies(peer, FETCH_ACTION)
        remaining_size = expected_size
        while remaining_size >= 0:
            status, frame = next(replies)
            if len(frame) != _REQUIRED_FRAME_BYTES.get(status, len(frame)):
                raise create_malformed_error(peer)
            frames.append(frame)
            remaining_size -= len(frame)
            self._outbox.frame_count += status != ReplyStatus.NO_FRAME
            if status == ReplyStatus.LAST_FRAME:
                break
        return b"".join(frames)

    def flush(self) -> None:
        """Wait until the peers have fetched every message."""
        for peer in self._clients:
            self._wait_until_fetched(peer, max_unread=0)

    def close(self, *, has_failed: bool) -> None:
        """Stop the server. After a failure, first wait briefly for the peers to learn of it."""
        peers_to_notify = self._clients.keys() - self._failed_peers if has_failed else ()
        self._outbox.announce_stop(peers_to_notify, _ABORT_GRACE_SECONDS)
        for client in self._clients.values():
            client.close()
        # Shutdown waits for open calls, and a hung peer could keep one open indefinitely.
        shutdown_thread = threading.Thread(target=self._outbox.shutdown, daemon=True)
        shutdown_thread.start()
        shutdown_thread.join(_ABORT_GRACE_SECONDS if has_failed else self._timeout)

    def _wait_until_fetched(self, peer: str, max_unread: int) -> None:
        replies = self._poll_replies(peer, PING_ACTION)
        while not self._outbox.wait_for_drain(peer, max_unread):
            try:
                next(replies)
            except PartyError:
                # The ping also fails if the peer fetched its messages and then exited normally.
                if not self._outbox.wait_for_drain(peer, max_unread):
                    raise
                return

    def _poll_replies(
        self, peer: str, action_type: str
    ) -> Iterator[tuple[ReplyStatus, memoryview]]:
        """Repeat a request and yield each reply, until the peer fails or times out."""
        last_frame_count, deadline = None, time.monotonic() + self._timeout
        try:
            while (remaining_seconds := deadline - time.monotonic()) > 0:
                if (reply := self._send_request(peer, action_type, remaining_seconds)) is None:
                    yield ReplyStatus.NO_FRAME, memoryview(b"")
                    continue
                if len(reply) < REPLY_HEADER.size or reply[0] > max(ReplyStatus):
                    raise create_malformed_error(peer)
                status, frame_count = REPLY_HEADER.unpack_from(reply)
                if status == ReplyStatus.ABORTED:
                    raise create_aborted_error(peer)
                if frame_count != last_frame_count:
                    last_frame_count, deadline = frame_count, time.monotonic() + self._timeout
                yield ReplyStatus(status), reply[REPLY_HEADER.size :]
            raise self._create_timeout_error(peer)
        except PartyError:
            self._failed_peers.add(peer)
            raise

    def _send_request(self, peer: str, action_type: str, timeout: float) -> memoryview | None:
        """Return the peer's reply, or None if the peer has not started yet."""
        action, options = flight.Action(action_type, b""), flight.FlightCallOptions(timeout=timeout)
        try:
            results = list(islice(self._clients[peer].do_action(action, options), 2))
        except flight.FlightTimedOutError:
            raise self._create_timeout_error(peer) from None
        except (flight.FlightError, pa.ArrowException) as error:
            self._raise_unless_retryable(peer, error)
            time.sleep(POLL_SECONDS)
            return None
        if len(results) != 1:
            raise create_malformed_error(peer)
        self._connected_peers.add(peer)
        return memoryview(results[0].body).cast("B")

    def _raise_unless_retryable(self, peer: str, error: Exception) -> None:
        """Raise `PartyError` for a failed call, without its text, which the peer may control."""
        error_text = str(error).lower()
        if "larger than max" in error_text:
            raise create_malformed_error(peer, is_oversized=True) from None
        if not isinstance(error, flight.FlightUnavailableError | flight.FlightCancelledError):
            raise create_malformed_error(peer) from None
        if peer in self._connected_peers:
            raise PartyError(
                f"The connection to {peer} was lost, so the job was aborted. "
                "Check that party's output and the network, and run the job again."
            ) from None
        if "certificate" in error_text:
            raise PartyError(
                f"The certificate at {self._endpoints[peer].address} is unknown, or that party "
                f"does not know this one's. Compare the fingerprints of both with {peer}."
            ) from None

    def _create_timeout_error(self, peer: str) -> PartyError:
        if peer in self._connected_peers:
            return PartyError(
                f"{peer} made no progress within timeout={self._timeout:g} seconds, so the job was "
                "aborted. Check that party's output, or raise timeout in the job file."
            )
        return PartyError(
            f"{peer} did not answer at {self._endpoints[peer].address} within "
            f"timeout={self._timeout:g} seconds. Check that it is running, listens on that address "
            "and has this party's certificate."
        )


@contextmanager
def open_channel(
    name: str, private_key: bytes, endpoints: Mapping[str, Endpoint], timeout: float
) -> Iterator[FlightChannel]:
    """Open the channel of the party `name`, and flush it on exit unless the block raises."""
    channel, has_failed = FlightChannel(name, private_key, endpoints, timeout), True
    try:
        yield channel
        channel.flush()
        has_failed = False
    finally:
        channel.close(has_failed=has_failed)
