"""Protocols from the literature, for study. All of them leak: never use them to protect data.

Sites are objects in one process, and each result has a transcript of all messages. No job file can
select these protocols, and they open no socket.
"""

from ppdm_duck.parties.published.closed_patterns import ootaki_yamamoto
from ppdm_duck.parties.published.fake_transactions import rozenberg_gudes
from ppdm_duck.parties.published.locally_large import fdm, kantarcioglu_clifton
from ppdm_duck.parties.published.scalar_products import huang, vaidya_clifton
from ppdm_duck.parties.published.transcript import Message, ProtocolResult, Transcript

__all__ = [
    "Message",
    "ProtocolResult",
    "Transcript",
    "fdm",
    "huang",
    "kantarcioglu_clifton",
    "ootaki_yamamoto",
    "rozenberg_gudes",
    "vaidya_clifton",
]
