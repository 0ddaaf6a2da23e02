"""A party's Flight server, which queues outgoing messages until each peer fetches its own.

Receivers pull. A message is therefore authenticated by the pinned certificate of the server that
the receiver called, and carries no sender field. The server returns only the messages addressed to
the name in the caller's certificate. It reads nothing from a request except the action type.
"""

import struct
import threading
from collections import deque
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from pyarrow import flight

from ppdm_duck.parties.network.identity import get_subject_name

FETCH_ACTION, PING_ACTION = "fetch", "ping"
MAX_FRAME_BYTES = 1 << 21
REPLY_HEADER = struct.Struct("<BQ")  # a ReplyStatus and the sender's Outbox.frame_count
POLL_SECONDS = 0.2


class ReplyStatus(IntEnum):
    """The first byte of a reply."""

    NO_FRAME = 0  # the sender is still running
    FRAME = 1  # more frames of this message follow
    LAST_FRAME = 2
    ABORTED = 3


class Outbox(flight.FlightServerBase):
    """A server that listens from its creation, and accepts only the peers' certificates.

    Attributes:
        frame_count: The frames that this party has sent and received. Peers use it to detect that
            the party is making progress.
    """

    def __init__(
        self,
        listen_address: str,
        certificate: bytes,
        private_key: bytes,
        peer_certificates: Mapping[str, bytes],
    ) -> None:
        self.frame_count = 0
        self._condition = threading.Condition()
        self._peers_by_subject = {
            get_subject_name(peer).encode(): peer for peer in peer_certificates
        }
        self._queues: dict[str, deque[memoryview]] = {peer: deque() for peer in peer_certificates}
        self._notified_peers: set[str] | None = None  # None until `announce_stop`
        super().__init__(
            f"grpc+tls://{listen_address}",
            tls_certificates=[(certificate, private_key)],
            verify_client=True,
            root_certificates=b"".join(peer_certificates.values()),
        )

    def enqueue_message(self, peer: str, message: bytes) -> None:
        """Queue `message` for `peer`."""
        with self._condition:
            self._queues[peer].append(memoryview(message))
            self._condition.notify_all()

    def wait_for_drain(self, peer: str, max_unread: int) -> bool:
        """Return whether `peer` has at most `max_unread` messages left within `POLL_SECONDS`."""
        with self._condition:
            queue = self._queues[peer]
            return self._condition.wait_for(lambda: len(queue) <= max_unread, POLL_SECONDS)

    def announce_stop(self, peers: Iterable[str], timeout: float) -> None:
        """Reply `ABORTED` from now on, and wait up to `timeout` seconds for `peers` to see it."""
        with self._condition:
            self._notified_peers = notified_peers = set[str]()
            self._condition.notify_all()
            self._condition.wait_for(lambda: notified_peers.issuperset(peers), timeout)

    def do_action(self, context: Any, action: Any) -> Any:
        peer = self._peers_by_subject.get(context.peer_identity())
        if peer is None or action.type not in (FETCH_ACTION, PING_ACTION):
            raise flight.FlightUnauthorizedError("This is not a request of the job.")
        with self._condition:
            status, frame = self._build_reply(peer, is_fetch=action.type == FETCH_ACTION)
            self._condition.notify_all()
        return [REPLY_HEADER.pack(status, self.frame_count) + frame]

    def _build_reply(self, peer: str, *, is_fetch: bool) -> tuple[ReplyStatus, bytes | memoryview]:
        queue = self._queues[peer]
        if is_fetch:
            self._condition.wait_for(
                lambda: queue or self._notified_peers is not None, POLL_SECONDS
            )
            if queue:
                message = queue.popleft()
                self.frame_count += 1
                if len(message) <= MAX_FRAME_BYTES:
                    return ReplyStatus.LAST_FRAME, message
                queue.appendleft(message[MAX_FRAME_BYTES:])
                return ReplyStatus.FRAME, message[:MAX_FRAME_BYTES]
        if self._notified_peers is None:
            return ReplyStatus.NO_FRAME, b""
        self._notified_peers.add(peer)
        return ReplyStatus.ABORTED, b""
