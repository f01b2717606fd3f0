"""The cascade: filters are added one by one, rough ones first, and a window is dropped once it scores low."""

import numpy as np
from numba import njit

from passerby.detectors.dpm.hog import CHANNELS, hog_levels
from passerby.detectors.dpm.model import Component, Model
from passerby.geometry.boxes import Array

PLAY = 4  # part cells that a part may move from its anchor, either way
_UNKNOWN = np.float32(-1e9)


def search(model: Model, bgr: Array, least: float) -> Array:
    """Every window of one picture that scores at least `least`, unsuppressed.

    Returns:
        (n, 5): the window's centre x and y in pixels, its width and height, and its score. The window follows
        its parts: it moves by their mean move and stretches as they do, which is all that one scale can tell
        of a person's height.
    """
    coarse, fine = hog_levels(bgr, model.cell)
    levels = coarse, coarse @ model.projection, fine, fine @ model.projection
    # The floors were set for the model's own threshold, and go down with it.
    slack = np.float32(max(model.threshold - least, 0))
    found = []
    for component in model.components:
        cells, scores, moves = _cascade(component, component.floors - slack, *levels)
        size = np.array([component.root.shape[1] // CHANNELS, len(component.root)])
        centres = cells + 1 + size / 2 + moves.mean(1) / 2
        spread = component.anchors[:, 1] - component.anchors[:, 1].mean()
        stretch = 1 + moves[:, :, 1] @ spread / max(float(spread @ spread), 1)
        windows = np.column_stack([centres * model.cell, stretch[:, None] * size * model.cell, scores])
        found.append(windows[scores >= least])
    return np.concatenate(found)


@njit(cache=True, nogil=True)
def _cascade(
    component: Component, floors: Array, coarse: Array, rough_coarse: Array, fine: Array, rough_fine: Array
) -> tuple[Array, Array, Array]:
    """The surviving windows' cells (n, 2), scores (n,) and parts' moves (n, parts, 2)."""
    count = len(component.parts)
    rows = max(len(coarse) - len(component.root) + 1, 0)
    columns = max(coarse.shape[1] - component.root.shape[1] // CHANNELS + 1, 0)
    scores = np.full(rows * columns, np.float32(component.bias))
    shares = np.zeros((count + 1, len(scores)), np.float32)  # what each filter has added; the root is last
    moves = np.zeros((len(scores), count, 2), np.int8)
    alive = np.arange(len(scores))
    for stage, part in enumerate(component.order):
        rough = stage <= count
        if part < 0:
            features, weights = (rough_coarse, component.rough_root) if rough else (coarse, component.root)
            lines, channels = _lines(features), features.shape[2]
            gains = np.empty(len(alive), np.float32)
            for index, window in enumerate(alive):
                y, x = divmod(int(window), columns)
                gains[index] = _response(lines, weights, y, x * channels)
        else:
            features, filters = (rough_fine, component.rough_parts) if rough else (fine, component.parts)
            # Both levels lack their outer ring of cells, which leaves the fine one a cell ahead.
            xs = 2 * (alive % columns) + 1 + component.anchors[part, 0]
            ys = 2 * (alive // columns) + 1 + component.anchors[part, 1]
            budgets = scores[alive] - floors[stage, 0]
            gains, placed = _place(features, filters[part], component.springs[part], xs, ys, budgets)
            for index, window in enumerate(alive):
                moves[window, part] = placed[index]
        for index, window in enumerate(alive):
            scores[window] += gains[index] - shares[part, window]
            shares[part, window] = gains[index]
        alive = alive[scores[alive] >= floors[stage, 1]]
        if not len(alive):
            break
    return np.column_stack((alive % max(columns, 1), alive // max(columns, 1))), scores[alive], moves[alive]


@njit(cache=True, nogil=True, fastmath=True)
def _place(
    features: Array, weights: Array, spring: Array, xs: Array, ys: Array, budgets: Array
) -> tuple[Array, Array]:
    """One part's best score and move near each anchor, among the moves that cost no more than its budget."""
    lines, channels = _lines(features), features.shape[2]
    rows = max(len(features) - len(weights) + 1, 0)
    columns = max(features.shape[1] - weights.shape[1] // channels + 1, 0)
    responses = np.full((rows, columns), _UNKNOWN)
    steps = np.arange(PLAY, -PLAY - 1, -1).astype(np.float32)
    across, down = (spring[0] * steps + spring[1]) * steps, (spring[2] * steps + spring[3]) * steps
    gains, moves = np.full(len(xs), _UNKNOWN), np.zeros((len(xs), 2), np.int8)
    for index in range(len(xs)):
        left, top, budget = xs[index] - PLAY, ys[index] - PLAY, budgets[index]
        best, best_x, best_y = _UNKNOWN, xs[index], ys[index]
        for y in range(max(top, 0), min(top + 2 * PLAY + 1, rows)):
            for x in range(max(left, 0), min(left + 2 * PLAY + 1, columns)):
                cost = across[np.uint32(x - left)] + down[np.uint32(y - top)]
                response = responses[np.uint32(y), np.uint32(x)]
                if response == _UNKNOWN and cost <= budget:
                    response = responses[y, x] = _response(lines, weights, y, x * channels)
                if response - cost > best:
                    best, best_x, best_y = response - cost, x, y
        gains[index], moves[index, 0], moves[index, 1] = best, best_x - xs[index], best_y - ys[index]
    return gains, moves


@njit(cache=True, nogil=True)
def _lines(features: Array) -> Array:
    return features.reshape(len(features), features.shape[1] * features.shape[2])


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _response(lines: Array, weights: Array, y: int, start: int) -> np.float32:
    # Unsigned indices spare Numba its test for negative ones, which would keep the loop from vectorising.
    total = np.float32(0)
    for row in range(len(weights)):
        for i in range(weights.shape[1]):
            total += lines[np.uint64(y + row), np.uint64(start + i)] * weights[row, i]
    return total
