"""Assertions on the fixture `message_log`, and a runner for jobs over TLS on loopback."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.sites import write_job
from ppdm_duck.parties.network.job import read_job
from ppdm_duck.parties.network.runner import run_job


def assert_messages_uniform(message_log):
    """Assert that the bytes that three sites receive outside `Party.open` are uniformly random."""
    assert all(is_opened for _, is_opened in message_log["site 3"])  # the dealer receives none
    for site in ("site 1", "site 2"):
        payload = b"".join(message for message, is_opened in message_log[site] if not is_opened)
        counts = np.bincount(np.frombuffer(payload, np.uint8), minlength=256)
        assert counts.mean() > 5
        chi_squared = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
        assert chi_squared < 450  # with 255 degrees of freedom


def pop_message_sizes(message_log):
    """Return the sizes of each party's received messages, and clear the log."""
    sizes = {name: [len(message) for message, _ in log] for name, log in message_log.items()}
    message_log.clear()
    return sizes


def run_over_tls(directory, job_type, terms, sites, site_config=""):
    """Run a job with a thread per party, and return each party's printed output."""
    job = read_job(write_job(directory, job_type, terms, sites, site_config))
    logs = {name: [] for name in job.roster.party_names}
    with ThreadPoolExecutor(len(logs)) as pool:
        list(pool.map(lambda name: run_job(job, name, logs[name].append), logs))
    return {name: "\n".join(lines) for name, lines in logs.items()}
