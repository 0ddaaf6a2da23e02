"""Hiding with many secrets, long secrets and high-support secrets."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

import ppdm_duck as ppdm
from benchmarks.cases import RETAIL, load_baskets
from benchmarks.report import Cell, Metric, Table
from benchmarks.settings import Settings
from benchmarks.suites.hiding import METHODS
from benchmarks.timing import time_call


class Job(NamedTuple):
    title: str
    rows: pl.DataFrame
    secrets: list[list[int]]
    min_count: int


def run_suite(settings: Settings) -> Iterator[Table]:
    note = (
        "`ppdm.hide` with its defaults, recount included. Baskets are those that contain a secret. "
        "Exposed secrets are counted afterwards with plain Polars."
    )
    table = Table("Large secret sets", note)
    jobs = list(_generate_jobs(load_baskets(settings.data_directory / RETAIL.file).rows))
    ppdm.hide(jobs[0].rows, jobs[0].secrets, min_count=jobs[0].min_count)  # loads the kernels
    for job in jobs:
        supporting_count = _find_supporting_baskets(job.rows, job.secrets)["basket"].n_unique()
        row: dict[str, Cell] = {"Case": job.title, "Baskets": supporting_count}
        row["Secret items"] = len({item for secret in job.secrets for item in secret})
        hide = partial(ppdm.hide, job.rows, job.secrets, min_count=job.min_count)
        exposed_count = 0
        for method in METHODS:
            seconds, release = time_call(partial(hide, method=method))
            matches = _find_supporting_baskets(release.data, job.secrets)
            counts = matches["secret"].value_counts()["count"]
            exposed_count += int((counts >= job.min_count).sum())
            row |= {
                f"{method}, s": seconds,
                f"{method}, µs per basket": seconds / supporting_count * 1e6,
            }
        table.rows.append(row | {"Exposed": Metric(exposed_count, max_target=0, template="{}")})
    yield table


def _generate_jobs(retail: pl.DataFrame) -> Iterator[Job]:
    frequent = ppdm.itemsets(retail, min_count=RETAIL.min_count, min_len=2)["itemset"].sort()
    shuffled = frequent.shuffle(seed=0).to_list()
    for secret_count in (100, 1000):
        yield Job(
            f"{secret_count:,} secrets on retail", retail, shuffled[:secret_count], RETAIL.min_count
        )
    yield _generate_synthetic_job(
        "one secret of 70 items", secret_length=70, support_count=200, basket_count=10_000
    )
    for support_count in (100_000, 1_000_000):
        title = f"one pair in {support_count:,} baskets"
        yield _generate_synthetic_job(
            title, secret_length=2, support_count=support_count, basket_count=support_count * 5 // 4
        )


def _generate_synthetic_job(
    title: str, *, secret_length: int, support_count: int, basket_count: int
) -> Job:
    """Generate baskets of three random items, and add the secret to `support_count` of them.

    The threshold is half of `support_count`.
    """
    secret = list(range(secret_length))
    random_items = secret_length + np.random.default_rng(0).geometric(0.1, 3 * basket_count)
    basket_ids = np.concatenate(
        [np.arange(basket_count).repeat(3), np.arange(support_count).repeat(secret_length)]
    )
    rows = pl.DataFrame(
        {
            "basket": basket_ids,
            "item": np.concatenate([random_items, np.tile(secret, support_count)]),
        }
    )
    return Job(title, rows.sort("basket"), [secret], min_count=support_count // 2)


def _find_supporting_baskets(rows: pl.DataFrame, secrets: list[list[int]]) -> pl.DataFrame:
    """Return the (secret, basket) matches. Only baskets with the rarest item are candidates."""
    frequency = rows.group_by("item").len()
    items = pl.DataFrame({"item": secrets}).with_row_index("secret").explode("item")
    rarest = items.join(frequency, on="item").sort("len").unique("secret", keep="first")
    candidates = rarest.join(rows, on="item").select("secret", "basket").unique()
    missing_items = candidates.join(items, on="secret").join(
        rows, on=["basket", "item"], how="anti"
    )
    return candidates.join(missing_items, on=["secret", "basket"], how="anti")
