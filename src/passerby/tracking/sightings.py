"""What hindsight keeps of each detection: a row of its oriented box, and then these columns."""

import numpy as np

from passerby.compiling import Indices, Matrix, compiled
from passerby.geometry.boxes import Array
from passerby.tracking import clothing
from passerby.tracking.track_state import TrackTable

SCORE, TIME, KEY, ID, MARGIN, FROM_ABOVE, COLOURS = range(6, 13)
COLUMNS = COLOURS + 4 * clothing.BANDS


@compiled
def sightings_at(tracks: TrackTable, time: float) -> Array:
    rows, count = np.empty((len(tracks), COLUMNS)), 0
    for track in tracks:
        if track.seen == time:
            row, count = rows[count], count + 1
            for column in range(6):
                row[column] = track.last_box[column]
            row[SCORE], row[TIME], row[KEY], row[ID] = track.score, time, track.key, track.id
            row[MARGIN], row[FROM_ABOVE] = track.margin, track.from_above
            for channel in range(4):
                for band in range(clothing.BANDS):
                    row[COLOURS + channel * clothing.BANDS + band] = track.last_colours[channel, band]
    return rows[:count]


def by_person(rows: Array) -> Array:
    """Those of `rows` that have an id, in the order of id and then time."""
    _name(rows, rows[:, KEY].argsort(kind="stable"))
    order = np.lexsort((rows[:, TIME], rows[:, ID]))
    return rows[order[np.count_nonzero(rows[:, ID] == 0) :]]


@compiled
def _name(rows: Matrix, by_key: Indices) -> None:
    """Gives a track's id to its sightings from before it had one."""
    for place in range(len(rows) - 1, 0, -1):
        row, before = rows[by_key[place]], rows[by_key[place - 1]]
        if before[KEY] == row[KEY] and not before[ID]:
            before[ID] = row[ID]
