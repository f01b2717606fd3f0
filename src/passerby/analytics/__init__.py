"""Answers from tracks: crossings of lines, visits to zones, and where people walk."""

from passerby.analytics.counter import Counter, Event
from passerby.analytics.counting import count
from passerby.analytics.saved import read_tracks
from passerby.analytics.summary import Summary, counts_csv, counts_json
from passerby.analytics.zones import Zones

__all__ = ["Counter", "Event", "Summary", "Zones", "count", "counts_csv", "counts_json", "read_tracks"]
