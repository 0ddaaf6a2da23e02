"""Example tables with a class column."""

from itertools import product

import numpy as np
import polars as pl

# Quinlan's golf table.
GOLF = pl.DataFrame(
    [
        ("sunny", 85, 85, False, "no"),
        ("sunny", 80, 90, True, "no"),
        ("overcast", 83, 78, False, "yes"),
        ("rain", 70, 96, False, "yes"),
        ("rain", 68, 80, False, "yes"),
        ("rain", 65, 70, True, "no"),
        ("overcast", 64, 65, True, "yes"),
        ("sunny", 72, 95, False, "no"),
        ("sunny", 69, 70, False, "yes"),
        ("rain", 75, 80, False, "yes"),
        ("sunny", 75, 70, True, "yes"),
        ("overcast", 72, 90, True, "yes"),
        ("overcast", 81, 75, False, "yes"),
        ("rain", 71, 80, True, "no"),
    ],
    schema=["outlook", "temperature", "humidity", "windy", "play"],
    orient="row",
)
GOLF_RULES = [
    "outlook = overcast => yes",
    "outlook = rain, windy = false => yes",
    "outlook = rain, windy = true => no",
    "outlook = sunny, humidity <= 75 => yes",
    "outlook = sunny, humidity > 75 => no",
]


def make_noisy_table(seed, row_count=150, null_rate=0.1):
    """Return categorical and numeric columns with nulls, and a noisy target with three classes."""
    rng = np.random.default_rng(seed)
    a, b, x = (rng.integers(0, high, row_count) for high in (3, 4, 8))
    label = np.where(
        rng.random(row_count) < 0.2, rng.integers(0, 3, row_count), (a + b * (x > 3)) % 3
    )
    rows = pl.DataFrame({"a": a.astype(str), "b": b.astype(str), "x": x / 2, "y": label})
    return rows.with_columns(
        pl.when(pl.Series(rng.random(row_count) >= null_rate)).then(name) for name in "abx"
    )


def make_loans_table():
    """Return each combination four times. Northern renters and the lowest incomes are refused."""
    rows = pl.DataFrame(
        list(
            product(
                ["north", "south", "east", "west"],
                ["rent", "own", "family"],
                ["clerk", "driver", "nurse"],
                range(10, 110, 10),
            )
        )
        * 4,
        schema=["region", "home", "job", "income"],
        orient="row",
    )
    is_refused = (pl.col("region") == "north") & (pl.col("home") == "rent")
    return rows.with_columns(
        loan=pl.when(is_refused | (pl.col("income") <= 10))
        .then(pl.lit("refused"))
        .otherwise(pl.lit("granted"))
    )
