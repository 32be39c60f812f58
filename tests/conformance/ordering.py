"""References for ops whose results depend on the order of their steps."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tests.conformance.elements import Array

# Takes the result so far and the next element.
Combine = Callable[[Array, Array], Array]


def running(start: Any, x: Array, axis: int, combine: Combine, is_monoid: bool) -> Array:
    """`start`, and then the result after each element. With None, the first element starts."""
    rows = np.moveaxis(x, axis, 0).copy()
    if start is not None:
        rows = np.concatenate([np.full((1, *rows.shape[1:]), start, x.dtype), rows])
    if is_monoid:
        for gap in (2**power for power in range(len(rows).bit_length())):
            rows[gap:] = combine(rows[:-gap], rows[gap:])
    else:
        for i in range(1, len(rows)):
            rows[i] = combine(rows[i - 1], rows[i])
    return np.moveaxis(rows, 0, axis)


def offsets(x: Array, starts: Array, axes: Sequence[int], window: Sequence[int]) -> Array:
    """Where the elements of windows lie in `x.ravel()`. Each row of `starts` runs along `axes`."""
    corners = np.zeros((x.ndim, starts.size // len(axes), 1), np.int64)
    corners[list(axes), :, 0] = starts.reshape(-1, len(axes)).T
    inside = np.indices(window).reshape(x.ndim, 1, -1)
    return np.asarray(np.ravel_multi_index(tuple(corners + inside), x.shape)).ravel()


def updated(x: Array, places: Array, updates: Array, combine: Combine) -> Array:
    """A copy of `x` after each update in turn. Those at different places are done together."""
    result, order = x.flatten(), np.argsort(places, kind="stable")
    places, updates = places[order], updates.ravel()[order]
    turns = np.arange(len(places)) - np.searchsorted(places, places)
    for turn in np.split(np.argsort(turns), np.bincount(turns).cumsum()[:-1]):
        result[places[turn]] = combine(result[places[turn]], updates[turn])
    return result.reshape(x.shape)


def sorted_by(x: Array, axis: int, *keys: tuple[Array, int]) -> Array:
    """Stable, with NaN the greatest. Each key comes with 1 to ascend, or -1 to descend."""
    ranks = [sign * np.searchsorted(np.unique(key), key) for key, sign in keys]
    return np.take_along_axis(x, np.lexsort(ranks[::-1], axis), axis)


def selected(
    x: Array, axis: int, start: Any, replaces: Callable[[Any, Any], bool]
) -> tuple[Array, Array]:
    """What is left when each element in turn may replace the best so far, and its index or -1."""
    rows = np.moveaxis(x, axis, -1)
    values, indices = np.full(rows.shape[:-1], start, x.dtype), np.full(rows.shape[:-1], -1)
    for row in np.ndindex(values.shape):
        best, index = values[row].item(), -1
        for i, element in enumerate(rows[row].tolist()):
            if replaces(best, element):
                best, index = element, i
        values[row], indices[row] = best, index
    return values, indices


REFERENCE = {f.__name__: f for f in (offsets, running, selected, sorted_by, updated)}
