"""The job digest is sent to peers, so it must stay equal to that of version 0.2.0.

It is built from the field names of `Roster` and of each task. Renaming one breaks these tests.
"""

import pytest

from ppdm_duck.parties.network import job

JOB_TERMS = {
    "horizontal": 'items = ["b", "a"]\nmin_support = 0.01\nmin_confidence = 0.6',
    "vertical": 'min_count = 7\nreveal = "supports"\nkind = "closed"',
    "tree": 'target = "y"\nvalues.y = [0, 1]\ncuts.x = [0.5, 3]\nmax_depth = 4',
    "vertical_tree": 'target = "y"\nmin_node = 9',
    "predict": "",
    "mixture": "means.x = [0, 3]\nmax_rounds = 20",
}
EXPECTED_DIGESTS = {
    "horizontal": "63364481239be547d6ebc26ed25a93f82820e5862724118f82f5969458d12698",
    "vertical": "79fd860fdb672d39def41962ddd0c24f0bc31ab2f4619e86b413480335edb34d",
    "tree": "bff9b8b8651efa8f0f3061c16666e2889d00ea50f60cb22fafc48255eb344f93",
    "vertical_tree": "4778bb735cee3d5ea1b556fc8fc7cf729b18edf2713b619a82d9ba7a86dda48a",
    "predict": "960eb825e1cdabe6d2d699deb652d31f3ae483c7f89b67586960c2f26085252b",
    "mixture": "f580384d6492e3b3806a005901347f5f0a10699b2f119214aae2818459a67681",
}


def write_job_file(directory, job_type):
    """Write a job for three sites, or for two sites and a dealer if it is vertical."""
    third_party = "dealer" if job_type.startswith("vertical") else "sites.c"
    parties = "".join(
        f'[{table}]\naddress = "127.0.0.1:7001"\n' for table in ("sites.a", "sites.b", third_party)
    )
    path = directory / "job.toml"
    path.write_text(f'version = 1\njob = "{job_type}"\n[terms]\n{JOB_TERMS[job_type]}\n{parties}')
    return path


@pytest.mark.parametrize("job_type", JOB_TERMS)
def test_job_digest_is_unchanged(job_type, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "read_certificate", lambda path, name: name.encode())
    digest = job.read_job(write_job_file(tmp_path, job_type)).compute_digest()
    assert digest.hex() == EXPECTED_DIGESTS[job_type]
