"""Reads a job file: the terms and parties, which all must agree on, and each party's own paths."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from ppdm_duck.errors import OptionError
from ppdm_duck.io import paths
from ppdm_duck.parties.clustering.fitting import MixtureTask
from ppdm_duck.parties.mining.horizontal import HorizontalMiningTask
from ppdm_duck.parties.mining.vertical import VerticalMiningTask
from ppdm_duck.parties.mpc.roster import Roster
from ppdm_duck.parties.network.flight import Endpoint
from ppdm_duck.parties.network.identity import check_party_name, read_certificate
from ppdm_duck.parties.task import Task
from ppdm_duck.parties.trees.horizontal import HorizontalTreeTask
from ppdm_duck.parties.trees.prediction import PredictionTask
from ppdm_duck.parties.trees.vertical import VerticalTreeTask
from ppdm_duck.publishing.toml_files import check_keys, get_field_types, read_versioned_toml
from ppdm_duck.validation import check_choice

JOB_FILE_VERSION = 1
# Increment when any message changes. It is in the digest, so mismatched parties fail at the start.
PROTOCOL_VERSION = 2
DEFAULT_TIMEOUT_SECONDS = 300

# By the value of the key `job`.
TASK_TYPES: dict[str, type[Task[Any, Any]]] = {
    "horizontal": HorizontalMiningTask,
    "vertical": VerticalMiningTask,
    "tree": HorizontalTreeTask,
    "vertical_tree": VerticalTreeTask,
    "predict": PredictionTask,
    "mixture": MixtureTask,
}

_TOP_LEVEL_KEY_TYPES = {
    "version": int,
    "job": str,
    "timeout": float,
    "terms": dict,
    "sites": dict,
    "dealer": dict,
}
_PARTY_KEY_TYPES = dict.fromkeys(["address", "listen", "certificate", "key"], str)
_DEALER_NAME = "dealer"
_ADDRESS_PATTERN = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", re.ASCII)
_LOOPBACK_PATTERN = re.compile(r"127(\.[0-9]+){3}|\[::1\]")


@dataclass(frozen=True)
class JobConfig:
    """A validated job file.

    Attributes:
        path: The job file.
        job_type: The value of the key `job`.
        task: The task with its public terms.
        roster: The parties and their roles.
        endpoints: Each party's addresses and certificate, by party name.
        party_configs: Each party's TOML table, by party name.
        timeout: The seconds without progress after which a peer has failed.
        input_paths: The files that the terms may have been read from. No output may replace one.
    """

    path: Path
    job_type: str
    task: Task[Any, Any]
    roster: Roster
    endpoints: dict[str, Endpoint]
    party_configs: dict[str, dict[str, Any]]
    timeout: float
    input_paths: list[Path]

    def compute_digest(self) -> bytes:
        """Hash all that the parties must agree on. Addresses and paths may differ among them."""
        task: Any = self.task
        certificates = [
            [name, endpoint.certificate.decode()] for name, endpoint in self.endpoints.items()
        ]
        content = [PROTOCOL_VERSION, self.job_type, asdict(task), asdict(self.roster), certificates]
        return sha256(json.dumps(content, default=str).encode()).digest()

    def get_party_path(self, party_name: str, key: str, default: str) -> Path:
        """Return the path under `key` in a party's table, resolved against the job file."""
        return _resolve_path(self.path, self.party_configs[party_name].get(key, default))


def read_job(path: paths.PathLike) -> JobConfig:
    """Read and validate a job file, and the certificates that it names."""
    job_path = Path(path).expanduser()
    config = read_versioned_toml(job_path, JOB_FILE_VERSION)
    check_keys(config, _TOP_LEVEL_KEY_TYPES, str(job_path))
    check_choice("job", config.get("job", ""), TASK_TYPES)
    task_type, terms = TASK_TYPES[config["job"]], config.get("terms", {})
    check_keys(terms, get_field_types(task_type), f"[terms] of {job_path}")
    task = task_type.from_terms(terms, job_path.parent)

    sites = config.get("sites", {})
    roster = Roster(tuple(sites), _DEALER_NAME if _DEALER_NAME in config else None)
    task.validate_terms(roster)
    path_keys = ["data", *task_type.input_extensions, *task_type.output_extensions]
    site_key_types = {
        **_PARTY_KEY_TYPES,
        **task_type.read_option_types,
        **dict.fromkeys(path_keys, str),
    }
    check_keys(sites, dict.fromkeys(sites, dict), f"[sites] of {job_path}")
    party_configs = {
        name: sites[name] if name in sites else config[_DEALER_NAME] for name in roster.party_names
    }
    endpoints = {
        name: _parse_endpoint(
            job_path, name, party_config, site_key_types if name in sites else _PARTY_KEY_TYPES
        )
        for name, party_config in party_configs.items()
    }
    if not 0 < (timeout := config.get("timeout", DEFAULT_TIMEOUT_SECONDS)) <= 1e6:
        raise OptionError(f"timeout must be above 0 and at most 1,000,000 seconds; got {timeout}.")
    term_paths = [_resolve_path(job_path, term) for term in terms.values() if isinstance(term, str)]
    input_paths = [job_path, *term_paths]
    return JobConfig(
        job_path, config["job"], task, roster, endpoints, party_configs, timeout, input_paths
    )


def _parse_endpoint(
    job_path: Path, name: str, party_config: dict[str, Any], key_types: Mapping[str, Any]
) -> Endpoint:
    """Validate a party's table, and return its endpoint. It listens on loopback by default."""
    check_party_name(name)
    check_keys(party_config, key_types, f"the entry of {name} in {job_path}")
    host, port = _parse_address(party_config.get("address", ""), "address", name)
    loopback_host = host if _LOOPBACK_PATTERN.fullmatch(host) else "127.0.0.1"
    listen_address = party_config.get("listen", f"{loopback_host}:{port}")
    _parse_address(listen_address, "listen", name)
    certificate_path = _resolve_path(job_path, party_config.get("certificate", f"{name}.crt"))
    return Endpoint(
        party_config["address"], listen_address, read_certificate(certificate_path, name)
    )


def _parse_address(address: str, key: str, party_name: str) -> tuple[str, str]:
    """Return the host and the port."""
    if not ((match := _ADDRESS_PATTERN.fullmatch(address)) and 0 < int(match[2]) < 2**16):
        raise OptionError(
            f'The "{key}" of {party_name} must be a host and a port, such as "127.0.0.1:7001"; '
            f"got {address!r}."
        )
    return match[1], match[2]


def _resolve_path(job_path: Path, path: str) -> Path:
    return job_path.parent / Path(path).expanduser()
