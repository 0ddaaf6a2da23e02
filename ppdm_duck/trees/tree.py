"""`Tree`: prediction, rule extraction, export and persistence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ppdm_duck.errors import DataError, OptionError
from ppdm_duck.extras import require_extra
from ppdm_duck.io import paths
from ppdm_duck.trees.conditions import ClassRule, Condition, Mask, build_conditions
from ppdm_duck.trees.expressions import compile_to_polars, compile_to_sql
from ppdm_duck.trees.grower import Node, OpaqueSplit, Split, compute_child_offsets
from ppdm_duck.trees.outline import build_outline, format_opaque_split, format_outline
from ppdm_duck.trees.schema import Attribute, FeatureSchema
from ppdm_duck.trees.serialization import deserialize_tree, serialize_tree
from ppdm_duck.trees.tables import is_missing, read_rows, resolve_column, restore_input_type
from ppdm_duck.validation import check_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PREDICTION_COLUMN = "prediction"
_MAX_REPR_LEAVES = 60


@dataclass(frozen=True, repr=False)
class Tree:
    """A decision tree, as `fit` and `load` return it.

    It prints as an outline of at most 60 leaves. A value that was not seen in training counts as
    missing, so every row gets a class.

    Example:
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> table = pl.DataFrame({"income": [10, 20, 60, 70], "loan": ["no", "no", "yes", "yes"]})
        >>> tree = ppdm.trees.fit(table, target="loan")
        >>> tree.rules()["rule"].to_list()
        ['income <= 20 => no', 'income > 20 => yes']
    """

    schema: FeatureSchema
    nodes: tuple[Node, ...]  # in breadth-first order

    def predict(
        self, table: Any, *, name: str = PREDICTION_COLUMN, names: Sequence[str] | None = None
    ) -> Any:
        """Append each row's predicted class to `table`.

        Args:
            table: A dataframe, DuckDB relation or file path. Columns of a text file that the tree
                does not test keep their exact text.
            name: The name of the new column.
            names: The column names of a text file that has no header.

        Returns:
            The table with the new column, in the input's dataframe library.

        Raises:
            OptionError: `name` is already a column, or another site holds some of the splits.
            DataError: A tested column is absent, or has text where the tree expects numbers.

        Example:
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> tree = ppdm.trees.fit(pl.DataFrame({"x": [1, 2, 8, 9], "y": [*"aabb"]}), target="y")
            >>> tree.predict(pl.DataFrame({"x": [0, 10]})).rows()
            [(0, 'a'), (10, 'b')]
        """
        attributes = self._get_tested_attributes().values()
        categorical = [attribute.name for attribute in attributes if attribute.values is not None]
        required = [attribute.name for attribute in attributes]
        rows = read_rows(table, required, names=names, text_columns=categorical, preserve_text=True)
        if name in rows.columns:
            raise OptionError(f"name={name!r} is already a column of the table. Give another name.")
        predictions = self.get_classes(self.route_rows(rows)).rename(name)
        return restore_input_type(table, rows.with_columns(predictions), added_columns=[name])

    def rules(self) -> pl.DataFrame:
        """List one classification rule for each leaf that has training rows.

        Returns:
            The columns `rule` and `label`. If the tree has counts, also `count`,
            `condition_count`, `support` and `confidence`.

        Example:
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> tree = ppdm.trees.fit(pl.DataFrame({"x": [1, 2, 8, 9], "y": [*"aabb"]}), target="y")
            >>> tree.rules().row(0)
            ('x <= 2 => a', 'a', 2, 2, 0.5, 1.0)
        """
        leaf_indices = self.list_leaves()
        leaves = [self.nodes[index] for index in leaf_indices]
        texts = [str(self.build_rule(index)) for index in leaf_indices]
        rules = pl.DataFrame({"rule": texts, "label": self.get_classes(leaf_indices)})
        if any(leaf.counts is None for leaf in leaves):
            return rules
        class_counts = np.array([leaf.counts for leaf in leaves])
        correct_counts, leaf_sizes = class_counts.max(axis=1), class_counts.sum(axis=1)
        return rules.with_columns(
            count=correct_counts,
            condition_count=leaf_sizes,
            support=correct_counts / leaf_sizes.sum(),
            confidence=correct_counts / leaf_sizes,
        )

    def expression(self) -> pl.Expr:
        """Compile the tree to a native Polars expression.

        Returns:
            An expression named `prediction`. It matches column names and values exactly, including
            spaces, and treats text in a numeric column as missing.

        Raises:
            OptionError: Another site holds some of the splits.

        Example:
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> tree = ppdm.trees.fit(pl.DataFrame({"x": [1, 2, 8, 9], "y": [*"aabb"]}), target="y")
            >>> pl.DataFrame({"x": [10]}).select(tree.expression()).item()
            'b'
        """
        self._reject_opaque_splits()
        return compile_to_polars(self.schema, self.nodes).alias(PREDICTION_COLUMN)

    def sql(self) -> str:
        """Compile the tree to SQL.

        Returns:
            A `CASE` expression in DuckDB's dialect, which predicts as `expression` does.

        Raises:
            OptionError: Another site holds some of the splits.

        Example:
            >>> import duckdb
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> tree = ppdm.trees.fit(pl.DataFrame({"x": [1, 2, 8, 9], "y": [*"aabb"]}), target="y")
            >>> duckdb.connect().sql(f"select {tree.sql()} from (select 10 as x)").fetchall()
            [('b',)]
        """
        self._reject_opaque_splits()
        return compile_to_sql(self.schema, self.nodes)

    def plot(self, *, max_leaves: int = 30) -> Figure:
        """Draw the tree as an indented outline.

        Args:
            max_leaves: The maximum number of leaves to show. Beyond it, the subtrees with the
                fewest rows are collapsed into one line each.

        Returns:
            A matplotlib figure.

        Raises:
            OptionError: `max_leaves` is not a positive integer.
            ExtraError: The extra `plots` is not installed.

        Example:
            >>> import polars as pl
            >>> import ppdm_duck as ppdm
            >>> tree = ppdm.trees.fit(pl.DataFrame({"x": [1, 2, 8, 9], "y": [*"aabb"]}), target="y")
            >>> figure = tree.plot(max_leaves=10)
        """
        check_count("max_leaves", max_leaves)
        with require_extra("plots"):
            from ppdm_duck.trees.drawing import draw_outline
        return draw_outline(build_outline(self.schema, self.nodes, max_leaves), self.schema)

    def save(self, path: paths.PathLike) -> None:
        """Write the tree as versioned JSON, which `load` reads in this and later versions.

        The file contains the training rows' categories, cut points and counts, so it is as private
        as they are. `load` has an example.

        Args:
            path: The file to create or replace.
        """
        with paths.open_atomic_writer(Path(path).expanduser()) as file:
            file.write(serialize_tree(self.schema, self.nodes).encode())

    def route_rows(self, rows: pl.DataFrame) -> NDArray[np.int64]:
        """Return the index of the leaf that each row reaches."""
        tested_attributes = self._get_tested_attributes()
        codes = np.zeros((len(self.schema.attributes), rows.height), np.uint16)
        for index, attribute in tested_attributes.items():
            codes[index] = encode_column(
                rows[resolve_column(attribute.name, rows.columns)], attribute
            )
        splits = np.array([self._encode_split(node.split) for node in self.nodes]).T
        row_nodes, active_rows = np.zeros(rows.height, np.int64), np.arange(rows.height)
        while len(active_rows := active_rows[splits[0, row_nodes[active_rows]] >= 0]):
            nodes = row_nodes[active_rows]
            attribute_indices, missing_codes, defaults, pivots, is_numeric = splits[:, nodes]
            row_codes = codes[attribute_indices, active_rows]
            binary_branches = np.where(is_numeric, row_codes > pivots, row_codes != pivots)
            branches = np.where(pivots < 0, row_codes, binary_branches)
            branches = np.where(row_codes == missing_codes, defaults, branches)
            row_nodes[active_rows] = self._child_offsets[nodes] + branches
        return row_nodes

    def get_classes(self, node_indices: ArrayLike) -> pl.Series:
        """Return the class that each of these nodes predicts."""
        labels = pl.Series([node.label for node in self.nodes], dtype=pl.UInt32)
        return pl.Series(self.schema.classes).gather(labels.gather(np.asarray(node_indices)))

    def list_leaves(self) -> list[int]:
        """Return the indices of the leaves that have training rows, from left to right."""
        leaves, stack = [], [0]
        while stack:
            split, _, counts = self.nodes[index := stack.pop()]
            stack += reversed(range(self._child_offsets[index], self._child_offsets[index + 1]))
            if split is None and (counts is None or any(counts)):
                leaves.append(index)
        return leaves

    def trace_path(self, node_index: int) -> dict[int | OpaqueSplit, Mask]:
        """Return what leads to a node: codes by attribute index, and branches by opaque split."""
        edges = []
        while node_index:
            parent = int(self.parents[node_index])
            edges.append((self.nodes[parent].split, node_index - self._child_offsets[parent]))
            node_index = parent
        path: dict[int | OpaqueSplit, Mask] = {}
        for split, branch in reversed(edges):
            if isinstance(split, Split):
                is_allowed = (
                    split.map_codes_to_branches(self.schema.attributes[split.attribute]) == branch
                )
                path[split.attribute] = is_allowed & path.get(split.attribute, True)
            elif split is not None:
                path[split] = np.arange(split.branches) == branch
        return path

    def build_rule(self, node_index: int) -> ClassRule:
        """Return the conditions on the path to a node, with that node's class."""
        conditions: list[Condition] = []
        for key, is_allowed in self.trace_path(node_index).items():
            if isinstance(key, OpaqueSplit):
                branch = str(is_allowed.argmax())
                conditions.append(Condition(format_opaque_split(key), "=", (branch,)))
            else:
                conditions += build_conditions(self.schema.attributes[key], is_allowed)
        label = self.schema.format_class(self.nodes[node_index].label)
        return ClassRule(tuple(conditions), label)

    @cached_property
    def parents(self) -> NDArray[np.int64]:
        """The index of each node's parent. The root is its own parent."""
        return np.append(0, np.repeat(np.arange(len(self.nodes)), np.diff(self._child_offsets)))

    def __repr__(self) -> str:
        return format_outline(build_outline(self.schema, self.nodes, _MAX_REPR_LEAVES))

    @cached_property
    def _child_offsets(self) -> NDArray[np.int64]:
        return compute_child_offsets(self.nodes)

    def _encode_split(self, split: Split | OpaqueSplit | None) -> tuple[int, ...]:
        """Return the integers that `route_rows` unpacks. -1 means no attribute, or no pivot."""
        if not isinstance(split, Split):
            return -1, 0, 0, 0, 0
        attribute = self.schema.attributes[split.attribute]
        pivot = -1 if split.pivot is None else split.pivot
        return (
            split.attribute,
            attribute.missing_code,
            split.default,
            pivot,
            attribute.values is None,
        )

    def _reject_opaque_splits(self) -> None:
        for node in self.nodes:
            if isinstance(node.split, OpaqueSplit):
                raise OptionError(
                    f'Only the site "{node.split.owner}" knows some of the splits in this tree. '
                    "Predict together with the sites that fitted it."
                )

    def _get_tested_attributes(self) -> dict[int, Attribute]:
        """Return the attributes that a prediction needs, by index."""
        self._reject_opaque_splits()
        indices = {node.split.attribute for node in self.nodes if isinstance(node.split, Split)}
        return {index: self.schema.attributes[index] for index in sorted(indices)}


def load(path: paths.PathLike) -> Tree:
    """Read a tree that `Tree.save` wrote.

    Args:
        path: The JSON file.

    Returns:
        The saved `Tree`.

    Raises:
        DataError: The file is unreadable, is not a valid saved tree, or has a newer format.

    Example:
        >>> import tempfile
        >>> import polars as pl
        >>> import ppdm_duck as ppdm
        >>> tree = ppdm.trees.fit(pl.DataFrame({"x": [1, 2, 8, 9], "y": [*"aabb"]}), target="y")
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     tree.save(f"{directory}/tree.json")
        ...     ppdm.trees.load(f"{directory}/tree.json") == tree
        True
    """
    file = Path(path).expanduser()
    with paths.translate_read_errors([file]):
        return Tree(*deserialize_tree(file.read_text(encoding="utf-8-sig"), str(file)))


def encode_column(column: pl.Series, attribute: Attribute) -> NDArray[np.uint16]:
    """Encode `column` for prediction. An unknown category gets the missing code."""
    if attribute.aliases:
        column = column.rename("").cast(pl.String).replace(attribute.aliases)
    codes = column.to_frame(attribute.name).select(codes=attribute.code_expression).to_series()
    if attribute.values is None and ((codes == attribute.missing_code) & ~is_missing(column)).any():
        raise DataError(
            f'The tree expects numbers in the column "{column.name}", which has non-numeric '
            "values. Convert it, with null for missing values."
        )
    return codes.to_numpy()
