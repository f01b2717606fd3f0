"""Weeks of a shop's tracks, in which it is known who came when. There are frames only where someone turns."""

import random
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from passerby.analytics.records import Record, Sighting

ZONE = ZoneInfo("Europe/Berlin")
MONDAY = date(2026, 3, 2)
HOURS = "Mon-Sat 9-18"
SHOP_TOML = """
size = [768, 576]

[lines.door]
points = [[150, 480], [150, 250]]

[zones.queue]
points = [[480, 220], [680, 220], [700, 340], [460, 340]]
"""
# Saturday has the most visitors, but Thursday's stay longest, so it has the most people in view.
VISITORS = (50, 55, 60, 58, 80, 120, 0)
WAITS = (40, 45, 50, 600, 90, 150, 0)
_BY_HOUR = {9: 1, 10: 2, 11: 4, 12: 3, 13: 2, 14: 2, 15: 2, 16: 3, 17: 1}


def arrivals(day, visitors):
    """The seconds after midnight at which they come, spread over the hours by a fixed rule."""
    hours = [hour for hour, weight in _BY_HOUR.items() for _ in range(weight)]
    chance = random.Random(day.toordinal())
    return sorted(
        hours[n * len(hours) // visitors] * 3600 + chance.randrange(10, 2400) for n in range(visitors)
    )


def visit(start, wait, chance):
    """(seconds, x, y) of someone who comes in at the door, waits in the queue and leaves."""
    y, spot = chance.uniform(290, 440), (chance.uniform(500, 660), chance.uniform(240, 320))
    way = [
        (60, y),
        (230, y + chance.uniform(-30, 30)),
        (chance.uniform(300, 400), chance.uniform(200, 520)),
        spot,
    ]
    times = [0, 2, 4, 6, 6 + wait, 8 + wait, 10 + wait, 12 + wait]
    return np.array([(start + at, *place) for at, place in zip(times, way + way[::-1], strict=True)])


def record(folder, day, start, end, comers, wait=40):
    """Writes the file that runs between these hours of `day`, with those who came in that time."""
    chance, (start, end) = random.Random(day.toordinal()), (round(each * 3600) for each in (start, end))
    visits = [visit(at, round(wait * chance.uniform(0.4, 1.6)), chance) for at in comers if start <= at < end]
    turns = {int(at) for each in visits for at in (each[0, 0] - 1, *each[:, 0], each[-1, 0] + 1)}
    times = np.array(
        sorted(at for at in turns | {*range(start, end, 600), end - 2, end - 1} if start <= at < end)
    )
    frames = [
        Record(n, at - start, [], datetime.combine(day, time(), ZONE) + timedelta(seconds=at))
        for n, at in enumerate(times.tolist())
    ]
    for person, each in enumerate(visits, 1):
        there = np.flatnonzero((times >= each[0, 0]) & (times <= each[-1, 0]))
        xs, ys = (np.interp(times[there], each[:, 0], each[:, n]).round(1).tolist() for n in (1, 2))
        for number, x, y in zip(there, xs, ys, strict=True):
            corners = ((x - 15, y - 80), (x + 15, y - 80), (x + 15, y), (x - 15, y))
            frames[number].people.append(Sighting(person, (*corners[0], *corners[2]), corners, (x, y), 0.9))
    frames[0].size = (768, 576)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{day}-{start:05}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(frames))


def fortnight(folder, scale=1):
    """Filmed only while open, and a fifth busier in its second week. Returns the visitors filmed on each day.

    It begins at 14:00 on a Monday and ends at 11:00 on the third. The second Tuesday lacks 11:00 to 14:00,
    and one clip shows someone at night.
    """
    filmed = {}
    for number in range(15):
        day = MONDAY + timedelta(days=number)
        comers = arrivals(day, round(VISITORS[day.weekday()] * scale * (1.2 if number >= 7 else 1)))
        files = {0: [(14, 18)], 8: [(9, 11), (14, 18)], 14: [(9, 11)]}.get(
            number, [(9, 18)] if comers else []
        )
        for start, end in files:
            record(folder, day, start, end, comers, WAITS[day.weekday()])
        filmed[day] = sum(start * 3600 <= at < end * 3600 for at in comers for start, end in files)
    record(folder, night := MONDAY + timedelta(days=2), 3, 3 + 20 / 3600, [3 * 3600 + 1], wait=2)
    filmed[night] += 1
    return filmed
