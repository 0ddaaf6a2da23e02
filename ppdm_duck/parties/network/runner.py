"""Runs a job file as one party: reads its data, runs the protocol and writes its results."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ppdm_duck import progress
from ppdm_duck.errors import OptionError, PartyError
from ppdm_duck.io import paths
from ppdm_duck.parties.network.flight import FlightChannel, open_channel
from ppdm_duck.parties.network.identity import read_private_key
from ppdm_duck.parties.network.job import JobConfig
from ppdm_duck.parties.task import format_bytes, run_dealer, run_party
from ppdm_duck.validation import check_choice

LogFunction = Callable[[str], None]


def run_job(job: JobConfig, name: str, log: LogFunction) -> None:
    """Run `job` as the party `name`. No output is written unless every party finishes."""
    check_choice("--as", name, job.roster.party_names)
    key_path = job.get_party_path(name, "key", f"{name}.key")
    private_key = read_private_key(key_path, job.endpoints[name].certificate)
    if name == job.roster.outsider:
        with _connect_to_peers(job, name, private_key, log) as channel:
            run_dealer(channel, job.roster)
    else:
        channel = _run_site(job, name, private_key, log)
    log(f"Sent {format_bytes(channel.sent_bytes)}. What each party learned:")
    for party_name, disclosure in job.task.describe_disclosure(job.roster).items():
        log(f"  {party_name}: {disclosure}")


def _run_site(job: JobConfig, name: str, private_key: bytes, log: LogFunction) -> FlightChannel:
    """Run `job` as a site, and return the closed channel for its traffic count."""
    task, site_config = job.task, job.party_configs[name]
    if "data" not in site_config:
        raise OptionError(
            f'[sites.{name}] has no "data". Add it, as a path relative to {job.path}.'
        )
    data_paths = paths.expand_paths(job.get_party_path(name, "data", ""))
    input_paths = {
        key: job.get_party_path(name, key, f"{name}-{key}{extension}")
        for key, extension in task.input_extensions.items()
    }
    output_paths = _resolve_output_paths(job, name, [*data_paths, *input_paths.values()])
    read_options = {key: site_config[key] for key in task.read_option_types if key in site_config}
    site_data = task.read_data(data_paths, **read_options, **input_paths)
    log(task.describe_traffic(job.roster, site_data))
    with _connect_to_peers(job, name, private_key, log) as channel:
        output = run_party(channel, job.roster, lambda party: task.run_protocol(party, site_data))
    opened_counts = Counter[tuple[str, str | None]]()
    for description, value_count, recipient in output.opened:
        opened_counts[description, recipient] += value_count
    for (description, recipient), value_count in opened_counts.items():
        log(f"Opened to {recipient or 'all sites'}: {description} ({value_count:,}).")
    for message in task.get_status_messages(output.result):
        log(message)
    for key, write_output in task.get_writers(output.result).items():
        write_output(output_paths[key])
        log(f"Wrote {output_paths[key]}.")
    return channel


def _resolve_output_paths(job: JobConfig, name: str, input_paths: list[Path]) -> dict[str, Path]:
    """Return the path of each output, validated before any work is done."""
    output_names, output_paths = job.task.get_output_names(), dict[str, Path]()
    for key, extensions in job.task.output_extensions.items():
        if key in output_names:
            path = job.get_party_path(name, key, f"{name}-{key}{extensions[0]}")
            reserved_paths = [*input_paths, *job.input_paths, *output_paths.values()]
            paths.validate_output_path(path, reserved_paths, extensions)
            output_paths[key] = path
        elif key in job.party_configs[name]:
            raise OptionError(
                f'[sites.{name}] has the key "{key}", but [terms] produces no {key}. Remove the '
                "key, or change the terms."
            )
    return output_paths


@contextmanager
def _connect_to_peers(
    job: JobConfig, name: str, private_key: bytes, log: LogFunction
) -> Iterator[FlightChannel]:
    """Open the channel. Digests are compared first, and again on exit as a barrier."""
    with open_channel(name, private_key, job.endpoints, job.timeout) as channel:
        log(f"Listening on {job.endpoints[name].listen_address}, and waiting for the others.")
        _compare_job_digests(channel, job)
        with progress.show_stage("Computing on shares"):
            yield channel
        _compare_job_digests(channel, job)


def _compare_job_digests(channel: FlightChannel, job: JobConfig) -> None:
    digest = np.frombuffer(job.compute_digest(), np.uint8)
    for peer in channel.peers:
        channel.send_array(peer, digest)
    digests = {peer: channel.receive_array(peer, digest.shape, np.uint8) for peer in channel.peers}
    for peer, peer_digest in digests.items():
        if (peer_digest != digest).any():
            raise PartyError(
                f"{peer} has a different job, so no data was sent. Compare [terms], the order of "
                "the sites, the certificates and the versions of ppdm-duck."
            )
