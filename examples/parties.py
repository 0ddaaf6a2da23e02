"""Mine across sites, with each party in a process of its own, over TLS on loopback.

Three stores that have different orders mine together. Then a grocer and a household shop that
have the same customers do, with a dealer. Both results are checked against the pooled data.
"""

import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import polars as pl

import ppdm_duck as ppdm

PPDM = Path(sys.executable).with_name("ppdm")
WORKING_DIRECTORY = Path("parties")
THRESHOLDS = {"min_support": 0.02, "min_confidence": 0.6}


def find_free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in sockets]


def run_job(job, sites, terms=""):
    """Write each site's data and the job, run all parties, and return the first site's rules."""
    names = [*sites, "dealer"] if len(sites) == 2 else list(sites)
    job_toml = f'version = 1\njob = "{job}"\n\n[terms]\n{terms}'
    job_toml += "".join(f"{name} = {value}\n" for name, value in THRESHOLDS.items())
    for name, port in zip(names, find_free_ports(len(names)), strict=True):
        if not (WORKING_DIRECTORY / f"{name}.key").exists():
            subprocess.run([PPDM, "party", "init", name], cwd=WORKING_DIRECTORY, check=True)
        table = f"sites.{name}" if name in sites else name
        job_toml += f'\n[{table}]\naddress = "127.0.0.1:{port}"\n'
        if name in sites:
            sites[name].write_parquet(WORKING_DIRECTORY / f"{name}.parquet")
            job_toml += f'data = "{name}.parquet"\nrules = "{name}-rules.parquet"\n'
    (WORKING_DIRECTORY / f"{job}.toml").write_text(job_toml)

    def start_party(name):
        command = [PPDM, "party", "run", f"{job}.toml", "--as", name]
        return subprocess.Popen(command, cwd=WORKING_DIRECTORY, stdout=subprocess.PIPE, text=True)

    processes = [start_party(name) for name in names]
    outputs = [process.communicate()[0] for process in processes]
    if any(process.returncode for process in processes):
        sys.exit("The job failed.")
    print(f"\nOutput of {names[0]}:\n{outputs[0]}")
    return pl.read_parquet(WORKING_DIRECTORY / f"{names[0]}-rules.parquet")


def check_rules(rules, lines):
    expected = ppdm.rules(lines, **THRESHOLDS).select(rules.columns)
    if sorted(rules.rows()) != sorted(expected.rows()):
        sys.exit("The rules differ from those of the pooled data.")
    print(f"These are the {rules.height} rules of the pooled data.")


WORKING_DIRECTORY.mkdir(exist_ok=True)
orders = ppdm.demo_store(5_000).select(basket="order_id", item="sku")

orders.select("item").unique().write_csv(WORKING_DIRECTORY / "items.csv")
names = ["north", "south", "west"]
stores = {name: orders.filter(pl.col("basket") % 3 == index) for index, name in enumerate(names)}
check_rules(run_job("horizontal", stores, 'items = "items.csv"\n'), orders)

is_household = pl.col("item").str.contains("paper|soap|sponges|bags|nappies|wipes")
shops = {"grocer": orders.filter(~is_household), "household": orders.filter(is_household)}
check_rules(run_job("vertical", shops), orders)
