"""Secure multi-party computation on additive secret shares, against one semi-honest party.

`secret_sharing` defines the rings, `channel` transports arrays, and `dealer` supplies correlated
randomness. `party.Party` combines them into vectorized operations, on which the other modules
are built.
"""
