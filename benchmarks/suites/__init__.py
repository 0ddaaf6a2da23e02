"""One module per suite. Each defines `run_suite(settings)`, which yields its tables."""
