"""The options of `hide`, and the rules for combining them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ppdm_duck.counting.options import GroupingOptions
from ppdm_duck.errors import OptionError
from ppdm_duck.hiding.options import Budget, HidingConstraints, MethodOptions
from ppdm_duck.io.columns import ColumnOptions, ensure_list, match_column_names
from ppdm_duck.options import DUCKDB, parse_options, reject_conflicts
from ppdm_duck.side_channels.options import ColumnRewriteOptions, list_extra_columns
from ppdm_duck.validation import check_choice

if TYPE_CHECKING:
    from ppdm_duck.hiding.methods.method import Method


@dataclass(frozen=True)
class HideOptions:
    """The options that determine a release's rows, the same on every interface."""

    columns: ColumnOptions
    limits: HidingConstraints
    grouping: GroupingOptions
    method_options: MethodOptions
    budget: Budget
    rewrites: ColumnRewriteOptions

    def __post_init__(self) -> None:
        check_choice("method", self.method_options.method, _get_methods())
        reject_conflicts(self, self._find_conflicts())

    @property
    def method(self) -> Method:
        """The hiding method that `method_options` names."""
        return _get_methods()[self.method_options.method]

    @cached_property
    def constraints(self) -> HidingConstraints:
        """The `limits`, with `hidden_by` and `predicted` set from the method."""
        method = self.method
        return replace(
            self.limits, hidden_by=method.hidden_by, predicted=method.secret_form == "item"
        )

    @property
    def columns_to_read(self) -> ColumnOptions:
        """The columns to release and, as private ones, those used only for groups or cost."""
        private = [*self.grouping.column_names, *ensure_list(self.method_options.cost)]
        return replace(self.columns, private=private)

    @property
    def rewritten_columns(self) -> list[str]:
        """The kept columns whose values `renumber` and `recompute` replace."""
        rewrites = self.rewrites.resolve_columns(self.columns)
        return [*ensure_list(rewrites.renumber), *ensure_list(rewrites.recompute)]

    def _find_conflicts(self) -> Iterator[str]:
        limits, options = self.limits, self.method_options
        yield from self._find_method_conflicts()
        yield from self.method.edit_type.find_layout_conflicts(options.method, self.columns)
        yield from self._find_edit_type_conflicts()
        yield from self._find_layout_conflicts()
        yield from self._find_taxonomy_conflicts()
        try:
            self.rewrites.resolve_columns(self.columns)
        except OptionError as error:
            yield str(error)
        if limits.disclosure is not None and options.margin not in (0, MethodOptions.margin):
            yield f"margin applies to a threshold, not to disclosure; got {options.margin!r}."
        if limits.disclosure is not None and self.grouping.column_names:
            yield "disclosure applies to the whole table, and excludes by and period."
        if self.budget.max_cost is not None and options.cost is None:
            yield "max_cost needs cost, the column with the cost of deleting each row."

    def _find_method_conflicts(self) -> Iterator[str]:
        method, name, limits = self.method, self.method_options.method, self.limits
        values = vars(self.method_options) | vars(limits)
        values["disclosure per secret"] = limits.has_disclosure_per_secret or None
        for option, value in values.items():
            supporting_methods = [
                other_name
                for other_name, other in _get_methods().items()
                if option in other.supported_options
            ]
            if value is not None and supporting_methods and name not in supporting_methods:
                alternatives = _join_alternatives(supporting_methods)
                yield f"method={name!r} takes no {option}; use {alternatives}."
        if method.secret_form is not None and not limits.min_confidence:
            yield (
                f"method={name!r} requires min_confidence in (0, 1]; got {limits.min_confidence!r}."
            )
        if method.hidden_by != "support" and limits.block_inference:
            yield f"method={name!r} takes no block_inference; use a method that hides by support."
        if not method.supports_groups and self.grouping.column_names:
            yield f"method={name!r} hides in the whole table only, and excludes by and period."

    def _find_edit_type_conflicts(self) -> Iterator[str]:
        edit_type, name = self.method.edit_type, self.method_options.method
        has_kept_columns = bool(list_extra_columns(self.columns))
        has_deletion_budget = self.budget.max_deletions is not None
        if edit_type.adds_cells and has_kept_columns:
            yield (
                f"method={name!r} adds cells, which have no true values for kept columns, and "
                "nulls there would mark them. Leave out keep, or use a method that deletes."
            )
        if edit_type.adds_cells and has_deletion_budget:
            yield f"method={name!r} deletes nothing. Leave out max_deletions."
        if not edit_type.is_synthetic:
            return
        is_given = {
            "keep": has_kept_columns,
            "by and period": self.grouping.column_names,
            "pseudonymize": ensure_list(self.rewrites.pseudonymize),
            "max_deletions": has_deletion_budget,
        }
        cause = f"method={name!r} releases synthetic baskets, and none of the real rows."
        if options := [option for option, value in is_given.items() if value]:
            yield f"{cause} Leave out {', '.join(options)}, or use a method that deletes."
        if len(self.columns.basket_columns) > 1:
            yield f"{cause} Join the basket id into one column, to hold their new ids."

    def _find_layout_conflicts(self) -> Iterator[str]:
        if not self.columns.layout_type.derives_items:
            return
        if self.method_options.cost is not None:
            yield "layout='table' blanks cells, each at the same cost. Leave out cost."
        for name in [*self.grouping.column_names, *self.columns.kept_columns]:
            if match_column_names(name, self.columns.item_columns):
                yield (
                    f'The column "{name}" is in item, so its cells may be blanked. Leave it out of '
                    "item, or out of keep, by and period."
                )

    def _find_taxonomy_conflicts(self) -> Iterator[str]:
        if self.columns.taxonomy is None:
            return
        options = self.method_options
        if not self.method.supports_taxonomy:
            supporting_methods = [
                name for name, method in _get_methods().items() if method.supports_taxonomy
            ]
            alternatives = _join_alternatives(supporting_methods)
            yield f"method={options.method!r} takes no taxonomy; use {alternatives}."
        for name in ("protect", "cost"):
            if getattr(options, name) is not None:
                yield f"{name} is not supported with a taxonomy."
        yield from self.limits.find_taxonomy_conflicts()


def parse_hide_options(values: Mapping[str, Any], backend: str = DUCKDB) -> HideOptions:
    """Validate the keyword `values` of `hide` for `backend`, and return them as one object.

    Raises:
        OptionError: A value is invalid, options conflict, or `backend` does not support them.
    """
    options = parse_options(HideOptions, values, backend)
    reject_conflicts(options, _find_backend_conflicts(options, backend))
    return options


def _find_backend_conflicts(options: HideOptions, backend: str) -> Iterator[str]:
    if backend not in options.method.engines:
        supporting_methods = [
            name for name, method in _get_methods().items() if backend in method.engines
        ]
        yield (
            f"method={options.method_options.method!r} is not supported on {backend}; use "
            f"{_join_alternatives(supporting_methods)}."
        )
    has_composite_id = len(options.columns.basket_columns) > 1
    if backend != DUCKDB and options.method_options.window is not None and has_composite_id:
        yield f"On {backend}, window needs a basket id of one column."


def _get_methods() -> Mapping[str, Method]:
    from ppdm_duck.hiding.methods import METHODS  # Imported late, to keep `ppdm --help` fast.

    return METHODS


def _join_alternatives(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
