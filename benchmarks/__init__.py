"""Benchmarks against other mining and hiding tools. Run `python -m benchmarks --help`."""
