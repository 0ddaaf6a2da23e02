"""`.ppdm` on Polars frames and expressions. Each method takes the options of its function."""

from typing import Any

import polars as pl

import ppdm_duck
from ppdm_duck.surfaces.expressions import BasketExpressions


class FrameNamespace[Frame: (pl.DataFrame, pl.LazyFrame)]:
    """The namespace `frame.ppdm`. Results have the frame's type, and are lazy for a LazyFrame."""

    def __init__(self, frame: Frame) -> None:
        self._frame: Frame = frame

    def itemsets(self, **options: Any) -> Frame:
        """Call `ppdm_duck.itemsets` on this frame."""
        return ppdm_duck.itemsets(self._frame, **options)

    def rules(self, **options: Any) -> Frame:
        """Call `ppdm_duck.rules` on this frame."""
        return ppdm_duck.rules(self._frame, **options)

    def evaluate(self, rules: Any, **options: Any) -> Frame:
        """Call `ppdm_duck.evaluate` with this frame as `data`."""
        return ppdm_duck.evaluate(rules, self._frame, **options)

    def recommend(self, rules: Any, **options: Any) -> Frame:
        """Call `ppdm_duck.recommend` on this frame."""
        return ppdm_duck.recommend(self._frame, rules, **options)

    def support(self, patterns: Any, **options: Any) -> Frame:
        """Call `ppdm_duck.support` on this frame."""
        return ppdm_duck.support(self._frame, patterns, **options)

    def inverted_file(self, secrets: Any, **options: Any) -> Frame:
        """Call `ppdm_duck.inverted_file` on this frame."""
        return ppdm_duck.inverted_file(self._frame, secrets, **options)

    def drop(self, edits: Any, **options: Any) -> Frame:
        """Call `ppdm_duck.drop` on this frame."""
        return ppdm_duck.drop(self._frame, edits, **options)

    def hide(self, secrets: Any, **options: Any) -> Frame:
        """Call `ppdm_duck.hide` on this frame, and return only the sanitized frame."""
        from ppdm_duck.surfaces.api.hiding import hide_in_frame

        return hide_in_frame(self._frame, secrets, **options)

    def audit(self, released: Any, secrets: Any, **options: Any) -> ppdm_duck.Audit[Frame]:
        """Call `ppdm_duck.audit` on this frame."""
        return ppdm_duck.audit(self._frame, released, secrets, **options)


pl.api.register_dataframe_namespace("ppdm")(FrameNamespace)
pl.api.register_lazyframe_namespace("ppdm")(FrameNamespace)
pl.api.register_expr_namespace("ppdm")(BasketExpressions)
