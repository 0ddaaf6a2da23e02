"""Graph layout: adjacent nodes are close together, and no two boxes overlap.

NetworkX's Kamada-Kawai layout gives more edge crossings on rule graphs, and handles neither box
sizes nor disconnected components.
"""

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

_MIN_EDGE_LENGTH, _NODE_GAP, _COMPONENT_GAP = 48, 10, 20
_MAX_ITERATIONS = 200
_AXIS_SCALE = np.array([1.3, 0.85])  # Labels are wider than they are tall.
_ASPECT_RATIO = 1.5
_CURVATURES = np.array([0, 0.15, -0.15, 0.3, -0.3, 0.5, -0.5])


def compute_layout(sizes: Points, edges: NDArray[np.int64]) -> tuple[Points, Points]:
    """Return each box's center, and the total width and height. The result is deterministic."""
    path_lengths = _compute_path_lengths(len(sizes), edges)
    component_ids = np.isfinite(path_lengths).argmax(axis=1)
    components = [np.flatnonzero(component_ids == label) for label in np.unique(component_ids)]
    centers = np.zeros(sizes.shape)
    for component in components:
        # A dense component gets longer edges, so that removing overlaps preserves its shape.
        component_lengths = path_lengths[np.ix_(component, component)]
        padded_sizes = sizes[component] + _NODE_GAP
        side_length = np.sqrt(padded_sizes.prod(axis=1).sum())
        edge_length = max(_MIN_EDGE_LENGTH, 1.15 * side_length / component_lengths.mean())
        positions = _minimize_stress(component_lengths) * edge_length * _AXIS_SCALE
        positions = _remove_overlaps(positions, padded_sizes)
        centers[component] = positions - (positions - sizes[component] / 2).min(axis=0)
    extents = np.array([(centers + sizes / 2)[component].max(axis=0) for component in components])
    for component, corner in zip(
        components, _pack_rectangles(extents + _COMPONENT_GAP), strict=True
    ):
        centers[component] += corner + _NODE_GAP
    return centers, (centers + sizes / 2).max(axis=0) + _NODE_GAP


def select_curvature(centers: Points, sizes: Points, start: int, end: int) -> float:
    """Return the smallest curvature at which an edge crosses the fewest boxes. The y axis is up."""
    source, destination = centers[start], centers[end]
    normal = (destination - source)[::-1] * (1, -1)
    control_points = (source + destination) / 2 + _CURVATURES[:, None] * normal
    t = np.linspace(0, 1, 30)[:, None, None]
    curves = (1 - t) ** 2 * source + 2 * t * (1 - t) * control_points + t**2 * destination
    crosses_box = (np.abs(curves[:, :, None] - centers) < sizes / 2).all(axis=3).any(axis=0)
    return float(_CURVATURES[crosses_box.sum(axis=1).argmin()])


def _compute_path_lengths(node_count: int, edges: NDArray[np.int64]) -> Points:
    """Return the shortest path length between each pair of nodes (Floyd-Warshall)."""
    path_lengths = np.full((node_count, node_count), np.inf)
    path_lengths[edges[:, 0], edges[:, 1]] = path_lengths[edges[:, 1], edges[:, 0]] = 1
    np.fill_diagonal(path_lengths, 0)
    for node in range(node_count):
        np.minimum(path_lengths, path_lengths[:, [node]] + path_lengths[[node]], out=path_lengths)
    return path_lengths


def _minimize_stress(path_lengths: Points) -> Points:
    """Embed the nodes by stress majorization, with the principal axis horizontal."""
    # Initialize by classical multidimensional scaling.
    centered_squares = path_lengths**2 - (path_lengths**2).mean(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(
        centered_squares.mean(axis=1, keepdims=True) - centered_squares
    )
    points = eigenvectors[:, -2:] * np.sqrt(np.abs(eigenvalues[-2:]) / 2)
    # Nodes with the same neighbors would coincide forever without this perturbation.
    angles = np.arange(len(path_lengths))
    points += 0.1 * np.column_stack([np.cos(angles), np.sin(angles)])
    weights = np.divide(1, path_lengths**2, out=np.zeros_like(path_lengths), where=path_lengths > 0)
    inverse_laplacian = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(_MAX_ITERATIONS):
        distances = np.hypot(*(axis[:, None] - axis for axis in points.T))
        ratios = weights * path_lengths / np.maximum(distances, 1e-9)
        points = inverse_laplacian @ (ratios.sum(axis=1, keepdims=True) * points - ratios @ points)
    return np.asarray(points @ np.linalg.eigh(points.T @ points)[1][:, ::-1])


def _remove_overlaps(centers: Points, sizes: Points) -> Points:
    """Push overlapping boxes apart along the axis of least overlap, expanding until none remain."""
    for _ in range(_MAX_ITERATIONS):
        offsets = centers[:, None] - centers
        overlap_depths = (sizes[:, None] + sizes) / 2 - np.abs(offsets)
        overlaps = (overlap_depths > 0).all(axis=2) & ~np.eye(len(sizes), dtype=bool)
        if not overlaps.any():
            break
        is_shortest_axis = overlap_depths == overlap_depths.min(axis=2, keepdims=True)
        directions = (overlaps[..., None] & is_shortest_axis) * np.sign(offsets)
        centers = 1.002 * centers + (directions * (overlap_depths / 2 + 0.5)).sum(axis=1)
    return centers


def _pack_rectangles(extents: Points) -> Points:
    """Return each rectangle's corner, for the shelf width that gives the smallest figure."""
    widths = np.geomspace(extents[:, 0].max(), extents[:, 0].sum() + 1, 30)
    packings = (_pack_shelves(extents, width) for width in widths)
    return min(
        packings, key=lambda corners: float(((corners + extents) * (1, _ASPECT_RATIO)).max())
    )


def _pack_shelves(extents: Points, width: float) -> Points:
    """Return each rectangle's corner when packed in shelves of `width`, tallest first."""
    corners, x, y, bottom = np.zeros(extents.shape), 0.0, 0.0, 0.0
    for index in np.argsort(-extents[:, 1], kind="stable"):
        if x + extents[index, 0] > width:
            x, y = 0, bottom
        corners[index] = x, y
        x, bottom = x + extents[index, 0], max(bottom, y + extents[index, 1])
    return corners
