"""A lazy Polars job that cleans order lines, hides two secrets and publishes the release.

Run with: python examples/pipeline.py
It writes orders.parquet (made up, unless it exists) and shared.parquet in the current folder.
"""

from pathlib import Path

import polars as pl

import ppdm_duck as ppdm

SECRETS = [ppdm.Rule(["skim milk"], ["green paper"]), ["coffee", "nappies"]]
PROMISE = {"basket": "order_id", "item": "sku", "min_support": 0.015}


def publish(orders: Path, shared: Path) -> None:
    """Write the release of the orders, and print its audit."""
    lines = pl.scan_parquet(orders).filter(pl.col("store") != "Station", pl.col("qty") > 0)

    # Hide last: a filter after this step would change the supports that were promised.
    # Nothing runs until the sink, which fails if the release does not pass its recount.
    lines.ppdm.hide(SECRETS, **PROMISE, keep=["qty"]).sink_parquet(shared)

    # The audit names the secrets, so keep it out of logs that the recipient can read.
    print(ppdm.audit(lines, shared, SECRETS, **PROMISE))


if __name__ == "__main__":
    orders = Path("orders.parquet")
    if not orders.exists():
        ppdm.demo_store().write_parquet(orders)
    publish(orders, Path("shared.parquet"))
