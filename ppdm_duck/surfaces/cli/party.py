"""The commands under `ppdm party`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppdm_duck.surfaces.cli.groups import create_command_group

app = create_command_group("Mine, fit trees or cluster with other sites, without pooling the data.")


@app.command("init")
def init_party(
    name: Annotated[str, Argument(help="The party's name in job files, such as north.")],
    output_directory: Annotated[
        Path, Option("--folder", help="The directory to write NAME.key and NAME.crt to.")
    ] = Path(),
) -> None:
    """Create a party's private key and its certificate."""
    from ppdm_duck.parties.network import identity

    key_path, certificate_path = identity.create_identity(name, output_directory)
    print(f"Wrote {key_path}. Keep it private.")
    print(f"Wrote {certificate_path}. Give it to the peers, and confirm its SHA-256 out of band:")
    print(identity.compute_fingerprint(certificate_path.read_bytes()))


@app.command("run")
def run_party_job(
    job: Annotated[Path, Argument(help="The job file, of which every party has a copy.")],
    name: Annotated[
        str, Option("--as", help="The party to run as: a site, or dealer.", metavar="NAME")
    ],
) -> None:
    """Run a job as one party, on the machine that has its data."""
    from ppdm_duck.parties.network.job import read_job
    from ppdm_duck.parties.network.runner import run_job

    run_job(read_job(job), name, partial(print, flush=True))
