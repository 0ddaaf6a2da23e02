"""Totals and other kept columns whose relation to a basket's lines a deletion would break."""

import json
from dataclasses import dataclass
from functools import cached_property

from ppdm_duck.engine.steps import Step, load_build_side, load_view, materialize_step
from ppdm_duck.io.columns import ensure_list
from ppdm_duck.side_channels.column_values import KeptColumnValues, filter_findings
from ppdm_duck.side_channels.inspection import inspect_kept_columns
from ppdm_duck.side_channels.options import ColumnRewriteOptions

_MAX_EDITED_BASKETS = 2_000


@dataclass(frozen=True)
class Totals:
    """The steps around `inspect_kept_columns`."""

    values: KeptColumnValues
    rewrites: ColumnRewriteOptions

    def find_problems(self) -> Step:
        """Return a `message` for each column that marks edited baskets or cannot be recomputed."""
        return filter_findings(self._findings, "message is not null")

    def recompute_values(self) -> Step:
        """Return the new `text` of each column in `recompute` at each `position`."""
        formulas = filter_findings(self._findings, "slope is not null")
        return materialize_step(
            load_view(
                "side_channels/recomputed_values.duckdb",
                formulas=formulas,
                column_values=self.values.remaining,
            )
        )

    @cached_property
    def _findings(self) -> Step:
        values, rewrites = self.values, self.rewrites
        edited_baskets = load_build_side(
            "side_channels/edited_baskets.duckdb",
            original_values=values.original,
            remaining_values=values.remaining,
            max_baskets=_MAX_EDITED_BASKETS,
        )
        original, remaining = map(_pack_rows, values.read_baskets(edited_baskets))
        options = {
            "names": values.names,
            "renumber": ensure_list(rewrites.renumber),
            "recompute": ensure_list(rewrites.recompute),
            "can_rewrite": rewrites.is_supported,
        }
        return load_build_side(
            "side_channels/findings.duckdb",
            inspect_kept_columns=inspect_kept_columns,
            packed_reference=_pack_rows(values.sample),
            packed_original=original,
            packed_remaining=remaining,
            sample_values=values.sample,
            numbered_columns=values.numbered_columns,
            options_json=json.dumps(options),
        )


def _pack_rows(column_values: Step) -> Step:
    return load_view("side_channels/packed_rows.duckdb", column_values=column_values)
