"""Runs one party per process: certificates, the job file, and Arrow Flight over mutual TLS."""
