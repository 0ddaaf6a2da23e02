"""A tree as an outline with a limited number of leaves, for printing and drawing."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ppdm_duck.formatting import escape_control_codes
from ppdm_duck.trees.conditions import build_conditions, quote_token
from ppdm_duck.trees.grower import Node, OpaqueSplit, Split, compute_child_offsets
from ppdm_duck.trees.schema import FeatureSchema


class OutlineEntry(NamedTuple):
    """A node and the condition that leads to it. `outcome` is None if its children are shown."""

    depth: int
    condition: str
    outcome: str | None
    label: int | None
    is_collapsed: bool = False


def build_outline(
    schema: FeatureSchema, nodes: Sequence[Node], max_leaves: int
) -> list[OutlineEntry]:
    """Return entries in preorder. The nodes with the most rows are expanded first."""
    offsets = compute_child_offsets(nodes).tolist()
    has_rows = [node.counts is None or any(node.counts) for node in nodes]
    leaf_counts = [int(has_rows[index] and not node.split) for index, node in enumerate(nodes)]
    for index in reversed(range(len(nodes))):
        leaf_counts[index] += sum(leaf_counts[offsets[index] : offsets[index + 1]])

    visible_children: dict[int, list[int]] = {}
    queue, leaf_budget = [(0.0, 0)], max_leaves - 1
    while queue:
        _, index = heapq.heappop(queue)
        children = [child for child in range(offsets[index], offsets[index + 1]) if has_rows[child]]
        if children and (len(children) - 1 <= leaf_budget or index == 0):
            ranked = sorted((-sum(nodes[child].counts or ()), child) for child in children)
            visible_children[index] = sorted(child for _, child in ranked[: leaf_budget + 1])
            leaf_budget -= len(visible_children[index]) - 1
            for queue_entry in ranked[: len(visible_children[index])]:
                heapq.heappush(queue, queue_entry)

    def visit_node(index: int, depth: int, condition: str) -> Iterator[OutlineEntry]:
        node = nodes[index]
        if node.split is None or index not in visible_children:
            outcome = _format_outcome(schema, node, leaf_counts[index])
            yield OutlineEntry(depth, condition, outcome, node.label, node.split is not None)
            return
        yield OutlineEntry(depth, condition, None, node.label)
        for child in visible_children[index]:
            branch_text = _format_branch(schema, node.split, child - offsets[index])
            yield from visit_node(child, depth + 1, branch_text)
        visible_count = sum(leaf_counts[child] for child in visible_children[index])
        if omitted_count := leaf_counts[index] - visible_count:
            outcome = f"{omitted_count:,} more rules"
            yield OutlineEntry(depth + 1, "otherwise", outcome, None, is_collapsed=True)

    return list(visit_node(0, 0, ""))


def format_outline(outline: Sequence[OutlineEntry]) -> str:
    """Return one line for each branch, indented by its depth."""
    lines = (
        "|   " * (entry.depth - 1) + ": ".join(filter(None, [entry.condition, entry.outcome]))
        for entry in outline
    )
    return "\n".join(escape_control_codes(line) for line in lines if line)


def format_opaque_split(split: OpaqueSplit) -> str:
    """Return the name by which sites other than its owner refer to `split`."""
    return f"{split.owner} #{split.handle}"


def _format_branch(schema: FeatureSchema, split: Split | OpaqueSplit, branch: int) -> str:
    if isinstance(split, OpaqueSplit):
        return f"{format_opaque_split(split)} = {branch}"
    attribute = schema.attributes[split.attribute]
    is_allowed = np.equal(split.map_codes_to_branches(attribute), branch)
    return ", ".join(map(str, build_conditions(attribute, is_allowed)))


def _format_outcome(schema: FeatureSchema, node: Node, leaf_count: int) -> str:
    prediction = "?" if node.label is None else quote_token(schema.format_class(node.label))
    if node.counts is not None and node.label is not None:
        prediction += f" ({node.counts[node.label]:,.0f} of {sum(node.counts):,.0f})"
    if node.split is None:
        return prediction
    return f"{leaf_count:,} rules" + f", mostly {prediction}" * (node.label is not None)
