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


def scanned(combine: Combine, x: Array, axis: int) -> Array:
    return running(None, x, axis, combine, is_monoid=False)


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


def scattered(
    x: Array, starts: Array, updates: Array, combine: Combine = lambda _, update: update
) -> Array:
    """The same, for updates that each fill the rest of the axes at their row of `starts`."""
    depth = starts.shape[1]
    window = (1,) * depth + x.shape[depth:]
    return updated(x, offsets(x, starts, range(depth), window), updates, combine)


def sorted_by(x: Array, axis: int, *keys: tuple[Array, int]) -> Array:
    """Stable, with NaN the greatest. Each key comes with 1 to ascend, or -1 to descend."""
    ranks = [sign * np.searchsorted(np.unique(key), key) for key, sign in keys]
    return np.take_along_axis(x, np.lexsort(ranks[::-1], axis), axis)


def ranking(x: Array, axis: int, descending: bool = False) -> Array:
    """Where each element of the sorted `x` comes from."""
    return sorted_by(np.indices(x.shape)[axis], axis, (x, -1 if descending else 1))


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


_FUNCTIONS = (offsets, ranking, running, scanned, scattered, selected, sorted_by, updated)
REFERENCE = {function.__name__: function for function in _FUNCTIONS}
