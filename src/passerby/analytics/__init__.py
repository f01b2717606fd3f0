"""Answers from tracks: crossings of lines, visits to zones, and where people walk."""

from passerby.analytics.counter import Counter, Event
from passerby.analytics.summary import Summary
from passerby.analytics.zones import Zones

__all__ = ["Counter", "Event", "Summary", "Zones"]
