"""Lays pictures of any sizes side by side on as few sheets as it can."""

from collections.abc import Sequence

import numpy as np

from passerby.geometry.boxes import Array


def pack(sizes: Sequence[Sequence[int]], sheet: tuple[int, int]) -> list[Array]:
    """For each sheet, rows of a picture's number, left and top. No picture may be larger than `sheet`.

    The tallest go first, each into the first free rectangle that holds it, which is then cut in two.
    """
    sheets: list[list[tuple[int, int, int]]] = []
    free: list[tuple[int, int, int, int, int]] = []  # sheet, left, top, width and height
    for number in sorted(range(len(sizes)), key=lambda number: -sizes[number][1]):
        width, height = sizes[number]
        room = next((room for room in free if room[3] >= width and room[4] >= height), None)
        if room:
            free.remove(room)
        else:
            room = (len(sheets), 0, 0, *sheet)
            sheets.append([])
        index, left, top, wide, high = room
        sheets[index].append((number, left, top))
        free += [
            (index, left + width, top, wide - width, height),
            (index, left, top + height, wide, high - height),
        ]
        free.sort()
    return [np.array(places) for places in sheets]
