"""The audit: whether a release satisfies the constraints, and with which side effects."""
