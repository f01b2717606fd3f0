"""A year of a library's counts, as `watch` would have stored them."""

import math
import random
from datetime import date, timedelta

from passerby.analytics import Zones
from passerby.analytics.tally import Tally
from passerby.formats.changes import define
from passerby.formats.database import QUARTER, moment, start_of
from passerby.live.daily_counts import open_database

ZONES_FILE = """
lines.door.points = [[200, 0], [200, 288]]
lines.stairs.points = [[100, 0], [100, 288]]
zones.desk.points = [[200, 0], [384, 0], [384, 288], [200, 288]]
"""


def store_year(folder, zones_file, last_day, days=365):
    """About 1,500 people a day over each line, and 500 at the desk. Returns how many went in at the door."""
    rng, quarters = random.Random(0), {}
    start, end = (start_of(day)[0] for day in (last_day - timedelta(days - 1), last_day + timedelta(1)))
    for quarter in range(int(start), int(end), QUARTER):
        tally = quarters[quarter] = Tally(seconds=QUARTER, weight=QUARTER)
        hour, weekday = sum(moment(quarter)) % 86400 / 3600, date.fromtimestamp(quarter).weekday()
        if not (people := round(55 * max(math.sin((hour - 8) / 12 * math.pi), 0) * rng.uniform(0.6, 1.3))):
            continue
        people = people // 2 if weekday == 6 else people
        tally.view.visits, tally.view.peak, tally.view.person_seconds = 2 * people, 6, 20.123 * people
        for line in "door", "stairs":
            tally.crossings.update({(line, "in"): people, (line, "out"): people - rng.randint(0, 1)})
        desk = tally.zones["desk"]
        desk.visits, desk.peak, desk.person_seconds = people // 3, 3, 31.456 * people
        for _ in range(desk.visits):
            desk.end_visit(rng.lognormvariate(3.5, 1))
    with open_database(folder, start) as database:
        define(database, Zones.load(zones_file), start)
        with database.transaction():
            database.add(quarters)
            database.set_note("timed", (moment(start), moment(end)))
    return sum(each.crossings["door", "in"] for each in quarters.values())
