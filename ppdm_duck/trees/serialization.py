"""The saved tree format: versioned JSON.

Its keys are the field names of `FeatureSchema`, `Attribute`, `Split` and `OpaqueSplit`. The text
also seeds `create_rng`, so any change to it changes unseeded releases.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ppdm_duck.errors import DataError
from ppdm_duck.trees.grower import Node, OpaqueSplit, Split, compute_child_offsets
from ppdm_duck.trees.schema import Attribute, FeatureSchema

FORMAT, VERSION = "ppdm-tree", 1


def serialize_tree(schema: FeatureSchema, nodes: Sequence[Node]) -> str:
    """Return the tree as JSON. The breadth-first order of the nodes encodes its shape."""
    node_records = [
        {"split": node.split and node.split._asdict(), "label": node.label, "counts": node.counts}
        for node in nodes
    ]
    content = {"format": FORMAT, "version": VERSION, **asdict(schema), "nodes": node_records}
    return json.dumps(content, default=lambda number: number.tolist()) + "\n"


def deserialize_tree(text: str, source: str) -> tuple[FeatureSchema, tuple[Node, ...]]:
    """Parse and validate the output of `serialize_tree`. `source` names the file in errors."""
    try:
        content = json.loads(text)
        if content["format"] == FORMAT and content["version"] > VERSION:
            raise DataError(f"{source} was saved by a newer ppdm-duck. Upgrade to open it.")
        attributes = tuple(_parse_attribute(**fields) for fields in content["attributes"])
        schema = FeatureSchema(attributes, str(content["target"]), tuple(content["classes"]))
        nodes = tuple(_parse_node(**fields) for fields in content["nodes"])
        if content["format"] == FORMAT and _is_valid_tree(schema, nodes):
            return schema, nodes
    except ValueError, LookupError, TypeError:
        pass
    raise DataError(f"{source} is not a valid saved tree. Check the path, or save the tree again.")


def _parse_attribute(name: str, values: Any, cuts: Any, **flags: bool) -> Attribute:
    categories = None if values is None else tuple(map(str, values))
    return Attribute(str(name), categories, tuple(map(float, cuts)), **flags)


def _parse_node(split: Any, label: int | None, counts: Any) -> Node:
    parsed_split = split and (OpaqueSplit if "owner" in split else Split)(**split)
    return Node(parsed_split, label, counts and tuple(counts))


def _is_valid_tree(schema: FeatureSchema, nodes: Sequence[Node]) -> bool:
    child_offsets, class_count = compute_child_offsets(nodes), len(schema.classes)
    return child_offsets[-1] == len(nodes) and all(
        child_offsets[index] > index
        and label in (None, *range(class_count))
        and (counts is None or len(counts) == class_count)
        and (
            not isinstance(split, Split)
            or _is_valid_split(split, schema.attributes[split.attribute])
        )
        for index, (split, label, counts) in enumerate(nodes)
    )


def _is_valid_split(split: Split, attribute: Attribute) -> bool:
    valid_pivots = range(len(attribute.cuts if attribute.values is None else attribute.values))
    is_multiway = split.pivot is None and attribute.values is not None
    branch_count = attribute.missing_code if is_multiway else 2
    return (
        (is_multiway or split.pivot in valid_pivots)
        and split.default in range(branch_count + 1)
        and split.branches == max(branch_count, split.default + 1)
    )
