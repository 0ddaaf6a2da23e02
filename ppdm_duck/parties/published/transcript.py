"""The message log and the result of a simulated protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from ppdm_duck.parties.patterns import PatternResult


class Message(NamedTuple):
    """One message of a protocol.

    Attributes:
        sender: The name of the sending party.
        receiver: The name of the receiving party.
        what: The message type, such as `"masked counts"`.
        value: The payload. Items appear as indices into `ProtocolResult.items`.
    """

    sender: str
    receiver: str
    what: str
    value: Any


class Transcript:
    """The message log of one run.

    Attributes:
        sites: The names of the parties that have data.
        messages: Every `Message`, in the order sent.
    """

    def __init__(self, sites: Sequence[str]) -> None:
        self.sites = tuple(sites)
        self.messages: list[Message] = []

    def send[Value](self, sender: str, receiver: str, what: str, value: Value) -> Value:
        """Record a message, unless a party sends it to itself, and return `value`."""
        if sender != receiver:
            self.messages.append(Message(sender, receiver, what, value))
        return value

    def broadcast[Value](self, sender: str, what: str, value: Value) -> Value:
        """Record a message to every site, and return `value`."""
        for site in self.sites:
            self.send(sender, site, what, value)
        return value

    def received(self, receiver: str, what: str, *, sender: str | None = None) -> list[Any]:
        """Return the payloads of one message type that a party received.

        Args:
            receiver: The name of the receiving party.
            what: The message type.
            sender: If given, include only this party's messages.

        Returns:
            The `value` of each matching message, in the order sent.

        Example:
            >>> import polars as pl
            >>> from ppdm_duck.parties import published
            >>> store = pl.DataFrame({"basket": [1, 2, 3], "item": "tea"})
            >>> result = published.fdm([store, store.head(2)], min_count=2)
            >>> result.transcript.received("site 1", "baskets")
            [2]
        """
        return [
            message.value
            for message in self.messages
            if (message.receiver, message.what) == (receiver, what)
            and sender in (None, message.sender)
        ]


@dataclass(frozen=True)
class ProtocolResult(PatternResult):
    """The result of a published protocol.

    Attributes:
        itemsets: The pooled data's frequent itemsets, with the columns of `ppdm.itemsets`.
        rules: Their rules, with the columns of `ppdm.rules`. Requires `min_confidence`.
        items: The sorted items of all sites.
        transcript: The `Transcript` of all messages.
    """

    items: pl.Series = field(repr=False)
    transcript: Transcript = field(repr=False)
